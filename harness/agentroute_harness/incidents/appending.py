"""Adding rows to a dataset, leaving all that is in it as it is: its comments, its order and its line ends."""

from __future__ import annotations

import csv
import io
import json
import re
import tempfile
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from agentroute.json_text import readable_json

from ..evals.cases import Case
from ..evals.datasets import load_cases, read_table
from ..evals.datasets.columns import Layout
from ..evals.datasets.rows import BadLine, Table
from ..evals.errors import ErrorSuite
from ..evals.row_data import heading_key
from ..evals.tool_answers import COLUMN, read_tool_answers
from ..files import read_bytes, replace_file, shown
from ..yaml_text import quickest_loader
from .rows import Incident, identity

Row = dict[str, Any]

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".yaml", ".yml", ".csv", ".tsv")
_ANY_JUDGE = "judge"  # A row's rubric needs a model's name to load. Nothing is judged here.


class Dataset:
    """A dataset file that cases are added to. It need not exist yet.

    One command makes one, calls `add` for each incident and then `save`, which writes all or nothing.
    """

    def __init__(self, path: Path, columns: Mapping[str, str]) -> None:
        if path.suffix.lower() not in _SUFFIXES:
            raise ErrorSuite(
                f"{shown(path)}: cases can be added to a file that is one of {', '.join(_SUFFIXES)}."
            )
        self._path = path
        self._columns = columns
        self._rows: list[Row] = []
        self._table = _table_of(path, columns)
        self._cases = load_cases(path, columns, _ANY_JUDGE) if self._table.rows else []
        self._layout = _layout_of(self._table, columns, path)
        self._ids = {_identity_of(case): case.id for case in self._cases}
        """Each case's id, by the digest of its input and answers."""
        self._used_ids = {case.id for case in self._cases}
        self._takes_text = bool(self._cases) and all(isinstance(case.input, str) for case in self._cases)

    def add(self, incident: Incident, cells: Mapping[str, str]) -> str | None:
        """Add a case with these further cells. If the dataset has it already, give its id instead."""
        if incident.identity in self._ids or incident.id in self._used_ids:
            return self._ids.get(incident.identity, incident.id)
        self._ids[incident.identity] = incident.id
        self._used_ids.add(incident.id)
        row: Row = {"id": incident.id, "input": self._input_of(incident), **cells}
        if self._layout and not self._layout.heading_of("id"):
            del row["id"]
        if incident.answers:
            row[COLUMN] = [answer._asdict() for answer in incident.answers]
        row |= {"_reply": incident.reply, "_source": incident.source}
        self._rows.append({self._heading(name): cell for name, cell in row.items()})
        return None

    def save(self) -> None:
        if not self._rows:
            return
        old = read_bytes(self._path).decode() if self._path.exists() else ""
        text = self._appended(old.removeprefix("\ufeff"))
        text = "\ufeff" + text if old.startswith("\ufeff") else text
        self._require_loadable(text)
        replace_file(self._path.resolve(), text)

    def _input_of(self, incident: Incident) -> Any:
        """Messages, unless the dataset's inputs are text and this one can be too: a target may need that."""
        text = incident.history[0]["content"]
        is_text = len(incident.history) == 1 and isinstance(text, str) and text[0].isalnum()
        return text if is_text and self._takes_text else incident.history

    def _heading(self, name: str) -> str:
        """What this file calls the column `name`."""
        ours = self._layout.heading_of(name) if self._layout else self._columns.get(name)
        if ours or name.startswith("_"):
            return ours or name
        typed = (heading for headings in self._table.headings for heading in headings)
        return next((heading for heading in typed if heading_key(heading) == heading_key(name)), name)

    def _appended(self, old: str) -> str:
        suffix, line_end = self._path.suffix.lower(), "\r\n" if "\r\n" in old else "\n"
        if suffix == ".json" and not self._is_one_record_a_line(old):
            return _in_json(old, self._rows).replace("\n", line_end)
        if old and not old.endswith("\n"):
            old += line_end
        if suffix in (".csv", ".tsv"):
            return _in_csv(old, self._rows, self._table, "\t" if suffix == ".tsv" else ",", line_end)
        if suffix in (".yaml", ".yml"):
            return _in_yaml(old, self._rows, self._table, line_end)
        return old + "".join(readable_json(row) + line_end for row in self._rows)

    def _is_one_record_a_line(self, old: str) -> bool:
        """Many public files of JSON Lines are named .json."""
        return len(self._table.rows) > 1 and bool(re.match(r"\s*\{.*\}\s*\n\s*\{", old))

    def _require_loadable(self, text: str) -> None:
        """Refuse a text that does not load as the cases that were there, and then the new ones."""
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, self._path.name)
            draft.write_bytes(text.encode())
            try:
                cases = load_cases(draft, self._columns, _ANY_JUDGE)
            except ErrorSuite as error:
                cause = str(error).replace(shown(draft), "it would not load")
                raise ErrorSuite(f"Nothing was added to {shown(self._path)}: {cause}") from None
        kept = [(case.id, case.fingerprint) for case in cases[: len(self._cases)]]
        is_intact = kept == [(case.id, case.fingerprint) for case in self._cases]
        if not is_intact or set(map(_identity_of, cases)) != self._ids.keys():
            raise ErrorSuite(
                f"Nothing was added to {shown(self._path)}: its layout has no place for a conversation. "
                "Add to a new .jsonl file."
            )


