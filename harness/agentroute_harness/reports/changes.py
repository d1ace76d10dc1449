"""The cases worth naming in a short report, and what to say of each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..evals.results import CaseResult, RunResult, Shift, SuiteResult
from ..text import money
from .cases import evidence, why_it_fails
from .verdict import worst_first
from .wording import aside, flowing, new_providers, number, remarks, signed

GRAVE = ("critical", "failed", "broken", "fell")
"""The kinds whose every case a report names before it says anything of lesser kinds."""


class Mention(NamedTuple):
    """One row in a list of cases."""

    case_id: str
    figures: str = ""
    """Our own words."""
    reason: str = ""
    """Words from a check, a tool or a model."""
    alike: tuple[str, ...] = ()
    """The other cases that failed for this very reason."""

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.case_id, *self.alike)


class Group(NamedTuple):
    """The cases of one kind, such as "broken"."""

    kind: str
    mentions: list[Mention]
    left_out: list[str]
    """The ids of the cases that no mention covers."""

    @property
    def ids(self) -> list[str]:
        return [*(case_id for mention in self.mentions for case_id in mention.ids), *self.left_out]


def changes(suite: SuiteResult, most: int) -> Iterator[Group]:
    """The cases to name, the gravest kind first, with at most `most` mentions of each kind."""
    cases = {case.id: case for case in suite.cases}
    for kind, ids in _ids_by_kind(suite, cases).items():
        if ids:
            mentions = _merge_alike([_mention(kind, case_id, cases) for case_id in ids], kind)
            left_out = [case_id for mention in mentions[most:] for case_id in mention.ids]
            yield Group(kind, mentions[:most], left_out)


def labels(suite: SuiteResult) -> dict[str, list[str]]:
    """By case id, the kinds that a case is listed under, the gravest first. Most cases have none."""
    found: dict[str, list[str]] = {}
    for kind, ids in _ids_by_kind(suite, {case.id: case for case in suite.cases}).items():
        for case_id in ids:
            found.setdefault(case_id, []).append(kind)
    return found


def noteworthy(run: RunResult) -> list[SuiteResult]:
    """The suites of which there is more to say than their row of figures, the worst first."""
    if run.contest:  # Its own sentences name the cases that matter.
        return []
    return [
        suite
        for suite in worst_first(run)
        if any(changes(suite, 0)) or any(remarks(suite)) or new_providers(suite)
    ]


def _ids_by_kind(suite: SuiteResult, cases: Mapping[str, CaseResult]) -> dict[str, list[str]]:
    """The ids to list under each kind, the gravest kind first."""
    named = {finding.rule: finding.cases for finding in suite.findings}
    critical = named.get("critical", [])
    kinds = {"critical": critical, "failed": named.get("failing", [])}
    if comparison := suite.comparison:
        # These are no confirmed breaks one by one, but together they made the pass rate fall.
        fell = [case_id for case_id in named.get("pass_rate", []) if cases[case_id].change != "broken"]
        failing_first = sorted(comparison.new, key=lambda case_id: cases[case_id].decision == "passed")
        cost_deltas = {case_id: cases[case_id].cost_delta for case_id in comparison.cost_movers}
        turn_deltas = {case_id: cases[case_id].turns_delta for case_id in comparison.turn_movers}
        kinds |= {
            "broken": [case_id for case_id in comparison.broken if case_id not in critical],
            "fell": fell,
            "new": [case_id for case_id in failing_first if cases[case_id].change == "new"],
            "edited": [case_id for case_id in failing_first if cases[case_id].change == "edited"],
            "missing": comparison.missing,
            "fixed": comparison.fixed,
            "cost": _real_movers(comparison.cost, cost_deltas, comparison.broken),
            "turns": _real_movers(comparison.turns, turn_deltas, comparison.broken),
            "unpriced": named.get("unpriced", []),
            "in doubt": [case.id for case in suite.cases if case.wanted and not case.change],
            "noise": [case_id for case_id in comparison.noise if case_id not in fell],
        }
    kinds["flaky"] = [case_id for case_id in suite.figures.flaky if cases[case_id].change in (None, "same")]
    return kinds


def _real_movers(total: Shift, deltas: Mapping[str, float | None], broken: list[str]) -> list[str]:
    """The cases behind a change in cost or turns. A case that broke often stops early, which is no gain."""
    if total.is_noise:
        return []
    return [case_id for case_id, delta in deltas.items() if (delta or 0) > 0 or case_id not in broken]


def _mention(kind: str, case_id: str, cases: Mapping[str, CaseResult]) -> Mention:
    match kind:
        case "missing":
            return Mention(case_id)
        case "cost" | "unpriced":
            return _of_cost(cases[case_id])
        case "turns":
            return _of_turns(cases[case_id])
        case "in doubt" | "noise" | "flaky":
            return Mention(case_id, evidence(cases[case_id]))
    return _of_outcome(cases[case_id])


def _of_outcome(case: CaseResult) -> Mention:
    if case.critical_failure:
        return Mention(case.id, "", flowing(case.reason))
    figures = ""
    if len(case.attempts) > 1 or case.basis in ("sampled", "exact"):
        figures = evidence(case)
    elif case.change in ("new", "edited"):
        figures = case.decision
    return Mention(case.id, figures, flowing(why_it_fails(case)))


def _of_cost(case: CaseResult) -> Mention:
    before = case.baseline.cost if case.baseline else None
    # The change rests on the samples that every case has, which may be fewer than this case's.
    after = case.cost if before is None or case.cost_delta is None else before + case.cost_delta
    return Mention(case.id, aside(f"{money(before)} -> {money(after)}", signed(case.cost_change)))


def _of_turns(case: CaseResult) -> Mention:
    line = case.baseline
    assert line
    figures = f"{number(line.turns)} -> {number(line.turns + (case.turns_delta or 0))}"
    if case.tools == line.tools:
        return Mention(case.id, figures)
    return Mention(case.id, figures, f"calls {case.tools or 'no tool'}; was {line.tools or 'no tool'}")


def _merge_alike(mentions: list[Mention], kind: str) -> list[Mention]:
    """One mention for all the cases that failed in the same words."""
    alike: dict[object, list[Mention]] = {}
    for mention in mentions:
        is_failure = mention.reason and kind != "turns"
        key = (mention.figures, mention.reason) if is_failure else mention.case_id
        alike.setdefault(key, []).append(mention)
    return [
        first._replace(alike=tuple(other.case_id for other in others)) for first, *others in alike.values()
    ]
