"""Laying out untrusted text in a terminal's columns."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tabulate import tabulate

from ..secrets import PLACEHOLDER
from ..text import one_line

WIDTH = 100

# CI runners obey a line that starts with "::", and "##[...]" or "##vso[...]" anywhere in one.
_CI_COMMAND = re.compile(r"^(\s*)(::)|(##\w*)(\[)")
_COLOUR = re.compile(r"\x1b\[\d+m")
_GAP = 2


def inert(text: str, most: int = 2000) -> str:
    """`text` on one line, with nothing in it that a terminal or a CI runner would act on."""
    return _CI_COMMAND.sub(r"\1\3\\\2\4", one_line(text, most))


def width(text: str) -> int:
    text = _COLOUR.sub("", text)
    if text.isascii():
        return len(text)

    from rich.cells import cell_len

    return cell_len(text)


def clip(text: str, room: int, *, keep_end: bool = False) -> str:
    """With `keep_end` the middle goes, since names often differ only at their ends."""
    if width(text) <= room:
        return text
    end = _start(text[::-1], room // 2)[::-1] if keep_end else ""
    return f"{_start(text, room - 1 - width(end))}…{end}"


def wrap(text: str, room: int, most_lines: int) -> list[str]:
    lines: list[str] = []
    while len(lines) < most_lines - 1 and width(text) > room:
        line = _start(text, room)
        if " " in line[len(line) // 2 :]:
            line = line.rpartition(" ")[0]
        lines.append(line)
        text = inert(text[len(line) :].lstrip())
    return [*lines, clip(text, room)]


def table(rows: Sequence[Sequence[str]], headings: Sequence[str] = (), *, names: int = 0) -> list[str]:
    """The first `names` columns are cut as far as it takes to fit the width."""
    least = [len(heading) + _GAP for heading in headings] or [0] * len(rows[0])
    rooms = [
        max(floor, *map(width, column)) for floor, column in zip(least, zip(*rows, strict=True), strict=True)
    ]
    while names and sum(rooms) + _GAP * (len(rooms) - 1) > WIDTH and max(rooms[:names]) > max(least[:names]):
        rooms[rooms.index(max(rooms[:names]))] -= 1
    cells = [[clip(cell, room, keep_end=True) for cell, room in zip(row, rooms, strict=True)] for row in rows]
    # tabulate counts characters, so it lays out stand-ins that are as long as the cells are wide.
    stand_ins = [["\0" * max(width(cell), 1) for cell in row] for row in cells]
    text = tabulate(stand_ins, headings, "simple" if headings else "plain", disable_numparse=True)
    real = (cell or " " for row in cells for cell in row)
    return [line.rstrip() for line in re.sub("\0+", lambda _: next(real), text).split("\n")]


def _start(text: str, room: int) -> str:
    """As much as fits, short of any `<redacted:...>` that would be cut in two."""
    start = text[: max(room, 0)]
    while width(start) > room:
        start = start[:-1]
    cut = (
        found.start() for found in PLACEHOLDER.finditer(text) if 0 < found.start() < len(start) < found.end()
    )
    return start[: next(cut, None)]