def _identity_of(case: Case) -> str:
    return identity(case.input, read_tool_answers(case.data.get(COLUMN)))


def _table_of(path: Path, columns: Mapping[str, str]) -> Table:
    if not path.exists():
        return Table()
    try:
        return read_table(path, None, columns)
    except (BadLine, OSError, ValueError):
        load_cases(path, columns)  # It fails in the same way, and says why in a user's words.
        raise


def _layout_of(table: Table, columns: Mapping[str, str], path: Path) -> Layout | None:
    try:
        return Layout(table, columns) if table.headings else None
    except BadLine as error:
        raise ErrorSuite(f"{shown(path)}, line {error.line}: {error.problem}.") from None


def _in_json(old: str, rows: list[Row]) -> str:
    document = json.loads(old) if old.strip() else []
    if isinstance(document, list):
        document += rows
    else:
        document[_key_of_rows(document)] += rows
    indent = re.search(r"\n( +)", old)
    return readable_json(document, indent=len(indent[1]) if indent else 2) + "\n"


def _key_of_rows(document: dict[str, Any]) -> str:
    if "cases" in document:
        return "cases"
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    return next(key for key, value in lists.items() if isinstance(value[0], dict))


def _in_yaml(old: str, rows: list[Row], table: Table, line_end: str) -> str:
    added = yaml.safe_dump(rows, allow_unicode=True, sort_keys=False, width=110)
    if not table.rows:
        return re.sub(r"\[\]\s*$", line_end, old).lstrip() + added.replace("\n", line_end)
    listed: Any = yaml.compose(old, quickest_loader())
    if isinstance(listed, yaml.MappingNode):
        first_row = table.rows[0][0] - 1
        lists = (node for _, node in listed.value if isinstance(node, yaml.SequenceNode) and node.value)
        listed = next(node for node in lists if node.value[0].start_mark.line == first_row)
    end, indent = listed.end_mark.index - listed.end_mark.column, " " * listed.start_mark.column
    return old[:end] + textwrap.indent(added, indent).replace("\n", line_end) + old[end:]


def _in_csv(old: str, rows: list[Row], table: Table, delimiter: str, line_end: str) -> str:
    lines = io.StringIO(old, newline="").readlines() if table.headings else [line_end]
    at = min(table.headings.values(), default=1) - 1
    delimiter = max((delimiter, *",;\t|"), key=lines[at].count)
    typed = [
        heading.strip()
        for heading in next(csv.reader([lines[at]], delimiter=delimiter, skipinitialspace=True), [])
    ]
    new = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in typed]
    lines[at] = delimiter.join([*filter(None, [lines[at].rstrip("\r\n")]), *new]) + line_end
    added = io.StringIO()
    writer = csv.writer(added, delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_ALL)
    writer.writerows([_cell(name, row.get(name, "")) for name in (*typed, *new)] for row in rows)
    return "".join(lines) + added.getvalue()


def _cell(heading: str, value: Any) -> str:
    if not isinstance(value, str):
        return readable_json(value)
    text = value.encode(errors="replace").decode()  # CSV has no escape for half a surrogate pair.
    # A spreadsheet would run a reply that begins like a formula.
    return f"'{text}" if heading.startswith("_") and re.match(r"\s*[=+@-]", text) else text
