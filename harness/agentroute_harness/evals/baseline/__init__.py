"""The committed evidence of how each case does: a line of it, its file, and following renames."""
