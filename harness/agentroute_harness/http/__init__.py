"""HTTP made by tools, tests and other SDKs, recorded through hooks on their clients."""
