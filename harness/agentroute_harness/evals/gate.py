"""Deciding whether a run may be merged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from agentroute.usage import Usage

from ..cassettes.causes import Cause, group_causes, total_cost
from ..text import count, money, one_line
from .comparison import compare, shift
from .figures import settle_case, suite_figures
from .results import EXIT_CODES, Comparison, Decision, Finding, RunResult, Shift, SuiteResult


def decide(run: RunResult) -> RunResult:
    """Fill in every figure and decision of `run` from its attempts."""
    for suite in run.suites:
        decide_suite(suite)
    run.decision = _worst(suite.decision for suite in run.suites)
    run.exit_code = 0 if run.accepted else EXIT_CODES[run.decision]
    spent = Usage.total(
        attempt.spent for suite in run.suites for case in suite.cases for attempt in case.attempts
    )
    run.spent_calls, run.spent_cost = spent.model_calls, spent.cost
    run.stale = group_causes(cause for suite in run.suites for cause in _causes(suite, len(run.suites) > 1))
    run.forecast_calls = sum(cause.calls for cause in run.stale)
    run.forecast_cost = total_cost(cause.cost for cause in run.stale)
    return run


def decide_suite(suite: SuiteResult) -> None:
    for case in suite.cases:
        settle_case(case)
    suite.figures = suite_figures(suite.cases, suite.repeats)
    if suite.baseline is None:
        failing = [case.id for case in suite.cases if case.decision == "failed"]
        message = f"{count(len(failing), 'case')} failed, and there is no baseline"
        suite.findings = [Finding("failing", "failed", message, failing)] if failing else []
    else:
        suite.comparison = compare(suite.cases, suite.baseline, is_partial=suite.is_partial)
        suite.findings = list(_case_findings(suite, suite.comparison))
        # Totals over some of the cases say nothing certain about the whole.
        if not suite.is_partial and not suite.figures.undecided:
            suite.findings += _total_findings(suite, suite.comparison)
    suite.findings += _open_findings(suite)
    suite.decision = _worst(finding.decision for finding in suite.findings)


def _case_findings(suite: SuiteResult, comparison: Comparison) -> Iterator[Finding]:
    gate = suite.gate
    failing = [
        case.id for case in suite.cases if case.change in ("new", "edited") and case.decision == "failed"
    ]
    if _exceeds(len(comparison.broken), gate.max_broken):
        yield Finding("broken", "failed", f"{count(len(comparison.broken), 'case')} broke", comparison.broken)
    if _exceeds(len(failing), gate.max_new_failures):
        yield Finding("new", "failed", f"{count(len(failing), 'new case')} failed", failing)
    if _exceeds(len(comparison.missing), gate.max_missing):
        message = f"{count(len(comparison.missing), 'baseline case')} went missing"
        yield Finding("missing", "failed", message, comparison.missing)


def _total_findings(suite: SuiteResult, comparison: Comparison) -> Iterator[Finding]:
    gate, rate, cost, turns = suite.gate, comparison.pass_rate, comparison.cost, comparison.turns
    if gate.alpha is not None and (rate.change or 0) < 0 and comparison.p_value < gate.alpha:
        message = (
            f"the pass rate fell from {rate.before:.0%} to {rate.after:.0%} (p = {comparison.p_value:.2g})"
        )
        yield Finding("pass_rate", "failed", message)
    # Cases of unknown cost are left out, so that one of them cannot turn the rule off for the rest.
    priced = [
        (case.baseline.cost, case.cost)
        for case in suite.cases
        if case.baseline and case.cost_delta is not None
    ]
    if priced:
        cost = shift(*zip(*priced, strict=True))
    if rise := _rise(cost, gate.max_cost_increase):
        message = f"cost rose {rise}from {money(cost.before)} to {money(cost.after)}"
        yield Finding(
            "cost", "failed", f"{message} (limit {gate.max_cost_increase:.0%})", comparison.cost_movers
        )
    if rise := _rise(turns, gate.max_turns_increase):
        message = f"turns rose {rise}from {turns.before:g} to {turns.after:g}"
        yield Finding(
            "turns", "failed", f"{message} (limit {gate.max_turns_increase:.0%})", comparison.turn_movers
        )


def _open_findings(suite: SuiteResult) -> Iterator[Finding]:
    """What keeps the run from having a verdict."""
    wordings: dict[Literal["stale", "outage", "capped"], str] = {
        "stale": "cannot be replayed",
        "outage": "could not be recorded",
        "capped": "stopped at the spend cap",
    }
    for status, wording in wordings.items():
        hit = {
            case.id: attempt.error
            for case in suite.cases
            for attempt in case.attempts
            if attempt.status == status
        }
        if hit:
            example = (
                ""
                if status == "stale"
                else f": {one_line(' '.join(str(next(iter(hit.values()))).split()), 400)}"
            )
            yield Finding(status, "undecided", f"{count(len(hit), 'case')} {wording}{example}", list(hit))
    unpriced = [
        case.id
        for case in suite.cases
        if case.change and case.baseline and case.baseline.cost is not None and case.cost is None
    ]
    if unpriced and suite.gate.max_cost_increase is not None:
        message = f"the cost of {count(len(unpriced), 'case')} was known and is now unknown: set price="
        yield Finding("unpriced", "undecided", message, unpriced)


def _causes(suite: SuiteResult, qualify: bool) -> Iterator[Cause]:
    figures = suite.figures
    for case in suite.cases:
        for attempt in case.attempts:
            if cause := attempt.cause:
                cause = replace(cause, affected=[f"{suite.title}: {case.id}" if qualify else case.id])
                # With no recording to go by, the baseline or the suite's other cases give the forecast.
                if not cause.calls and case.baseline:
                    cause.calls, cause.cost = round(case.baseline.turns), case.baseline.cost
                elif not cause.calls and (decided := figures.passed + figures.failed):
                    cause.calls, cause.cost = round(figures.turns / decided), figures.cost_per_case
                yield cause


def _exceeds(number: int, limit: int | None) -> bool:
    return limit is not None and number > limit


def _rise(shift: Shift, limit: float | None) -> str | None:
    """The words for a rise past `limit`, or None when there is none."""
    if limit is None or shift.before is None or shift.after is None or shift.after <= shift.before:
        return None
    if shift.change is None:
        return "sharply, "
    return f"{shift.change:.0%}, " if shift.change > limit else None


def _worst(decisions: Iterable[Decision]) -> Decision:
    seen = set(decisions)
    return "failed" if "failed" in seen else "undecided" if "undecided" in seen else "passed"
