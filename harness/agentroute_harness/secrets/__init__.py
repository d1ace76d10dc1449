"""Keeping secrets out of everything the harness writes.

1. `search` finds the secrets that a text shows by itself: in a field of JSON (`structure`), after a name
   (`labelled`), under one (`headings`), or by their shape or place (`shapes`). `values` judges each, from its
   name (`names`) and its look (`looks`). Most rules are rows of a table, with an example that a test runs.
2. A `Scrubber` adds what its cassette knows: the machine's `credentials`, the secrets that it has met
   (`known`), and who wrote each first (`origins`). It writes `placeholders`.
3. In a replay, `restoring` matches those with the live text, and puts the live values back.
"""

from .credentials import without_credentials
from .found import MARK
from .placeholders import PLACEHOLDER, only_check_digits
from .scrubber import Scrubber
from .search import with_secrets_cut_out

__all__ = [
    "MARK",
    "PLACEHOLDER",
    "Scrubber",
    "only_check_digits",
    "with_secrets_cut_out",
    "without_credentials",
]
