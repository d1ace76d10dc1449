"""Adapting a `Request` to the server and the model that will read it.

All of this happens below the cassette, so a change here makes no recording stale.
"""
