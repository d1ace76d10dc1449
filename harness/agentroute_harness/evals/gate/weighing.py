"""Turning a suite's attempts into samples for the statistics, and asking what those need and show."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from ..baseline.entry import BaselineCase, is_majority
from ..results import Attempt, Basis, CaseResult, SuiteResult
from ..statistics import Evidence, Referee, Rules, Sample, SuiteVerdict, evidence_from
from .list_prices import cost_at_prices_of


class Weighing:
    """One suite's cases, sorted by how each can be compared with the baseline.

    Only a case whose recording is new to the baseline goes to the statistics. Making a Weighing sets each
    case's `baseline` and `basis`, which depend on its first attempts alone. The runner keeps one while it
    appends further attempts to the cases, and asks `wanted` after each round.
    """

    def __init__(self, suite: SuiteResult, *, is_shard: bool = False) -> None:
        self._suite = suite
        self._is_shard = is_shard
        self._samples: dict[str, list[Sample]] = {}
        lines = suite.baseline or {}
        for case in suite.cases:
            line = lines.get(case.id)
            case.baseline = line if line and line.fingerprint == case.fingerprint else None
            case.basis = _basis(case.attempts[: suite.repeats], case.baseline)
        self._sampled = [case for case in suite.cases if case.basis == "sampled"]
        self._referee = self._make_referee() if self._sampled else None

    def wanted(self) -> dict[str, int]:
        """By case id, how many more samples the verdict needs."""
        if not self._referee:
            return {}
        samples = self._new_samples()
        if self._suite.is_partial and not self._is_shard:
            return self.in_doubt()
        return self._referee.wanted(samples, partial=self._is_shard)

    def in_doubt(self) -> dict[str, int]:
        """The part of `wanted` that each case needs for itself, whatever the other cases do."""
        if not self._referee:
            return {}
        samples = self._new_samples()
        wanted = {case_id: self._referee.wanted_by_case(case_id, own) for case_id, own in samples.items()}
        return {case_id: more for case_id, more in wanted.items() if more}

    def verdict(self) -> SuiteVerdict | None:
        """What the new recordings show, or None when there are none."""
        if not self._referee:
            return None
        return self._referee.verdict(self._new_samples(), partial=self._suite.is_partial)

    def wanted_to_accept(self) -> dict[str, int]:
        """By case id, the further samples that give the baseline as many as the gate aims for."""
        wanted: dict[str, int] = {}
        if self._referee:
            wanted = self._referee.wanted_to_accept(self._new_samples(), partial=self._suite.is_partial)
        for case in self._suite.cases:
            if case.basis != "sampled":
                wanted[case.id] = self._samples_to_keep(case) - len(case.attempts)
        # With no model call there is no chance at work, so one sample says it all.
        calls_a_model = {case.id for case in self._suite.cases if case.attempts[0].calls_a_model}
        return {case_id: more for case_id, more in wanted.items() if more > 0 and case_id in calls_a_model}

    def absorb(self) -> tuple[dict[str, Evidence], set[str]]:
        """Each case's evidence once the run is accepted, and the cases for which it begins afresh."""
        evidence: dict[str, Evidence] = {}
        afresh: set[str] = set()
        if self._referee and (verdict := self.verdict()):
            samples = self._new_samples()
            evidence = self._referee.absorb(samples, partial=self._suite.is_partial)
            totals = (verdict.pass_rate, verdict.turns, verdict.cost)
            has_moved = any(total and total.failed for total in totals)
            afresh = set(samples) if has_moved else {*verdict.broken, *verdict.fixed}
        for case in self._suite.cases:
            if case.id in evidence:
                continue
            own = self._samples_of(case)[: self._samples_to_keep(case)]
            if line := self._line_that_still_holds(case):
                evidence[case.id] = _topped_up(line.evidence(), own, self._suite.repeats)
            else:
                evidence[case.id] = evidence_from(own)
                if not case.baseline or self._has_changed(case):
                    afresh.add(case.id)
        return evidence, afresh

    def _samples_to_keep(self, case: CaseResult) -> int:
        """How many of this run's samples the baseline takes, for a case that the statistics do not weigh."""
        suite, line = self._suite, self._line_that_still_holds(case)
        if line:  # It has counted this run's first samples already.
            return suite.repeats + max(suite.gate.samples - line.repeats, 0)
        return max(suite.gate.samples, suite.repeats)

    def _line_that_still_holds(self, case: CaseResult) -> BaselineCase | None:
        """The case's line, if it saw these very recordings and graded them as this run does."""
        return case.baseline if case.basis == "exact" and not self._has_changed(case) else None

    def _has_changed(self, case: CaseResult) -> bool:
        """Whether this run grades the case's first samples otherwise than its line in the baseline did."""
        line, first = case.baseline, case.attempts[: self._suite.repeats]
        assert line
        if not line.recordings:
            return line.passed != is_majority(_passes(first), len(first))
        for seen, attempt in zip(line.recordings, first, strict=False):
            now = checks_of(attempt, line.checks)
            then = {name: name not in seen.failed_checks for name in line.checks}
            if seen.passed != attempt.passed or any(now[name] != then[name] for name in now.keys() & then):
                return True
        return False

    def _new_samples(self) -> dict[str, list[Sample]]:
        # A Critical failure has settled its case, so no money goes on measuring it.
        return {case.id: self._samples_of(case) for case in self._sampled if not case.critical_failure}

    def _samples_of(self, case: CaseResult) -> list[Sample]:
        """A case's attempts as the statistics take them, up to the first that has no verdict."""
        samples = self._samples.setdefault(case.id, [])
        if len(samples) < len(case.attempts):
            known = case.baseline.checks if case.baseline else _check_names(case.attempts)
            decided = takewhile(lambda attempt: attempt.has_verdict, case.attempts[len(samples) :])
            samples += [
                Sample(
                    attempt.passed,
                    checks_of(attempt, known),
                    attempt.usage.model_calls,
                    cost_at_prices_of(case.baseline, attempt),
                )
                for attempt in decided
            ]
        return samples

    def _make_referee(self) -> Referee:
        suite, gate = self._suite, self._suite.gate
        lines = suite.baseline or {}
        if not suite.is_partial:
            lines = {case.id: case.baseline for case in suite.cases if case.baseline}
        rules = Rules(
            alpha=gate.alpha,
            max_broken=gate.max_broken,
            max_cost_increase=gate.max_cost_increase,
            max_turns_increase=gate.max_turns_increase,
            repeats=suite.repeats,
            samples=max(gate.samples, suite.repeats),
        )
        return Referee({case_id: line.evidence() for case_id, line in lines.items()}, rules)


