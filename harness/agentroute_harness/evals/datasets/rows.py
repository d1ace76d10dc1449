"""What the readers of all formats share."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

MAX_BYTES = 256 * 2**20
COLUMNS = ("id", "input", "expected", "tags")

Rows = Iterator[tuple[int, Any]]
"""Each record, after the number of its first line."""


class BadLine(Exception):
    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def column_names(line: int, headings: list[Any]) -> list[str]:
    """The headings in their plain form. Those that begin with # or _ are the user's own notes."""
    names = [str(heading).strip().lower() for heading in headings]
    for name, heading in zip(names, headings, strict=True):
        if name in COLUMNS and names.count(name) > 1:
            raise BadLine(line, f"the column {name!r} stands twice")
        if name not in COLUMNS and name and not name.startswith(("#", "_")):
            close = get_close_matches(name, COLUMNS, 1)
            advice = f"Did you mean {close[0]!r}? " if close else ""
            raise BadLine(
                line,
                f"unknown column {heading!r}. {advice}The columns are {', '.join(COLUMNS)}, "
                "and any whose name begins with # is skipped",
            )
    if "input" not in names:
        raise BadLine(line, "there is no 'input'")
    return names
