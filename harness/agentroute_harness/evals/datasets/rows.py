"""What the readers of all formats share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

MAX_BYTES = 256 * 2**20
COLUMNS = ("id", "input", "expected", "tags")
_LIKE_AN_ID = (
    r"(?:^|[\W_])(?:(?:test|case|testcase|row|task|q|u|uu|gu)?(?:id|name|key|no|nr|num|number)"
    r"|(?:test)?case|test|identifier|title|label|slug|scenario|ref|code|index|idx|row|n|№)s?\W*$|#$"
)

Rows = Iterator[tuple[int, Any]]
"""Each record, after the number of its first line."""


class BadLine(Exception):
    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def column_names(line: int, headings: list[Any]) -> list[str]:
    """The headings in their plain form. A column of the user's own is skipped, unless it may be a slip."""
    names = [str(heading).strip().lower() for heading in headings]
    has_essentials = {"input", "expected"} <= set(names)
    for name, heading in zip(names, headings, strict=True):
        if name in COLUMNS and names.count(name) > 1:
            raise BadLine(line, f"the column {name!r} stands twice")
        if name in COLUMNS or not name or name.startswith(("#", "_")):
            continue
        close = _resembled(name) or ("id" if "id" not in names and re.search(_LIKE_AN_ID, name) else None)
        if close or not has_essentials or name in ("deps", "checks"):
            advice = f"Did you mean {close!r}? " if close else ""
            raise BadLine(
                line,
                f"unknown column {heading!r}. {advice}The columns are {', '.join(COLUMNS)}. "
                "To have one skipped, begin its name with #",
            )
    if "input" not in names:
        raise BadLine(line, "there is no 'input'")
    return names


@lru_cache(maxsize=256)
def _resembled(name: str) -> str | None:
    # "id" is so short that "paid" would resemble it.
    return next(iter(get_close_matches(name, COLUMNS[1:] if len(name) > 3 else COLUMNS, 1)), None)
