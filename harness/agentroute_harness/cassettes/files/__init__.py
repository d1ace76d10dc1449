"""Cassettes on disk: the format, the journal and who owns a file."""
