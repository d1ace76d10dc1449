"""The commands and the other features, each timed at two sizes."""
