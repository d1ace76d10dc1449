"""What it will cost to record all that a run lacks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...cassettes.causes import Cause, group_causes
from ..results import CaseResult, RunResult, SuiteResult


def add_forecast(run: RunResult) -> None:
    """Group the stale cases by cause, price what can be priced, and name the cases that cannot."""
    qualify = len(run.suites) > 1
    stale = [(suite, cause) for suite in run.suites for cause in _stale(suite, qualify)]
    run.stale = group_causes(cause for _, cause in stale)
    parts = [cause for suite, cause in stale if cause.is_recordable and not suite.candidate]
    parts += _candidates_samples(run)
    parts += (part for suite in run.suites for part in _further_samples(suite, qualify))
    priced = [part.cost for part in parts if part.cost is not None]
    run.forecast_calls = sum(part.calls for part in parts)
    run.forecast_cost = round(sum(priced), 12) if priced or not parts else None
    run.forecast_unpriced = list(dict.fromkeys(part.affected[0] for part in parts if part.cost is None))


def _stale(suite: SuiteResult, qualify: bool) -> Iterator[Cause]:
    figures = suite.figures
    for case in suite.cases:
        for attempt in case.attempts:
            if attempt.cause:
                cause = replace(attempt.cause, affected=[_name(suite, case, qualify)])
                # With no recording to go by, the baseline or the suite's other cases give the forecast.
                lacks_forecast = cause.is_recordable and not cause.calls
                if lacks_forecast and case.baseline:
                    cause.calls, cause.cost = round(case.baseline.turns), case.baseline.cost
                elif lacks_forecast and (decided := figures.passed + figures.failed):
                    cause.calls, cause.cost = round(figures.turns / decided), figures.cost_per_case
                yield cause


def _candidates_samples(run: RunResult) -> Iterator[Cause]:
    """What the candidates of `agentroute compare` lack, with each case priced as it is on today's side."""
    dropped = (
        {each.name for each in run.contest.candidates if each.standing == "worse"} if run.contest else ()
    )
    today = {suite.name: suite.cases for suite in run.suites if not suite.candidate}
    for suite in run.suites:
        if suite.candidate and suite.candidate not in dropped:
            stale = {case.id: sum(bool(each.cause) for each in case.attempts) for case in suite.cases}
            for case in today.get(suite.name, ()):
                if lacking := stale.get(case.id, suite.repeats):
                    yield Cause("", "", "", [_name(suite, case, True)], *_price(case, lacking))


def _price(case: CaseResult, samples: int) -> tuple[int, float | None]:
    """Like `price_of`, but a stale case goes by its old recording."""
    if cause := case.attempts[0].cause:
        return cause.calls * samples, cause.cost and cause.cost * samples
    return case.price_of(samples)


def _further_samples(suite: SuiteResult, qualify: bool) -> Iterator[Cause]:
    for case in suite.cases:
        if case.wanted:
            calls, cost = case.price_of(case.wanted)
            yield Cause("", "", "", [_name(suite, case, qualify)], calls, cost)


def _name(suite: SuiteResult, case: CaseResult, qualify: bool) -> str:
    return f"{suite.title}: {case.id}" if qualify else case.id
