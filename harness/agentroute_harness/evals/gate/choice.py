"""Filling in the outcome of `agentroute compare` from its attempts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from statistics import fmean

from ..results import CaseResult, Contestant, ContestResult, RunResult, SuiteResult
from ..statistics import Candidate, Contest, Sample, Score, Side


def case_key(suite: str, case_id: str) -> str:
    """The cases of all the suites form one pool, in which ids must differ."""
    return f"{suite}: {case_id}"


def contest_of(suites: Sequence[SuiteResult], result: ContestResult) -> Contest:
    """The statistics for these sides. A candidate that failed a Critical check takes no part."""
    running = [name for name in result.names if not _critical_failures(_cases_of(suites, name))]
    repeats = max(suite.repeats for suite in suites)
    return Contest(_cases_of(suites, None), running, margin=result.margin, repeats=repeats)


def samples_of(suites: Sequence[SuiteResult]) -> dict[Side, dict[str, list[Sample]]]:
    """Each side's samples of each case, up to the first that has no verdict."""
    return {
        side: {
            key: [
                Sample(attempt.passed, {}, attempt.usage.model_calls, attempt.usage.cost)
                for attempt in takewhile(lambda attempt: attempt.has_verdict, case.attempts)
            ]
            for key, case in _cases_of(suites, side).items()
        }
        for side in {suite.candidate for suite in suites}
    }


def choose(run: RunResult, result: ContestResult) -> None:
    """Work out each side's standing, and the recommendation if there are samples enough."""
    if run.shard:
        return
    suites = run.suites
    choice = contest_of(suites, result).choice(samples_of(suites))
    result.is_complete, run.recommended = choice.is_complete, choice.recommended
    result.today = _contestant("", _cases_of(suites, None), choice.today)
    result.candidates = []
    for name in result.names:
        cases, weighed = _cases_of(suites, name), choice.candidates.get(name)
        contestant = _contestant(name, cases, weighed.score if weighed else None)
        if weighed:
            _add_comparison(contestant, weighed)
        elif critical := _critical_failures(cases):
            contestant.standing, contestant.critical = "worse", critical
        result.candidates.append(contestant)
    if len({suite.name for suite in suites}) == 1:  # With one suite, a case's id is enough.
        prefix = case_key(suites[0].name, "")
        for each in result.candidates:
            each.lost, each.gained, each.critical = (
                [key.removeprefix(prefix) for key in keys] for keys in (each.lost, each.gained, each.critical)
            )


def _contestant(name: str, cases: dict[str, CaseResult], score: Score | None) -> Contestant:
    contestant = Contestant(name)
    if score:
        rounds = min(tally.samples for tally in score.tallies.values())
        contestant.cases, contestant.rounds = len(score.tallies), rounds
        contestant.pass_rate, contestant.cost_per_case = score.pass_rate, score.cost
        contestant.cost_per_pass = score.cost_per_pass
        times = [attempt.seconds for key in score.tallies for attempt in cases[key].attempts[:rounds]]
        contestant.seconds = round(fmean(times), 3)
    return contestant


def _add_comparison(contestant: Contestant, weighed: Candidate) -> None:
    contestant.standing, contestant.confidence = weighed.standing, weighed.confidence
    contestant.difference, contestant.error = weighed.difference, weighed.error
    contestant.saving, contestant.lost, contestant.gained = weighed.saving, weighed.lost, weighed.gained


def _cases_of(suites: Sequence[SuiteResult], side: Side) -> dict[str, CaseResult]:
    return {
        case_key(suite.name, case.id): case
        for suite in suites
        if suite.candidate == side
        for case in suite.cases
    }


def _critical_failures(cases: dict[str, CaseResult]) -> list[str]:
    return [key for key, case in cases.items() if case.critical_failure]
