"""Files that git has left with merge conflict markers."""

from __future__ import annotations

import re

_OPENING = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)
_MARKER = re.compile(r"^(<{7}|\|{7}|={7}|>{7})(?: [^\n]*|\r)?(?:\n|\Z)", re.MULTILINE)


def first_conflict_line(text: str) -> int | None:
    """The number of the line on which the first conflict opens, or None when there is no conflict."""
    opening = _OPENING.search(text)
    return text.count("\n", 0, opening.start()) + 1 if opening else None


def conflict_sides(text: str) -> tuple[str, str]:
    """The text with every conflict settled for our side, and with every conflict settled for theirs.

    Both hold the changes that git merged without a conflict, so neither need equal a committed version.
    """
    ours: list[str] = []
    theirs: list[str] = []
    # Who gets the lines that follow each marker. Those after ||||||| are the common ancestor's.
    receivers = {"<": [ours], "|": [], "=": [theirs], ">": [ours, theirs]}
    start, *rest = _MARKER.split(text)
    for marker, lines in zip([">", *rest[::2]], [start, *rest[1::2]], strict=True):
        for side in receivers[marker[0]]:
            side.append(lines)
    return "".join(ours), "".join(theirs)
