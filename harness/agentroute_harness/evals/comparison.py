"""A run against its baseline, case by case and in total."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from ..cassettes.causes import total_cost
from .results import BaselineCase, CaseResult, Comparison, Shift
from .statistics import paired_p_value

_MOST_MOVERS = 5


def compare(cases: list[CaseResult], baseline: dict[str, BaselineCase], *, is_partial: bool) -> Comparison:
    """Also marks each case with how it changed."""
    pairs = [(case, old) for case in cases if (old := _pair(case, baseline.get(case.id)))]
    drops = [
        Fraction(old.passes, old.repeats) - Fraction(case.passes, len(case.attempts)) for case, old in pairs
    ]
    rate = Shift(None, None, None)
    if pairs:
        before = sum(Fraction(old.passes, old.repeats) for _, old in pairs) / len(pairs)
        change = -sum(drops) / len(pairs)
        rate = Shift(float(before), float(before + change), float(change))
    turns = shift((old.turns for _, old in pairs), (case.turns for case, _ in pairs))
    cost = shift((old.cost for _, old in pairs), (case.cost for case, _ in pairs))
    present = {case.id for case in cases}
    return Comparison(
        common=len(pairs),
        pass_rate=rate,
        turns=turns,
        cost=cost,
        p_value=paired_p_value(drops),
        broken=[case.id for case in cases if case.change == "broken"],
        fixed=[case.id for case in cases if case.change == "fixed"],
        new=[case.id for case in cases if case.change in ("new", "edited")],
        missing=[] if is_partial else [case_id for case_id in baseline if case_id not in present],
        cost_movers=_movers({case.id: case.cost_delta for case, _ in pairs}),
        turn_movers=_movers({case.id: case.turns_delta for case, _ in pairs}),
    )


def _pair(case: CaseResult, old: BaselineCase | None) -> BaselineCase | None:
    """The baseline's entry, if the case can be measured against it."""
    case.baseline = old if old and old.fingerprint == case.fingerprint else None
    if case.decision == "undecided":
        return None
    if old is None or case.baseline is None:
        case.change = "edited" if old else "new"
        return None
    passed = case.decision == "passed"
    case.change = "same" if passed == old.passed else "fixed" if passed else "broken"
    case.turns_delta = round(case.turns - old.turns, 6)
    case.cost_delta = None if case.cost is None or old.cost is None else round(case.cost - old.cost, 12)
    return old


def shift(olds: Iterable[float | None], news: Iterable[float | None]) -> Shift:
    before, after = total_cost(olds), total_cost(news)
    if before is None or after is None:
        return Shift(before, after, None)
    return Shift(before, after, round(after / before - 1, 9) if before else None if after else 0.0)


def _movers(deltas: dict[str, float | None]) -> list[str]:
    moved = {case_id: delta for case_id, delta in deltas.items() if delta}
    direction = 1 if sum(moved.values()) >= 0 else -1
    ranked = sorted(moved, key=lambda case_id: -direction * moved[case_id])
    return [case_id for case_id in ranked[:_MOST_MOVERS] if direction * moved[case_id] > 0]
