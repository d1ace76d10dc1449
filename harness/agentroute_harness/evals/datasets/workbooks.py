"""Excel workbooks. Cells become text, so a sheet gives the same cases as its CSV."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from .columns import Columns, likeness_to_headings
from .rows import BadLine, Table
from .tables import MOST_TITLE_ROWS, table_of

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_CELLS = 5_000_000


def workbook_table(content: bytes, columns: Columns, sheet_name: str | None) -> Table:
    """The sheet called `sheet_name`, or else the one visible sheet that has the headings of a dataset."""
    try:
        _check_size(content)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and extensions, which play no part here.
            values = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            sheet, first_row = _choose_sheet(values, columns, sheet_name)
            if sheet is None:
                return Table()
            return table_of(_rows(sheet, first_row), "Give its column a heading")
    except (BadLine, ValueError):
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise ValueError(
            f"it is not an Excel workbook, or is damaged or has a password ({error}). Save it again as .xlsx"
        ) from None


def _check_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if not part.filename.startswith("xl/media/")]
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB. Save it as CSV"
        )


def _choose_sheet(workbook: Any, columns: Columns, name: str | None) -> tuple[Any, int]:
    """The sheet that holds the cases, and the number of its row of headings."""
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    sheets = visible if name is None else [sheet for sheet in workbook.worksheets if sheet.title == name]
    if name is not None and not sheets:
        raise ValueError(f"it has no sheet {name!r}. It has: {', '.join(workbook.sheetnames)}")
    found = []
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state them wrongly.
        filled = ((number, row) for number, row in enumerate(sheet.values, 1) if any(row))
        scores = {
            number: likeness_to_headings(map(str, filter(None, row)), columns)
            for number, row in islice(filled, MOST_TITLE_ROWS)
        }
        if scores:
            first_row = max(scores, key=scores.__getitem__)
            found.append((sheet, first_row, any(scores[first_row])))
    likely = [each for each in found if each[2]]
    if len(likely) > 1:
        titles = [sheet.title for sheet, _, _ in likely]
        raise ValueError(
            f"the sheets {', '.join(titles)} may each hold cases. Add one to the path, as in #{titles[0]}"
        )
    return (likely or found)[0][:2] if found else (None, 0)


def _rows(sheet: Any, first_row: int) -> Iterator[tuple[int, list[str]]]:
    # openpyxl's quick mode leaves out merged ranges, and cannot tell an empty cell from an unworked formula.
    with sheet._get_source() as source:
        xml = source.read().decode()
    if unworked := re.search(
        r'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>', xml
    ):
        problem = (
            f"the formula in {unworked[1]}{unworked[2]} has no saved value. Open the file and save it again"
        )
        raise BadLine(int(unworked[2]), problem)
    merged_down: dict[tuple[Any, Any], Any] = {}
    for reference in re.findall(r'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml):
        column, top, _, bottom = range_boundaries(reference)
        merged_down[top, column] = bottom
    carried: dict[int, tuple[int, str]] = {}
    """For each column, the last row of its latest merged cell, and that cell's text."""
    seen = 0
    for number, cells in enumerate(sheet.iter_rows(min_row=first_row), first_row):
        seen += len(cells) + 1
        if seen > MAX_CELLS:
            raise ValueError(f"its sheet has more than the limit of {MAX_CELLS:,} cells")
        texts = [_text(cell) for cell in cells]
        if not any(texts):
            continue
        for column, (bottom, text) in carried.items():
            if number <= bottom:
                texts += [""] * (column - len(texts))
                texts[column - 1] = text
        for column, text in enumerate(texts, 1):
            if number > first_row and (number, column) in merged_down:
                carried[column] = merged_down[number, column], text
        yield number, texts


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        raise BadLine(cell.row, f"the cell {cell.coordinate} holds the error {value}")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_text(value, cell.number_format)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return str(value)
    return unescape(str(value)).replace("\r\n", "\n")


def _number_text(value: float, number_format: str) -> str:
    """A number as it was typed: with its leading zeros or percent sign, and Excel's 15 digits."""
    if number_format.endswith("%"):
        return f"{value * 100:.15g}%"
    if isinstance(value, int):
        return str(value).zfill(len(number_format) if set(number_format) == {"0"} else 0)
    return f"{value:.15g}"
