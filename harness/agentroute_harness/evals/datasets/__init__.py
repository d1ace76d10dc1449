"""Cases from CSV, Excel, JSONL, JSON and YAML files, as people really save them.

A reader for each format gives a `Table`. `columns.Layout` finds our columns in it, and each row then becomes
a `Case`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentroute.agent import Agent
from agentroute.models.base import ModelChoice
from agentroute.models.resolve import resolve_chain

from ...files import digest, read_bytes, read_text, shown, without_secret
from ...secrets import with_secrets_cut_out
from ..cases import Case, is_chat
from ..errors import ErrorSuite
from ..judge import Judge
from ..outcome import Check
from ..row_data import RowData
from ..tool_answers import COLUMN, read_tool_answers
from ..values import as_text
from .columns import Columns, Layout, check_columns
from .documents import json_records, jsonl_records, yaml_records
from .row_checks import checks_of
from .rows import BadLine, Table, list_in
from .tables import csv_table

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".yaml", ".yml")
_SAVE_AS_UTF_8 = "Save it as UTF-8 (in Excel: CSV UTF-8)"


def load_cases(
    path: Path, columns: Columns | None = None, judge_model: ModelChoice | None = None
) -> list[Case]:
    """The cases in a dataset. Raises ErrorSuite, which names the file, the line and the cause.

    Args:
        path: It may end in "#NAME", to choose a sheet of a workbook, or a key of a JSON or YAML object.
        judge_model: For the column `judge`, in rows that name no model of their own.
    """
    columns = {} if columns is None else columns
    check_columns(columns)
    part = None
    if found := re.fullmatch(r"(.+\.(?:xlsx|json|ya?ml))#(.+)", path.name, re.IGNORECASE):
        path, part = path.with_name(found[1]), found[2]
    if path.suffix.lower() not in _SUFFIXES:
        raise ErrorSuite(
            f"{shown(path)}: a dataset is one of {', '.join(_SUFFIXES)}. Save it as one of those."
        )
    try:
        cases = _cases(read_table(path, part, columns), columns, judge_model)
    except BadLine as error:
        unit = "row" if path.suffix.lower() == ".xlsx" else "line"
        raise ErrorSuite(f"{shown(path)}, {unit} {error.line}: {error.problem}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ErrorSuite(f"{shown(path)}, line {line}: this is not UTF-8. {_SAVE_AS_UTF_8}.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ErrorSuite(f"{shown(path)} cannot be read: {cause}.") from None
    if not cases:
        raise ErrorSuite(f"{shown(path)} has no cases.")
    return cases


def default_judge_model(checks: Iterable[Check], target: object) -> ModelChoice | None:
    """The model of a suite's first `Judge`, or else that of its agent."""
    for check in checks:
        judge = getattr(check, "check", check)  # It may be inside Critical.
        if isinstance(judge, Judge):
            return judge.model
    if isinstance(target, Agent):
        return resolve_chain(target.model, api_key=target.api_key, base_url=target.base_url)
    return None


def read_table(path: Path, part: str | None, columns: Columns) -> Table:
    """A file's rows, before any column has a meaning."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from .workbooks import workbook_table  # openpyxl is slow to import.

        return workbook_table(read_bytes(path), columns, part)
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise ValueError(f"it is not UTF-8 text. {_SAVE_AS_UTF_8}")
    if suffix in (".csv", ".tsv"):
        return csv_table(text, columns)
    if suffix in (".jsonl", ".ndjson"):
        return Table.of_records(jsonl_records(text))
    return Table.of_records(json_records(text, part) if suffix == ".json" else yaml_records(text, part))


def _cases(table: Table, columns: Columns, judge_model: ModelChoice | None) -> list[Case]:
    if not table.headings:
        return []
    layout = Layout(table, columns)
    lines: dict[str, int] = {}
    repeats: Counter[str] = Counter()
    cases = []
    for line, row in table.rows:
        ours, others = layout.split(row)
        try:
            given = _input(ours.get("input"), table.is_all_text)
            expected = None if ours.get("expected") == "" else ours.get("expected")
            if layout.has_whole_chats and _ends_with_a_reply(given):
                given, expected = given[:-1], given[-1].get("content")
            case = Case(
                _given_id(ours["id"]) if "id" in ours else _id_from(given, repeats),
                given,
                expected=expected,
                checks=checks_of(ours, judge_model),
                tags=_tags(ours.get("tags")),
                data=RowData(others),
            )
            if COLUMN in case.data:
                read_tool_answers(case.data[COLUMN])
        except ValueError as error:
            raise BadLine(line, str(error).rstrip(".")) from None
        if case.id in lines:
            raise BadLine(line, f"the id {case.id!r} is already used on line {lines[case.id]}")
        lines[case.id] = line
        cases.append(case)
    return cases


def _input(cell: Any, is_text: bool) -> Any:
    """In a table, a JSON list of user turns or of chat messages is a conversation."""
    listed = list_in(cell) if is_text else None
    if listed and (is_chat(listed) or all(isinstance(turn, str) for turn in listed)):
        return listed
    if cell in (None, "", []):
        raise ValueError("the input is empty")
    return cell


def _ends_with_a_reply(given: Any) -> bool:
    return is_chat(given) and len(given) > 1 and given[-1]["role"] == "assistant"


def _given_id(cell: Any) -> str:
    if isinstance(cell, bool) or not isinstance(cell, str | int | float) or not str(cell).strip():
        raise ValueError("the id is empty" if cell in (None, "") else f"the id {cell!r:.40} is not text")
    return str(cell).strip()


def _id_from(given: Any, repeats: Counter[str]) -> str:
    """Not the row's number: inserting a row would then hand each later case another's recording."""
    text = with_secrets_cut_out(as_text(given))  # A password could be guessed from its digest.
    words = re.findall("[a-z0-9]+", without_secret(text[:300]).lower())
    name = f"{'-'.join(words[:4])[:30]}-{digest(text)[:6]}".lstrip("-")
    repeats[name] += 1
    return name if repeats[name] == 1 else f"{name}-{repeats[name]}"


def _tags(cell: Any) -> list[str]:
    tags = cell if isinstance(cell, list) else re.split(r"[,;|]", str(cell or ""))
    return [str(tag).strip() for tag in tags if str(tag).strip()]
