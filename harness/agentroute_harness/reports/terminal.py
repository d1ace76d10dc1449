"""The report for a terminal: the verdict first, then only what needs attention."""

from __future__ import annotations

from tabulate import tabulate

from ..evals.results import RunResult
from ..text import count, forecast, money, one_line

_VERDICTS = {"passed": "PASSED", "failed": "FAILED", "undecided": "NO VERDICT"}


def render_terminal(run: RunResult) -> str:
    lines = [_VERDICTS[run.decision]]
    for suite in run.suites:
        lines += [one_line(f"  {suite.title}: {finding.message}", 100) for finding in suite.findings]
    rows = [
        [
            suite.name,
            suite.model or "",
            f"{suite.figures.passed}/{suite.figures.cases}",
            f"{suite.figures.turns:g}",
            money(suite.figures.cost),
        ]
        for suite in run.suites
    ]
    lines += ["", tabulate(rows, ["suite", "model", "passed", "turns", "cost"], disable_numparse=True), ""]
    for suite in run.suites:
        lines += [
            one_line(f"{case.id}: {case.reason}", 100) for case in suite.cases if case.decision == "failed"
        ][:10]
    for cause in run.stale:
        lines += [f"{count(len(cause.affected), 'stale case')}: {cause.what}", f"    {cause.diff}"]
    if run.stale:
        lines.append(
            f"If that is intended: {run.record_command}   ({forecast(run.forecast_calls, run.forecast_cost)})"
        )
    return "\n".join([*lines, f"Spent now: {money(run.spent_cost)} on {count(run.spent_calls, 'call')}"])
