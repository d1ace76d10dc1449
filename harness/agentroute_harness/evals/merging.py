"""Saving a run's result as JSON, reading it back, and joining shards."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agentroute.schema import describe_problems

from ..files import read_text, shown
from .errors import ErrorSuite
from .gate.decision import decide
from .results import FORMAT, Against, ContestResult, RunResult, Shard, SuiteResult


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
        return run
    except (OSError, ValueError, RecursionError) as error:
        cause = describe_problems(error) if isinstance(error, ValidationError) else error
        raise ErrorSuite(f"{shown(path.absolute())} cannot be read: {cause}.") from None


def merge_runs(runs: list[RunResult]) -> RunResult:
    """One result from all the shards of a run, or from whole runs of different suites or models."""
    shards = [run.shard for run in runs if run.shard]
    if shards:
        _require_whole(shards, len(runs))
        runs = sorted(runs, key=lambda run: run.shard.index if run.shard else 0)
    merged: dict[tuple[str, str | None], SuiteResult] = {}
    for suite in (suite for run in runs for suite in run.suites):
        first = merged.setdefault((suite.name, suite.model), replace(suite, cases=[]))
        if first.cases and not shards:
            raise ErrorSuite(f"{suite.title} is in two of the reports.")
        if (first.baseline, first.gate) != (suite.baseline, suite.gate):
            raise ErrorSuite(f"The shards of {suite.title} were run against different baselines or gates.")
        first.cases += suite.cases
    for suite in merged.values():
        suite.cases.sort(key=lambda case: case.position)
    accepted = runs[0].accepted if len(runs) == 1 else []
    command = "; ".join(dict.fromkeys(run.record_command for run in runs))
    whole = RunResult(FORMAT, list(merged.values()), command, accepted=accepted, against=_against(runs))
    whole.thin_cases = runs[0].thin_cases if accepted else 0
    whole.contest = _contest(runs)
    whole.is_fresh = all(run.is_fresh for run in runs)
    return decide(whole)


def _contest(runs: list[RunResult]) -> ContestResult | None:
    asked = {(run.contest.margin, *run.contest.names) if run.contest else None for run in runs}
    if len(asked) > 1:
        raise ErrorSuite(
            "The reports are not of one comparison: their commands, candidates or margins differ."
        )
    return runs[0].contest


def _against(runs: list[RunResult]) -> Against | None:
    """Each run has compared whole baselines, so the shards of one suite all say the same of it."""
    parts = [run.against for run in runs if run.against]
    if not parts:
        return None
    drifts = {drift.title: drift for part in parts for drift in part.suites}
    problem = next((part.problem for part in parts if part.problem), None)
    return Against(parts[0].revision, list(drifts.values()), problem)


def _require_whole(shards: list[Shard], reports: int) -> None:
    if len(shards) < reports or len({(shard.count, shard.plan) for shard in shards}) > 1:
        raise ErrorSuite(
            "The reports are not shards of one run: their suites, cases, models or shard counts differ."
        )
    total, seen = shards[0].count, Counter(shard.index for shard in shards)
    for index in range(1, total + 1):
        if seen[index] != 1:
            raise ErrorSuite(
                f"Shard {index}/{total} is {'given more than once' if seen[index] else 'missing'}."
            )


@cache
def _adapter() -> TypeAdapter[RunResult]:
    return TypeAdapter(RunResult)
