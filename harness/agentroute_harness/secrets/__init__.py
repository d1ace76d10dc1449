"""Keeping secrets out of everything the harness writes.

1. `finding` gives the secrets that a text shows by itself.
2. A `Scrubber` adds what its cassette knows: the machine's `credentials`, the secrets that it has met
   (`known`), and who wrote each first (`origins`). It writes `placeholders`.
3. In a replay, `restoring` matches those with the live text, and puts the live values back.
"""

from .credentials import without_credentials
from .finding.found import MARK
from .finding.search import with_secrets_cut_out
from .output import output_scrubber, printing_to_scrubbed_stderr
from .placeholders import PLACEHOLDER, only_check_digits
from .scrubber import Scrubber

__all__ = [
    "MARK",
    "PLACEHOLDER",
    "Scrubber",
    "only_check_digits",
    "output_scrubber",
    "printing_to_scrubbed_stderr",
    "with_secrets_cut_out",
    "without_credentials",
]
