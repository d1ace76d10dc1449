"""Filling in a run's figures, findings and decisions from its attempts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..figures import rate_without_errors, settle_case, suite_figures
from ..results import EXIT_CODES, WORST_FIRST, Decision, RunResult, SuiteResult
from .choice import choose
from .comparison import compare
from .forecast import add_forecast
from .rules import gaps, regressions
from .unseen import unseen_findings, withhold_blind_verdicts
from .weighing import Weighing


def decide(run: RunResult) -> RunResult:
    """Work out everything in `run` that follows from its attempts and baselines. It needs nothing else."""
    for suite in run.suites:
        decide_suite(suite, is_gated=run.contest is None, is_fresh=run.is_fresh)
    run.decision = worst_decision(suite.decision for suite in run.suites)
    if run.contest:
        choose(run, run.contest)
        if not (run.contest.is_complete or run.shard):
            run.decision = "undecided"
        if run.decision == "undecided":
            run.recommended = None
    run.exit_code = 0 if run.accepted else EXIT_CODES[run.decision]
    spent = run.total_spent()
    run.spent_calls, run.spent_cost = spent.model_calls, spent.cost
    add_forecast(run)
    return run


def decide_suite(suite: SuiteResult, *, is_gated: bool = True, is_fresh: bool = False) -> None:
    """Work out one suite's figures, findings and decision.

    In `agentroute compare` it is not `is_gated`: no failure counts against it, but it may lack a verdict.
    """
    withhold_blind_verdicts(suite)
    weighing = Weighing(suite)
    wanted, verdict = weighing.wanted(), weighing.verdict()
    in_doubt = weighing.in_doubt() if wanted else {}
    for case in suite.cases:
        case.wanted = 0 if case.is_cut_short else wanted.get(case.id, 0)
        settle_case(case, is_in_doubt=bool(case.wanted) and case.id in in_doubt)
    suite.figures = suite_figures(suite.cases)
    suite.judges = [replace(judge, corrected=rate_without_errors(judge, suite)) for judge in suite.judges]
    suite.unused_columns = _unused_columns(suite)
    suite.comparison = None if suite.baseline is None else compare(suite, verdict)
    failures = regressions(suite, verdict) if is_gated else ()
    suite.findings = [*failures, *gaps(suite), *unseen_findings(suite, is_fresh=is_fresh)]
    suite.decision = worst_decision(finding.decision for finding in suite.findings)


def _unused_columns(suite: SuiteResult) -> list[str]:
    """Only a case whose checks ran can show that they leave a column unread."""
    read = {name for case in suite.cases for name, is_read in case.columns.items() if is_read}
    graded = (case for case in suite.cases if case.attempts[0].status in ("passed", "failed"))
    return list(dict.fromkeys(name for case in graded for name in case.columns if name not in read))


def worst_decision(decisions: Iterable[Decision]) -> Decision:
    """The decision on a whole, from those on its parts. One that has no parts passes."""
    return min(decisions, key=WORST_FIRST.index, default="passed")
