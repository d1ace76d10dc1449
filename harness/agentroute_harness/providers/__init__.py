"""The wire formats of model APIs, read into a transcript's terms and written back out.

`registry.read_call` turns an HTTP request into a `ProviderCall`, which is all that the rest of the harness
uses. To add an API, write a subclass of `base.ChatProvider`, and list it in `chat_apis.py`.
"""
