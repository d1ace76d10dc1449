"""Talking to models: wire types, the HTTP client, retries and prices."""
