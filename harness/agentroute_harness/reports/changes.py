"""The cases worth naming in a short report, and what to say of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..evals.results import CaseResult, CheckChange, RunResult, SuiteResult
from ..text import money
from .verdict import worst_first
from .wording import aside, flowing, new_providers, number, remarks, signed

GRAVE = ("critical", "failed", "broken", "fell")
"""The kinds whose every case a report names before it says anything of lesser kinds."""


class Mention(NamedTuple):
    case_id: str
    figures: str = ""
    """Our own words."""
    reason: str = ""
    """Words from a check, a tool or a model."""
    alike: tuple[str, ...] = ()
    """The other cases that failed for this very reason."""


class Group(NamedTuple):
    kind: str
    mentions: list[Mention]
    left_out: list[str]
    """The ids of the cases that no mention covers."""


def changes(suite: SuiteResult, most: int) -> Iterator[Group]:
    """The gravest kind first, with at most `most` mentions of each kind."""
    cases = {case.id: case for case in suite.cases}
    for kind, ids, describe in _kinds(suite, cases):
        if ids:
            rows: dict[object, list[str]] = {}
            for case_id in ids:
                words = describe(case_id)
                rows.setdefault(words if words[1] and kind != "turns" else case_id, []).append(case_id)
            alike = list(rows.values())
            mentions = [Mention(first, *describe(first), tuple(others)) for first, *others in alike[:most]]
            yield Group(kind, mentions, [case_id for others in alike[most:] for case_id in others])


def labels(suite: SuiteResult) -> dict[str, list[str]]:
    """By case id, the kinds that a case is listed under, the gravest first. Most cases have none."""
    found: dict[str, list[str]] = {}
    for kind, ids, _ in _kinds(suite, {case.id: case for case in suite.cases}):
        for case_id in ids:
            found.setdefault(case_id, []).append(kind)
    return found


def telling_sample(case: CaseResult) -> int:
    """The place of the attempt to show first: one that did not pass, unless the news is that it passes."""
    places = range(len(case.attempts))
    if critical := case.critical_failure:
        return next(at for at in places if critical in case.attempts[at].checks)
    wants_pass = case.change == "fixed"
    return next((at for at in places if case.attempts[at].passed == wants_pass), 0)


def is_cut_short(case: CaseResult, delta: float | None) -> bool:
    """Whether a change in a case's cost or turns is a drop that came of its breaking, and so no gain."""
    return case.change == "broken" and (delta or 0) < 0


def noteworthy(run: RunResult) -> list[SuiteResult]:
    if run.contest:  # Its own sentences name the cases that matter.
        return []
    return [
        suite
        for suite in worst_first(run)
        if any(changes(suite, 0)) or any(remarks(suite)) or new_providers(suite)
    ]


