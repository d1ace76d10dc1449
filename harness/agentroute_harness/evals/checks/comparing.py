"""Comparing values for checks, and saying how they differ."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..cases import Case
from ..checking import check_name
from ..outcome import Check, Outcome, Verdict
from .numbers import number_readings
from .text import as_it_looks

PASSED = Verdict(True)
ABSENT = object()
SHOWN_CHARS = 200


def or_expected(given: Any, case: Case | None, check: Check) -> Any:
    if given is not None:
        return given
    expected = case.expected if case else None
    if expected is None or (isinstance(expected, str) and not expected.strip()):
        raise ValueError(f"{check_name(check)}() has no argument, and the case has no expected value")
    return expected


def parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def same_value(wanted: Any, got: Any) -> bool:
    """Whether two values are equal to a reader: "8,000" is 8000, and a curly apostrophe is a straight one."""
    if isinstance(wanted, str) and isinstance(got, str):
        return wanted == got or bool(_as_read(wanted) == _as_read(got))
    if isinstance(wanted, str) and isinstance(got, bool):
        wanted = wanted.lower()  # Spreadsheets write TRUE.
    wanted, got = _as_data(wanted), _as_data(got)
    return bool(wanted == got) and isinstance(wanted, bool) == isinstance(got, bool)


def _as_data(value: Any) -> Any:
    """Text that is JSON, or a grouped number, as the value that it stands for."""
    data = parsed(value)
    return parsed(_as_read(data)) if data is value else _as_read(data)


def _as_read(value: Any) -> Any:
    if isinstance(value, str):
        return as_it_looks(number_readings(value)[0]).strip()
    if isinstance(value, dict):
        return {key: _as_read(item) for key, item in value.items()}
    return list(map(_as_read, value)) if isinstance(value, list) else value


def mismatches(wanted: Mapping[str, Any], got: Any, prefix: str = "") -> list[tuple[str, Any, Any]]:
    wrong = []
    for path, value in wanted.items():
        found = got
        for name in [path] if isinstance(got, dict) and path in got else path.split("."):
            by_name = {str(at): item for at, item in enumerate(found)} if isinstance(found, list) else found
            found = by_name.get(name, ABSENT) if isinstance(by_name, dict) else ABSENT
        if isinstance(value, dict) and value and isinstance(found, dict):
            wrong += mismatches(value, found, f"{prefix}{path}.")
        elif not same_value(value, found):
            wrong.append((prefix + path, value, found))
    return wrong


def show(outcome: Outcome, value: Any) -> str:
    # Scrubbed before it is cut, since half a secret would no longer be recognised.
    text = outcome.trace.scrub(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= SHOWN_CHARS else text[:SHOWN_CHARS] + "…"


def failed(outcome: Outcome, expectation: str, got: Any) -> Verdict:
    return Verdict(False, f"expected {expectation}, got {show(outcome, got)}")
