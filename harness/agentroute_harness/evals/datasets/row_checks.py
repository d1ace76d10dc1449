"""The columns that add a check to their row."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from agentroute.models.base import ModelChoice

from .. import checks
from ..checks.tools import WantedCall
from ..outcome import Check
from ..row_data import is_empty
from ..values import as_text
from .rows import list_in


def _texts(cell: Any) -> list[str]:
    """A comma does not part texts, since it stands in too many: "8,000", "Oslo, Norway"."""
    listed = list_in(cell)
    parts = re.split(r"[;|\n]", as_text(cell)) if listed is None else listed
    if isinstance(cell, dict) or any(isinstance(part, dict | list) for part in parts):
        raise ValueError(f"{cell!r:.60} is not a text or a list of texts")
    return [as_text(part).strip() for part in parts if not is_empty(part)]


def _forbidden_texts(cell: Any) -> list[str]:
    """Read as one text, "voucher, coupon" would forbid neither, and nothing would ever show that."""
    texts = _texts(cell)
    for text in texts if list_in(cell) is None else ():
        if len(parts := re.split(r"(?<!\d)[,，、]|[,，、](?!\d)", text)) > 1:  # noqa: RUF001
            several = "; ".join(filter(None, map(str.strip, parts)))
            raise ValueError(
                f"{text!r:.60} could be one text or several. Write {as_text([text])} or {several}"
            )
    return texts


def _calls(cell: Any) -> list[WantedCall]:
    entries = list_in(cell)
    if entries is None:
        entries = re.split(r"->|[,;|\n>→]", cell) if isinstance(cell, str) else [cell]
    calls: list[WantedCall] = []
    for entry in entries:
        match entry:
            case str() if not entry.strip():
                continue
            case str() if re.fullmatch(r"\w[^\s/(){}]*", entry.strip()):
                calls.append(entry.strip().rstrip("."))
            case [str(name), dict(arguments)] | {"name": str(name), "arguments": dict(arguments)}:
                calls.append((name, arguments))
            case _:
                raise ValueError(f'{entry!r:.60} is not a tool\'s name, or ["name", {{"argument": value}}]')
    return calls


def _amount(cell: Any) -> float:
    """A number, which a spreadsheet may have written with a dollar sign or a decimal comma."""
    found = re.fullmatch(
        r"(?:\$|USD)?\s*(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(?:\$|USD)?", as_text(cell), re.IGNORECASE
    )
    if not found:
        raise ValueError(f"{cell!r:.60} is not a number, 0 or more")
    if re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3}|\.000)", found[1]):
        raise ValueError(f"the mark in {cell!r} could mean thousands or decimals. Write it without one")
    return float(found[1].replace(",", "."))


def _whole_number(cell: Any) -> int:
    amount = _amount(cell)
    if not amount.is_integer():
        raise ValueError(f"{cell!r:.60} is not a whole number")
    return int(amount)


def _each(cell: Any) -> list[str]:
    """Patterns and rubrics are never split, since any sign may belong to them. "[1]" is a pattern."""
    listed = list_in(cell)
    if listed is not None and all(isinstance(item, str) for item in listed):
        return listed
    if isinstance(cell, dict | list):
        raise ValueError(f"{cell!r:.60} is not a text or a list of texts")
    return [as_text(cell)]


_MAKERS: dict[str, Callable[[Any], list[Check]]] = {
    "contains": lambda cell: [checks.Contains(_texts(cell))],
    "not_contains": lambda cell: [checks.NotContains(_forbidden_texts(cell))],
    "matches": lambda cell: [checks.Matches(pattern) for pattern in _each(cell)],
    "tools": lambda cell: [checks.CalledTools(_calls(cell))],
    "never_call": lambda cell: [checks.NeverCalled(_calls(cell))],
    "max_turns": lambda cell: [checks.MaxTurns(_whole_number(cell))],
    "max_cost": lambda cell: [checks.MaxCost(_amount(cell))],
}
CHECK_COLUMNS = (*_MAKERS, "judge", "judge_model")


def checks_of(row: Mapping[str, Any], judge_model: ModelChoice | None) -> list[Check]:
    """The checks that a row's cells ask for. Raises ValueError, which names the column."""
    filled = {name: row[name] for name in CHECK_COLUMNS if not is_empty(row.get(name)) and row[name] != "[]"}
    judge_model = filled.pop("judge_model", judge_model)
    made: list[Check] = []
    for name, cell in filled.items():
        try:
            made += _judges(cell, judge_model) if name == "judge" else _MAKERS[name](cell)
        except ValueError as error:
            advice = f'If the column is not meant as a check, say columns={{"{name}": None}}'
            raise ValueError(f"in the column {name!r}, {str(error).rstrip('.')}. {advice}") from None
    return made


def _judges(cell: Any, model: ModelChoice | None) -> list[Check]:
    if model is None:
        raise ValueError("the judge has no model. Name one in a column 'judge_model'")
    return [checks.Judge(rubric, model) for rubric in _each(cell)]
