"""Saving a run's result as a JSON report, and reading it back."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agentroute.schema import describe_problems

from ..files import read_text, shown
from .errors import ErrorSuite
from .results import FORMAT, RunResult


def dump_run(run: RunResult) -> str:
    # The standard encoder can write half of a surrogate pair, which a model may have sent.
    return json.dumps(_adapter().dump_python(run), separators=(",", ":")) + "\n"


def read_run(path: Path) -> RunResult:
    try:
        data = json.loads(read_text(path))
        if not isinstance(data, dict) or not isinstance(data.get("format"), int) or "suites" not in data:
            raise ValueError("it is not a report written by `agentroute eval --report FILE.json`")
        if data["format"] > FORMAT:
            raise ValueError(f"it has format {data['format']}, and this version reads up to {FORMAT}")
        run = _adapter().validate_python(data)
        if any(not len(case.attempts) >= suite.repeats > 0 for suite in run.suites for case in suite.cases):
            raise ValueError("a case's attempts do not fit its suite's repeats")
        if not run.suites:
            raise ValueError("it has no suites")
        olds = (old for suite in run.suites for old in (suite.baseline or {}).values())
        if any(not old.is_possible for old in olds):
            raise ValueError("a baseline case's passes do not fit its repeats")
        attempts = (made for suite in run.suites for case in suite.cases for made in case.attempts)
        if not all(made.is_possible for made in attempts):
            raise ValueError("an attempt's tokens, cost or seconds are out of range")
        return run
    except (OSError, ValueError, RecursionError) as error:
        cause = describe_problems(error) if isinstance(error, ValidationError) else error
        raise ErrorSuite(f"{shown(path.absolute())} cannot be read: {cause}.") from None


@cache
def _adapter() -> TypeAdapter[RunResult]:
    return TypeAdapter(RunResult)
