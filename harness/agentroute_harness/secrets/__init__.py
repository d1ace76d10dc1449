"""Keeping secrets out of everything the harness writes."""

from .placeholders import MARK, PLACEHOLDER
from .scrubber import Scrubber

__all__ = ["MARK", "PLACEHOLDER", "Scrubber"]
