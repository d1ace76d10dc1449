"""`agentroute compare`: running candidates beside what the suites run today, until one can be chosen."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..cassettes.causes import total_cost
from ..config import Config
from .errors import ErrorSuite
from .executors import RunOptions
from .gate.choice import case_key, contest_of, samples_of
from .gate.decision import decide
from .gate.unseen import require_swapped_agents
from .job import Job
from .plan import Plan, Selection, make_plan, setup_named
from .results import FORMAT, Attempt, CaseResult, ContestResult, RunResult, SuiteResult
from .rounds import Rounds, Watcher, open_rounds
from .section import Section
from .statistics import Side
from .suite import Suite

_Place = tuple[Side, str]
"""A side of the contest, and the key of a case."""


def plan_contest(
    suites: Sequence[Suite], selection: Selection, variants: Sequence[str], config: Config
) -> Plan:
    """One section for each suite as it is today, and one for each candidate on it. None has a baseline.

    With no candidate named, they are the suite's variants, and its models after the first.
    """
    models = selection.models
    if not models and not variants:
        if len(suites) > 1:
            raise ErrorSuite("Name the candidates, with --model NAME or --variant NAME.")
        variants = list(suites[0].variants)
    suites = _with_variants(suites, variants)
    as_they_are = make_plan(suites, replace(selection, models=()), config)
    sections: list[Section] = []
    for suite in as_they_are.suites:
        today, *others = (section for section in as_they_are.sections if section.suite is suite)
        names = models
        if not models and not variants:
            names = [other.setup.key for other in others]
        today.baseline = None
        sections.append(today)
        for name in dict.fromkeys(names):
            sections.append(today.as_candidate(name, setup_named(suite, name)))
        for name in dict.fromkeys(variants):
            sections.append(today.as_candidate(name, replace(today.setup, variant=name)))
    _require_candidates(sections)
    return Plan(sections, as_they_are.shard)


def run_contest(plan: Plan, options: RunOptions, watcher: Watcher, margin: float) -> RunResult:
    """Sample until the choice is made, or until a sample has no verdict."""
    names = list(dict.fromkeys(section.candidate for section in plan.sections if section.candidate))
    contest = ContestResult(margin, names)
    sides = _Sides(plan)
    with open_rounds(options, plan.shard, watcher) as rounds:
        # Today's side is usually recorded already. If it cannot run, no money goes on the candidates.
        sides.run(rounds, {place: sides.repeats for place in sides.places if place[0] is None})
        if options.config.record != "none" and sides.is_decided:
            prices = sides.prices_of_first_pass(options.config)
            if calls := sum(calls for calls, _ in prices):
                watcher.candidates_need(calls, total_cost(cost for _, cost in prices))
        if plan.shard:
            _take_a_shards_part(sides, rounds, options.config)
        else:
            require_swapped_agents(sides.results())
            _take_what_the_choice_needs(sides, rounds, contest)
    return decide(RunResult(FORMAT, sides.results(), options.record_command, plan.shard, contest=contest))


def _take_what_the_choice_needs(sides: _Sides, rounds: Rounds, contest: ContestResult) -> None:
    while sides.is_decided:
        # A contest resumes where it left off. It is made anew only when a Critical check has ruled one out.
        results = sides.results()
        ruled_out = _count_critical(results)
        asker = contest_of(results, contest)
        while sides.is_decided and _count_critical(results) == ruled_out:
            if not (wanted := asker.wanted(samples_of(results))):
                return
            sides.run(rounds, wanted)
            results = sides.results()


def _count_critical(results: Iterable[SuiteResult]) -> int:
    return len({suite.candidate for suite in results if any(case.critical_failure for case in suite.cases)})


def _take_a_shards_part(sides: _Sides, rounds: Rounds, config: Config) -> None:
    """A shard cannot tell which candidates will be dropped, so it records the first pass of all.

    It also replays whatever else is recorded, for the merge to choose from.
    """
    if config.record != "none" and sides.is_decided:
        sides.run(rounds, {place: sides.repeats for place in sides.places if place[0] is not None})
    if config.record == "all" or not sides.is_decided:
        return
    places = sides.places
    while recorded := [place for place in places if sides.has_next_on_file(place, config.cassettes)]:
        places = sides.replay(rounds, recorded)


class _Sides:
    """The attempts so far of today's side and of each candidate, for one run of `agentroute compare`.

    A case's nth sample is stored as its nth repeat, and not as a further sample, which `eval` would delete.
    """

    def __init__(self, plan: Plan) -> None:
        self._sections = plan.sections
        self.repeats = max(section.repeats for section in plan.sections)
        self.is_decided = True
        """False once an attempt has no verdict."""
        self._first_jobs: dict[_Place, tuple[Section, Job]] = {
            (section.candidate, case_key(section.suite.name, job.case.id)): (section, job)
            for section in plan.sections
            for job, *_ in section.jobs.values()
        }
        self._cases: dict[_Place, CaseResult] = {}

    @property
    def places(self) -> list[_Place]:
        return list(self._first_jobs)

    def next_jobs(self, place: _Place, more: int) -> list[Job]:
        taken = len(self._cases[place].attempts) if place in self._cases else 0
        return [replace(self._first_jobs[place][1], repeat=taken + at) for at in range(1, more + 1)]

    def has_next_on_file(self, place: _Place, cassettes: Path) -> bool:
        (job,) = self.next_jobs(place, 1)
        return job.cassette(cassettes).exists()

    def prices_of_first_pass(self, config: Config) -> list[tuple[int, float | None]]:
        """The calls and USD of each first sample that a candidate has to record, going by today's side."""
        return [
            self._cases[None, key].price_of(1)
            for side, key in self.places
            if side is not None
            for job in self.next_jobs((side, key), self.repeats)
            if config.record == "all" or not job.cassette(config.cassettes).exists()
        ]

    def run(self, rounds: Rounds, wanted: Mapping[_Place, int]) -> None:
        jobs = {job: place for place, more in wanted.items() for job in self.next_jobs(place, more)}
        attempts = rounds.run(list(jobs))
        for job, place in jobs.items():
            self._add(place, attempts[job])
        if not all(attempt.has_verdict for attempt in attempts.values()):
            self.is_decided = False

    def replay(self, rounds: Rounds, places: Sequence[_Place]) -> list[_Place]:
        """Replay the next sample at each place, and return the places at which it was not stale."""
        jobs = {self.next_jobs(place, 1)[0]: place for place in places}
        attempts = rounds.replay(list(jobs))
        replayed = {place: attempts[job] for job, place in jobs.items() if attempts[job].has_verdict}
        for place, attempt in replayed.items():
            self._add(place, attempt)
        return list(replayed)

    def results(self) -> list[SuiteResult]:
        """A result for each section, with the cases that it has been run on."""
        results = {id(section): section.result({}, []) for section in self._sections}
        for place, (section, _) in self._first_jobs.items():
            if place in self._cases and len(self._cases[place].attempts) >= self.repeats:
                results[id(section)].cases.append(self._cases[place])
        return list(results.values())

    def _add(self, place: _Place, attempt: Attempt) -> None:
        if place in self._cases:
            self._cases[place].attempts.append(attempt)
        else:
            section, job = self._first_jobs[place]
            self._cases[place] = section.case_result(job.position, [attempt])


def _with_variants(suites: Sequence[Suite], variants: Sequence[str]) -> list[Suite]:
    """The suites that have every one of `variants`."""
    chosen = [suite for suite in suites if all(name in suite.variants for name in variants)]
    if not chosen:
        known = ", ".join(sorted({name for suite in suites for name in suite.variants}))
        advice = f"There are: {known}." if known else 'Give it one, as in Suite(variants={"terse": ...}).'
        raise ErrorSuite(f"No suite has the variants {', '.join(variants)}. {advice}")
    return chosen


def _require_candidates(sections: Sequence[Section]) -> None:
    if not any(section.candidate for section in sections):
        raise ErrorSuite(
            "There is nothing to compare. Name a candidate, with --model NAME or --variant NAME."
        )
    seen: dict[tuple[str, str | None], Section] = {}
    for section in sections:
        for name in {section.setup.name, section.candidate or section.setup.name}:
            twin = seen.setdefault((section.suite.name, name), section)
            if twin is not section:
                what = f"the same as {twin.candidate}" if twin.candidate else "what it runs today"
                raise ErrorSuite(f"Suite {section.suite.name}: the candidate {section.candidate} is {what}.")
