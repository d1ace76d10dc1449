"""What git knows of a baseline.

`against` compares it with an earlier revision's, `history` lists its versions, and `earlier` finds the
recordings that it saw.
"""