def _kinds(
    suite: SuiteResult, cases: dict[str, CaseResult]
) -> Iterator[tuple[str, list[str], Callable[[str], tuple[str, str]]]]:
    def outcome(case_id: str) -> tuple[str, str]:
        case = cases[case_id]
        if case.critical_failure:
            return "", flowing(case.reason)
        if len(case.attempts) > 1 or case.basis in ("sampled", "exact"):
            words = passes(case)
        else:
            words = case.decision if case.change in ("new", "edited") else ""
        return words, flowing(_why(case))

    def tally(case_id: str) -> tuple[str, str]:
        return passes(cases[case_id]), ""

    def cost(case_id: str) -> tuple[str, str]:
        case = cases[case_id]
        before = case.baseline.cost if case.baseline else None
        # The change rests on the samples that every case has, which may be fewer than this case's.
        after = case.cost if before is None or case.cost_delta is None else before + case.cost_delta
        return aside(f"{money(before)} -> {money(after)}", signed(case.cost_change)), ""

    def turns(case_id: str) -> tuple[str, str]:
        case = cases[case_id]
        assert case.baseline
        tools = f"calls {case.tools or 'no tool'}; was {case.baseline.tools or 'no tool'}"
        return f"{number(case.baseline.turns)} -> {number(case.baseline.turns + (case.turns_delta or 0))}", (
            "" if case.tools == case.baseline.tools else tools
        )

    found = {finding.rule: finding.cases for finding in suite.findings}
    critical = found.get("critical", [])
    yield "critical", critical, outcome
    yield "failed", found.get("failing", []), outcome
    if comparison := suite.comparison:
        yield "broken", [case_id for case_id in comparison.broken if case_id not in critical], outcome
        # These are no confirmed breaks one by one, but together they made the pass rate fall.
        fell = [case_id for case_id in found.get("pass_rate", []) if cases[case_id].change != "broken"]
        yield "fell", fell, outcome
        failing_first = sorted(comparison.new, key=lambda case_id: cases[case_id].decision == "passed")
        for change in ("new", "edited"):
            yield change, [case_id for case_id in failing_first if cases[case_id].change == change], outcome
        yield "missing", comparison.missing, lambda case_id: ("", "")
        yield "fixed", comparison.fixed, outcome
        if not comparison.cost.is_noise:
            movers = (cases[case_id] for case_id in comparison.cost_movers)
            yield "cost", [case.id for case in movers if not is_cut_short(case, case.cost_delta)], cost
        if not comparison.turns.is_noise:
            movers = (cases[case_id] for case_id in comparison.turn_movers)
            yield "turns", [case.id for case in movers if not is_cut_short(case, case.turns_delta)], turns
        yield "unpriced", found.get("unpriced", []), cost
        yield "in doubt", [case.id for case in suite.cases if case.wanted and not case.change], tally
        yield "noise", [case_id for case_id in comparison.noise if case_id not in fell], tally
    flaky = [case_id for case_id in suite.figures.flaky if cases[case_id].change in (None, "same")]
    yield "flaky", flaky, tally


def passes(case: CaseResult) -> str:
    """A case's evidence, in our own words. Where only one of its checks has changed, it is that check's."""
    if check := _lone_check(case):
        return f"one check {evidence(check.before, check.after)}"
    now, old = (case.passes, len(case.attempts)), case.baseline
    if old and case.basis == "exact":
        seen = old.recordings[: len(case.attempts)]
        before = sum(each.passed for each in seen), len(seen)
        if before != now and before[1] == now[1]:
            return f"the same recording {evidence(before, now)}"
    elif old:
        return evidence((old.passes, old.repeats), now)
    return f"passed {now[0]} of {now[1]}"


def blamed_cases(suite: SuiteResult) -> set[str]:
    """The cases that each fail the gate, as opposed to those that fail and are allowed to."""
    rules = ("critical", "failing", "broken", "new")
    return {case_id for finding in suite.findings if finding.rule in rules for case_id in finding.cases}


def failure_reason(case: CaseResult) -> str:
    """For a test runner: why a blamed case fails, after the evidence if there is any."""
    if case.critical_failure or case.basis not in ("sampled", "exact"):
        return case.reason
    return f"{passes(case)}: {_why(case)}"


def why_undecided(case: CaseResult) -> str:
    if case.wanted:
        return f"{passes(case)}. More samples are needed to tell chance from a change: run with --record."
    return case.reason


def evidence(before: tuple[int, int], after: tuple[int, int]) -> str:
    return f"passed {before[0]} of {before[1]}, now {after[0]} of {after[1]}"


def _lone_check(case: CaseResult) -> CheckChange | None:
    """The check that broke in a case that was failing already."""
    was_failing = case.baseline is not None and not case.baseline.passed
    return case.changed_checks[0] if was_failing and case.change == "broken" and case.changed_checks else None


def _why(case: CaseResult) -> str:
    if lone := _lone_check(case):
        name = lone.name.partition(" #")[0]
        failures = (each for attempt in case.attempts for each in attempt.checks if each.failed)
        return next((f"{each.name}: {each.reason}" for each in failures if each.name == name), case.reason)
    return case.reason if case.decision == "failed" or case.change == "broken" else ""
