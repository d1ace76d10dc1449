"""Recording model calls into cassettes, and replaying them."""
