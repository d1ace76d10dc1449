"""Cases from CSV, JSONL, JSON and YAML files, as people really save them."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...files import digest, shown, without_secret
from ..cases import Case
from ..errors import ErrorSuite
from ..values import as_text
from .documents import json_rows, jsonl_rows, yaml_rows
from .rows import COLUMNS, MAX_BYTES, BadLine, Rows, column_names
from .tables import csv_rows

_READERS: dict[str, Callable[[str], Rows]] = {
    ".csv": csv_rows,
    ".tsv": csv_rows,
    ".jsonl": jsonl_rows,
    ".ndjson": jsonl_rows,
    ".json": json_rows,
    ".yaml": yaml_rows,
    ".yml": yaml_rows,
}


def load_cases(path: Path) -> list[Case]:
    read_rows = _READERS.get(path.suffix.lower())
    if read_rows is None:
        raise ErrorSuite(
            f"{shown(path)}: a dataset is one of {', '.join(_READERS)}. Save a spreadsheet as CSV UTF-8."
        )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8)")
        lines: dict[str, int] = {}
        cases = []
        for line, row in read_rows(text):
            case = _case(line, row)
            if case.id in lines:
                raise BadLine(line, f"the id {case.id!r} is already used on line {lines[case.id]}")
            lines[case.id] = line
            cases.append(case)
    except BadLine as error:
        raise ErrorSuite(f"{shown(path)}, line {error.line}: {error.problem}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ErrorSuite(
            f"{shown(path)}, line {line}: this is not UTF-8. Save it as UTF-8 (in Excel: CSV UTF-8)."
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise ErrorSuite(
            f"{shown(path)} cannot be read: {getattr(error, 'strerror', None) or error}."
        ) from None
    if not cases:
        raise ErrorSuite(f"{shown(path)} has no cases.")
    return cases


def _case(line: int, row: Any) -> Case:
    if not isinstance(row, dict):
        raise BadLine(line, f"a case is an object with the fields {', '.join(COLUMNS)}, not {row!r:.40}")
    fields = dict(zip(column_names(line, list(row)), row.values(), strict=True))
    given, case_id, tags = fields.get("input"), fields.get("id"), fields.get("tags") or []
    if given in (None, "", []):
        raise BadLine(line, "the input is empty")
    if "id" not in fields:
        # Not the row's number: inserting a row would then hand each later case another's recording.
        text = as_text(given)
        words = re.findall("[a-z0-9]+", without_secret(text[:300]).lower())
        case_id = f"{'-'.join(words[:4])[:30]}-{digest(text)[:6]}".lstrip("-")
    if isinstance(case_id, bool) or not isinstance(case_id, str | int | float) or not str(case_id).strip():
        raise BadLine(
            line, "the id is empty" if case_id in (None, "") else f"the id {case_id!r:.40} is not text"
        )
    tags = tags if isinstance(tags, list) else re.split(r"[,;|]", str(tags))
    expected = fields.get("expected")
    return Case(
        str(case_id).strip(),
        given,
        expected=None if expected == "" else expected,
        tags=[str(tag).strip() for tag in tags if str(tag).strip()],
    )
