"""Model calls made by other SDKs, put into the terms of our own so that one cassette core serves both."""
