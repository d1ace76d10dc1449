"""What the readers of all formats share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from agentroute.json_text import load_json


class BadLine(Exception):
    """A problem at one line of a dataset, or one row of a sheet."""

    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


@dataclass
class Table:
    """What a file holds, before any column has a meaning."""

    rows: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    """Each row's cells by heading, after the number of its first line."""
    headings: dict[tuple[str, ...], int] = field(default_factory=dict)
    """Each set of headings that occurs, with its first line. JSON records may differ in theirs."""
    is_all_text: bool = False
    """Whether a list can only be written as JSON in a cell."""

    @classmethod
    def of_records(cls, records: Iterable[tuple[int, Any]]) -> Table:
        table = cls()
        for line, record in records:
            if not isinstance(record, dict):
                raise BadLine(line, f"a case is an object with an 'input', not {record!r:.40}")
            table.rows.append((line, record))
            table.headings.setdefault(tuple(record), line)
        return table


def list_in(cell: Any) -> list[Any] | None:
    """The list that a cell holds, as such or as JSON text."""
    if isinstance(cell, str) and cell.startswith("["):
        try:
            cell = load_json(cell)
        except ValueError:
            return None
    return cell if isinstance(cell, list) else None