def checks_of(attempt: Attempt, known: Iterable[str]) -> dict[str, bool]:
    """Whether each check passed. The second check of one name is "Name #2".

    An attempt whose target raised passed none of the `known` checks.
    """
    if attempt.error is not None:
        return dict.fromkeys(known, False)
    return attempt.verdicts


def failed_checks(attempt: Attempt, known: Iterable[str]) -> list[str]:
    return [name for name, passed in checks_of(attempt, known).items() if not passed]


def providers_of(attempts: Iterable[Attempt]) -> set[str]:
    """Who answered the target's calls, as the server named them: "MODEL", or "MODEL via PROVIDER"."""
    return {
        f"{step.model} via {step.provider}" if step.provider else step.model
        for attempt in attempts
        for run in attempt.runs
        for step in run.steps
        if step.model
    }


def _basis(first: Sequence[Attempt], line: BaselineCase | None) -> Basis | None:
    """How a case can be compared with its line, given its first attempts. None if it cannot be."""
    if line is None or any(not attempt.has_verdict for attempt in first):
        return None
    if line.recordings:
        seen = [recording.id for recording in line.recordings[: len(first)]]
        return "exact" if seen == [attempt.recording for attempt in first] else "sampled"
    if any(attempt.cassette_format > 1 and attempt.calls_a_model for attempt in first):
        return "sampled"
    # Neither file says which recording it is about. Only a break with a new output needs more samples.
    has_broken = line.passed and not is_majority(_passes(first), len(first))
    is_reworded = not (first[0].error or first[0].output or "").startswith(_start_of(line.output))
    can_be_sampled = bool(first[0].recording) and first[0].calls_a_model
    return "sampled" if has_broken and is_reworded and can_be_sampled else "format_1"


def _start_of(stored_output: str) -> str:
    """The part of a line's `output` that is as the model wrote it: before any escape or cut."""
    return stored_output.removesuffix("…").partition("\\")[0]


def _passes(attempts: Iterable[Attempt]) -> int:
    return sum(attempt.passed for attempt in attempts)


def _check_names(attempts: Iterable[Attempt]) -> Mapping[str, bool]:
    return next((checks_of(attempt, ()) for attempt in attempts if attempt.error is None), {})


def _topped_up(old: Evidence, samples: Sequence[Sample], counted: int) -> Evidence:
    """`old`, which has the first `counted` samples, with the rest, for the checks that there are now."""
    checks = dict(evidence_from(samples).checks)
    further = evidence_from(samples[counted:]) if samples[counted:] else None
    for name in checks.keys() & old.checks.keys():
        checks[name] = old.checks[name]
        if further and name in further.checks:
            checks[name] += further.checks[name]
    if not further:
        return replace(old, checks=checks)
    cost = old.cost + further.cost if old.cost and further.cost else None
    return Evidence(old.passed + further.passed, checks, old.turns + further.turns, cost)
