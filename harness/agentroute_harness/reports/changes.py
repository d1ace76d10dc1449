"""The cases worth naming in a short report, and what to say of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..evals.results import CaseResult, RunResult, SuiteResult
from ..text import money
from .wording import aside, flowing, number, remarks, signed, worst_first


class Mention(NamedTuple):
    case_id: str
    place: int | None
    """In the suite's list of cases. None for one that is gone."""
    figures: str = ""
    """Our own words."""
    reason: str = ""
    """Words from a check, a tool or a model."""
    alike: tuple[str, ...] = ()
    """The other cases that failed for this very reason."""


class Group(NamedTuple):
    kind: str
    mentions: list[Mention]
    left_out: int


def changes(suite: SuiteResult, most: int) -> Iterator[Group]:
    """The gravest kind first, with at most `most` mentions of each kind."""
    cases = {case.id: case for case in suite.cases}
    places = {case_id: at for at, case_id in enumerate(cases)}
    for kind, ids, describe in _kinds(suite, cases):
        if ids:
            rows: dict[object, list[str]] = {}
            for case_id in ids:
                words = describe(case_id)
                rows.setdefault(words if words[1] and kind != "turns" else case_id, []).append(case_id)
            mentions = [
                Mention(first, places.get(first), *describe(first), tuple(others))
                for first, *others in list(rows.values())[:most]
            ]
            yield Group(kind, mentions, len(ids) - sum(1 + len(mention.alike) for mention in mentions))


def is_cut_short(case: CaseResult, delta: float | None) -> bool:
    """Whether a change in a case's cost or turns is a drop that came of its breaking, and so no gain."""
    return case.change == "broken" and (delta or 0) < 0


def noteworthy(run: RunResult) -> list[SuiteResult]:
    return [suite for suite in worst_first(run) if any(changes(suite, 0)) or any(remarks(suite))]


def _kinds(
    suite: SuiteResult, cases: dict[str, CaseResult]
) -> Iterator[tuple[str, list[str], Callable[[str], tuple[str, str]]]]:
    def outcome(case_id: str) -> tuple[str, str]:
        case = cases[case_id]
        words = (
            passes(case) if suite.repeats > 1 else case.decision if case.change in ("new", "edited") else ""
        )
        return words, flowing(case.reason) if case.decision == "failed" else ""

    def cost(case_id: str) -> tuple[str, str]:
        case = cases[case_id]
        before = case.baseline.cost if case.baseline else None
        return aside(f"{money(before)} -> {money(case.cost)}", signed(case.cost_change)), ""

    def turns(case_id: str) -> tuple[str, str]:
        case = cases[case_id]
        assert case.baseline
        tools = f"calls {case.tools or 'no tool'}; was {case.baseline.tools or 'no tool'}"
        return f"{number(case.baseline.turns)} -> {number(case.turns)}", (
            "" if case.tools == case.baseline.tools else tools
        )

    found = {finding.rule: finding.cases for finding in suite.findings}
    yield "failed", found.get("failing", []), outcome
    if comparison := suite.comparison:
        yield "broken", comparison.broken, outcome
        failing_first = sorted(comparison.new, key=lambda case_id: cases[case_id].decision == "passed")
        for change in ("new", "edited"):
            yield change, [case_id for case_id in failing_first if cases[case_id].change == change], outcome
        yield "missing", comparison.missing, lambda case_id: ("", "")
        yield "fixed", comparison.fixed, outcome
        movers = [id for id in comparison.cost_movers if not is_cut_short(cases[id], cases[id].cost_delta)]
        yield "cost", movers, cost
        movers = [id for id in comparison.turn_movers if not is_cut_short(cases[id], cases[id].turns_delta)]
        yield "turns", movers, turns
        yield "unpriced", found.get("unpriced", []), cost
    yield "flaky", suite.figures.flaky, lambda case_id: (passes(cases[case_id]), "")


def passes(case: CaseResult) -> str:
    now, old = (case.passes, len(case.attempts)), case.baseline
    was = f", was {old.passes} of {old.repeats}" if old and (old.passes, old.repeats) != now else ""
    return f"passed {now[0]} of {now[1]}{was}"
