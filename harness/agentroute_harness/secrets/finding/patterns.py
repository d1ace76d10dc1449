"""Building the search's regular expressions from lists of words, and from tables of examples."""

from __future__ import annotations

import re
from functools import cache


def one_of(words: str) -> str:
    """A pattern for any of `words`, which have spaces between them."""
    return f"(?:{'|'.join(words.split())})"


def any_row(table: dict[str, str]) -> str:
    """A pattern for any row of `table`, which has an example for each key and its pattern for the value."""
    return f"(?:{'|'.join(table.values())})"


def in_lower_case(text: str) -> str:
    """A copy in which to look for hints. It is ASCII, and each character keeps its place."""
    return text.encode("ascii", "replace").lower().decode()


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """`pattern`, with `^` and `$` for the ends of a line."""
    # On first use, since a replay that matches outright never looks for a secret.
    return re.compile(pattern, re.MULTILINE)
