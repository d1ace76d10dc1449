"""The committed evidence of how each case does: its file, accepting a run, and an earlier revision of it."""
