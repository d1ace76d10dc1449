"""The gate's rules: each reason that a suite fails, and each that it has no verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from ...text import chance, count, money, one_line
from ..results import Attempt, CaseResult, Comparison, Finding, Shift, SuiteResult
from ..statistics import SuiteVerdict, TotalVerdict

_MOST_FALLEN = 10
_UNFINISHED: dict[Literal["stale", "outage", "capped"], str] = {
    "stale": "cannot be replayed",
    "outage": "could not be recorded",
    "capped": "stopped at the spend cap",
}


def regressions(suite: SuiteResult, verdict: SuiteVerdict | None) -> Iterator[Finding]:
    """What makes a suite fail."""
    if critical := [case.id for case in suite.cases if case.critical_failure]:
        message = f"a Critical check failed in {count(len(critical), 'case')}"
        yield Finding("critical", "failed", message, critical)
    if suite.comparison is None:
        failing = [case.id for case in suite.cases if case.decision == "failed" and not case.critical_failure]
        if failing:
            message = f"{count(len(failing), 'case')} failed, and there is no baseline"
            yield Finding("failing", "failed", message, failing)
        return
    yield from _in_cases(suite, suite.comparison)
    # Totals over some of the cases say nothing certain about the whole.
    if not suite.is_partial:
        yield from _in_pass_rate(suite, suite.comparison, verdict)
        if not suite.figures.undecided:
            yield from _in_amounts(suite, suite.comparison, verdict)


def gaps(suite: SuiteResult) -> Iterator[Finding]:
    """What keeps a suite from having a verdict."""
    for status, wording in _UNFINISHED.items():
        hit = {case.id: attempt.error for case, attempt in _attempts(suite) if attempt.status == status}
        if hit:
            example = "" if status == "stale" else f": {_example(hit)}"
            yield Finding(status, "undecided", f"{count(len(hit), 'case')} {wording}{example}", list(hit))
    ungraded: dict[str, str | None] = {
        case.id: f"{check.name}: {check.reason}"
        for case, attempt in _attempts(suite)
        for check in attempt.checks
        if not check.has_verdict and attempt.status in ("failed", "ungraded")
    }
    if ungraded:
        message = f"a check had no verdict in {count(len(ungraded), 'case')}: {_example(ungraded)}"
        yield Finding("ungraded", "undecided", message, list(ungraded))
    cut_short = {
        case.id: attempt.error
        for case, attempt in _attempts(suite)
        if attempt.status == "ungraded" and attempt.error
    }
    if cut_short:
        message = f"{count(len(cut_short), 'conversation')} could not be graded: {_example(cut_short)}"
        yield Finding("ungraded", "undecided", message, list(cut_short))
    if in_doubt := [case.id for case in suite.cases if case.wanted]:
        message = f"more samples of {count(len(in_doubt), 'case')} are needed to tell chance from a change"
        yield Finding("doubt", "undecided", message, in_doubt)
    unpriced = [
        case.id
        for case in suite.cases
        if case.change and case.baseline and case.baseline.cost is not None and case.cost is None
    ]
    if unpriced and suite.gate.max_cost_increase is not None:
        message = f"the cost of {count(len(unpriced), 'case')} was known and is now unknown: set price="
        yield Finding("unpriced", "undecided", message, unpriced)


def rise(amount: Shift) -> str:
    """The words for how far cost or turns rose, to go before "from X to Y"."""
    return "sharply," if amount.change is None else f"{amount.change:.0%},"


def is_past(amount: Shift, tolerance: float | None) -> bool:
    if tolerance is None or amount.before is None or amount.after is None or amount.after <= amount.before:
        return False
    return amount.change is None or amount.change > tolerance


def exceeds(number: int, limit: int | None) -> bool:
    return limit is not None and number > limit


def _in_cases(suite: SuiteResult, comparison: Comparison) -> Iterator[Finding]:
    gate = suite.gate
    failing = [
        case.id for case in suite.cases if case.change in ("new", "edited") and case.decision == "failed"
    ]
    if exceeds(len(comparison.broken), gate.max_broken):
        yield Finding("broken", "failed", f"{count(len(comparison.broken), 'case')} broke", comparison.broken)
    if exceeds(len(failing), gate.max_new_failures):
        yield Finding("new", "failed", f"{count(len(failing), 'new case')} failed", failing)
    if exceeds(len(comparison.missing), gate.max_missing):
        message = f"{count(len(comparison.missing), 'baseline case')} went missing"
        yield Finding("missing", "failed", message, comparison.missing)


def _in_pass_rate(
    suite: SuiteResult, comparison: Comparison, verdict: SuiteVerdict | None
) -> Iterator[Finding]:
    rate, alpha = comparison.pass_rate, suite.gate.alpha
    if alpha is None or rate.change is None:
        return
    fell_exactly = rate.change < 0 and comparison.exact_p_value < alpha and not suite.figures.undecided
    if fell_exactly or (verdict and verdict.pass_rate.failed):
        fallen = [case for case in suite.cases if (case.rate_delta or 0) < 0]
        fallen.sort(key=lambda case: case.rate_delta or 0)
        message = (
            f"the pass rate fell from {rate.before:.0%} to {rate.after:.0%} ({chance(comparison.p_value)})"
        )
        yield Finding("pass_rate", "failed", message, [case.id for case in fallen[:_MOST_FALLEN]])


def _in_amounts(
    suite: SuiteResult, comparison: Comparison, verdict: SuiteVerdict | None
) -> Iterator[Finding]:
    cost, tolerance = comparison.cost, suite.gate.max_cost_increase
    if _has_risen(cost, tolerance, verdict.cost if verdict else None):
        message = f"cost rose {rise(cost)} from {money(cost.before)} to {money(cost.after)}"
        yield Finding("cost", "failed", f"{message} (limit {tolerance:.0%})", comparison.cost_movers)
    turns, tolerance = comparison.turns, suite.gate.max_turns_increase
    if _has_risen(turns, tolerance, verdict.turns if verdict else None):
        message = f"turns rose {rise(turns)} from {turns.before:g} to {turns.after:g}"
        yield Finding("turns", "failed", f"{message} (limit {tolerance:.0%})", comparison.turn_movers)


def _has_risen(amount: Shift, tolerance: float | None, weighed: TotalVerdict | None) -> bool:
    """With new recordings the statistics decide. Without any there is no noise to allow for."""
    return weighed.failed if weighed else is_past(amount, tolerance)


def _attempts(suite: SuiteResult) -> Iterator[tuple[CaseResult, Attempt]]:
    return ((case, attempt) for case in suite.cases for attempt in case.attempts)


def _example(errors: Mapping[str, str | None]) -> str:
    first = next(iter(errors.values()))
    return one_line(" ".join(str(first).split()), 400)
