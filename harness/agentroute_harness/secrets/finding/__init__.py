"""Finding the secrets that a text shows by itself. Nothing here knows of cassettes or of the environment.

`search.find_secrets` looks in a field of JSON (`structure`), after a name (`labelled`), under one
(`headings`), and for a known shape or place (`shapes`, `argument_lists`). `values` judges each, from its name
(`names`) and its look (`looks`). Most rules are rows of a table, with an example that a test runs.
"""
