"""CSV as spreadsheets save it: any usual delimiter, title rows, empty rows and loose headings."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

from ...files import MAX_FILE_BYTES
from ...text import count
from .columns import Columns, likeness_to_headings
from .rows import BadLine, Table

MOST_TITLE_ROWS = 20

_DELIMITERS = ",;\t|"


def csv_table(text: str, columns: Columns) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = io.StringIO(text).readlines()
    filled = (number for number, line in enumerate(lines) if line.strip(_DELIMITERS + " \n"))
    candidates = [(number, sign) for number in islice(filled, MOST_TITLE_ROWS) for sign in _DELIMITERS]
    if not candidates:
        return Table()

    def likeness(candidate: tuple[int, str]) -> tuple[int, int]:
        return likeness_to_headings(lines[candidate[0]][:10_000].split(candidate[1]), columns)

    start, delimiter = max(candidates, key=likeness)
    advice = f"Put quotes around text that holds a {delimiter!r}"
    return table_of(_cells(lines, start, delimiter), advice)


def table_of(rows: Iterable[tuple[int, list[str]]], advice: str) -> Table:
    """A table from numbered rows, headings first. `advice` is for a row with a cell under no heading."""
    rows = iter(rows)
    line, typed = next(rows)
    headings = _distinct([heading.strip() for heading in typed])
    table = Table(headings={tuple(filter(None, headings)): line}, is_all_text=True)
    repeated_heading = [heading.strip().lower() for heading in typed]
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        if not any(cells) or [cell.lower() for cell in cells] == repeated_heading:
            continue
        pairs = list(zip_longest(headings, cells, fillvalue=""))
        if any(cell and not heading for heading, cell in pairs):
            sizes = f"{count(len(cells), 'cell')} under {count(len(headings), 'heading')}"
            raise BadLine(line, f"a cell has no heading ({sizes}). {advice}")
        table.rows.append((line, {heading: cell for heading, cell in pairs if heading}))
    return table


def _distinct(headings: list[str]) -> list[str]:
    """Mark each repeat of a heading with a "*", so that no column hides another."""
    seen: Counter[str] = Counter()
    marked = []
    for heading in headings:
        marked.append(heading and heading + "*" * min(seen[heading], 9))
        seen[heading] += 1
    return marked


def _cells(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadLine(line, f"a quoted cell is not closed properly ({error})") from None
