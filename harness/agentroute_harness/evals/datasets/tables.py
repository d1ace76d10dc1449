"""CSV as spreadsheets save it: any usual delimiter, title rows, empty rows and loose headings."""

from __future__ import annotations

import csv
import io
import json

from ...text import count
from .rows import COLUMNS, MAX_BYTES, BadLine, Rows, column_names

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20


def csv_rows(text: str) -> Rows:
    if not text.strip():
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        headings = next(reader)
        names = column_names(line, headings)
        line = start + reader.line_num + 1
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and [cell.lower() for cell in cells] != names:
                if any(
                    cell and not name for cell, name in zip(cells, names + [""] * len(cells), strict=False)
                ):
                    raise BadLine(
                        line,
                        f"a cell has no heading ({count(len(cells), 'cell')} "
                        f"under {count(len(names), 'heading')}). "
                        f"Put quotes around text that holds a {delimiter!r}",
                    )
                row = dict(zip(names, cells + [""] * len(names), strict=False))
                yield line, row | {"input": _turns(row["input"])}
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadLine(line, f"a quoted cell is not closed properly ({error})") from None


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The row, and the delimiter, that give the most known column names. Title rows come before it."""

    def known_names(candidate: tuple[int, str]) -> int:
        cells = lines[candidate[0]][:10_000].split(candidate[1])
        return len({cell.strip().strip('"').strip().lower() for cell in cells}.intersection(COLUMNS))

    rows = [number for number, line in enumerate(lines[:1000]) if line.strip(_DELIMITERS + " \n")][
        :_MOST_TITLE_ROWS
    ]
    return max(((row, delimiter) for row in rows or [0] for delimiter in _DELIMITERS), key=known_names)


def _turns(cell: str) -> str | list[str]:
    """A cell that holds a JSON list of strings is a conversation."""
    try:
        turns = json.loads(cell) if cell.startswith("[") else None
    except (ValueError, RecursionError):
        return cell
    return turns if turns and all(isinstance(turn, str) for turn in turns) else cell
