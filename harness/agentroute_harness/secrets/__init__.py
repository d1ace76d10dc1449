"""Keeping secrets out of everything the harness writes.

`search` finds the secrets that a text shows by itself: after a name (`labelled`), in a known place (`forms`)
or by their shape (`shapes`). A `Scrubber` adds what its cassette knows, and writes `placeholders`. In a
replay, `restoring` matches those with the live text and puts the live values back.
"""

from .credentials import without_credentials
from .placeholders import MARK, PLACEHOLDER
from .scrubber import Scrubber

__all__ = ["MARK", "PLACEHOLDER", "Scrubber", "without_credentials"]
