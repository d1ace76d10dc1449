"""Joining saved runs or shards into one result, for `agentroute report`."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from .errors import ErrorSuite
from .gate.decision import decide
from .gate.unseen import require_swapped_agents
from .results import FORMAT, Against, ContestResult, RunResult, Shard, SuiteResult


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
    if shards:  # One shard could not tell, since the agent may run only in another's cases.
        require_swapped_agents(whole.suites)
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
    diffs = {diff.title: diff for part in parts for diff in part.suites}
    problem = next((part.problem for part in parts if part.problem), None)
    return Against(parts[0].revision, list(diffs.values()), problem)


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
