"""A run against its baseline, case by case and in total."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from ...cassettes.causes import total_cost
from ..baseline.entry import BaselineCase, is_majority
from ..results import CaseResult, Change, CheckChange, Comparison, Shift, SuiteResult
from ..statistics import CaseVerdict, SuiteVerdict, TotalVerdict, paired_p_value
from .list_prices import cost_at_prices_of
from .weighing import checks_of, providers_of

_MOST_MOVERS = 5
_LEAST_MOVE = 0.05
"""A case whose cost or turns changed by a smaller share is not worth naming."""

_Pairs = Sequence[tuple[CaseResult, BaselineCase]]


def compare(suite: SuiteResult, verdict: SuiteVerdict | None) -> Comparison:
    """Also marks each case with how it changed. `verdict` is that of the cases with new recordings."""
    cases, lines = suite.cases, suite.baseline or {}
    drops: list[Fraction] = []
    pairs = []
    for case in cases:
        if case.decision == "undecided":
            continue
        if case.baseline is None:
            case.change = "edited" if case.id in lines else "new"
            continue
        pairs.append((case, case.baseline))
        if verdict and case.id in verdict.cases:
            _mark_sampled(case, case.baseline, verdict.cases[case.id], verdict.rounds)
        else:
            drops.append(_mark_exact(case, case.baseline, suite.repeats))
    present = {case.id for case in cases}
    exact_p_value = paired_p_value(drops)
    comparison = Comparison(
        common=len(pairs),
        pass_rate=_rate_shift(pairs),
        turns=_amount_shift([(line.turns, case.turns_delta) for case, line in pairs]),
        cost=_amount_shift([(line.cost, case.cost_delta) for case, line in pairs]),
        p_value=min(exact_p_value, verdict.pass_rate.p_value) if verdict else exact_p_value,
        broken=_ids(cases, "broken"),
        fixed=_ids(cases, "fixed"),
        new=_ids(cases, "new", "edited"),
        missing=[] if suite.is_partial else [case_id for case_id in lines if case_id not in present],
        cost_movers=_movers((case.id, line.cost, case.cost_delta) for case, line in pairs),
        turn_movers=_movers((case.id, line.turns, case.turns_delta) for case, line in pairs),
        noise=_ids(cases, "noise"),
        exact_p_value=exact_p_value,
        sampled=sum(case.basis == "sampled" for case, _ in pairs),
        exact=sum(case.basis == "exact" for case, _ in pairs),
        thin=sum(suite.is_thin(line) for _, line in pairs),
    )
    if verdict:
        _add_statistics(comparison, verdict, [case for case, _ in pairs if case.id not in verdict.cases])
    comparison.answered_by, comparison.was_answered_by = _new_providers(pairs, lines.values())
    return comparison


def shift(before: float | None, after: float | None) -> Shift:
    """A change in cost or turns."""
    if before is None or after is None:
        return Shift(before, after, None)
    if not before:
        return Shift(before, after, None if after else 0.0)
    return Shift(before, after, round(after / before - 1, 9))


def _mark_sampled(case: CaseResult, line: BaselineCase, verdict: CaseVerdict, rounds: int) -> None:
    # A flaky case that did what it usually does is not worth a reviewer's look.
    is_as_usual = all(attempt.passed == line.passed for attempt in case.attempts)
    case.change = "same" if verdict.change == "noise" and is_as_usual else verdict.change
    case.rate_delta = verdict.rate - line.rate
    case.changed_checks = [
        CheckChange(name, (each.before.passes, each.before.samples), (each.after.passes, each.after.samples))
        for name, each in verdict.checks.items()
        if each.change == verdict.change and each.change in ("broken", "fixed")
    ]
    _mark_amounts(case, line, rounds)


def _mark_exact(case: CaseResult, line: BaselineCase, repeats: int) -> Fraction:
    """Compare a case with how the baseline graded the same recordings. Returns its drop in pass rate."""
    first, seen = case.attempts[:repeats], line.recordings[:repeats]
    now = (sum(attempt.passed for attempt in first), repeats)
    before = (sum(each.passed for each in seen), len(seen)) if seen else (line.passes, line.repeats)
    graded = [checks_of(attempt, line.checks) for attempt in first]
    checks = [
        CheckChange(
            name,
            (sum(name not in each.failed_checks for each in seen), len(seen)),
            (sum(passed[name] for passed in graded), repeats),
        )
        for name in line.checks
        if all(name in passed for passed in graded)
    ]
    changes = {_flip(before, now), *(_flip(check.before, check.after) for check in checks)}
    case.change = "broken" if "broken" in changes else _flip(before, now)
    if case.change != "same":
        case.changed_checks = [each for each in checks if _flip(each.before, each.after) == case.change]
    drop = Fraction(*before) - Fraction(*now)
    case.rate_delta = now[0] / now[1] - line.rate if drop else 0.0
    if case.basis == "exact":  # One sample differs from the baseline's mean, though nothing has changed.
        case.turns_delta, case.cost_delta = 0.0, None if line.cost is None else 0.0
    else:
        _mark_amounts(case, line, repeats)
    return drop


def _mark_amounts(case: CaseResult, line: BaselineCase, samples: int) -> None:
    attempts = case.attempts[:samples]
    turns = sum(attempt.usage.model_calls for attempt in attempts) / len(attempts)
    cost = total_cost(cost_at_prices_of(line, attempt) for attempt in attempts)
    case.turns_delta = round(turns - line.turns, 6)
    if cost is not None and line.cost is not None:
        case.cost_delta = round(cost / len(attempts) - line.cost, 12)


def _flip(before: tuple[int, int], after: tuple[int, int]) -> Change:
    if is_majority(*before) == is_majority(*after):
        return "same"
    return "fixed" if is_majority(*after) else "broken"


def _rate_shift(pairs: _Pairs) -> Shift:
    if not pairs:
        return Shift(None, None, None)
    before = sum(line.rate for _, line in pairs) / len(pairs)
    change = round(sum(case.rate_delta or 0 for case, _ in pairs) / len(pairs), 12)
    return Shift(round(before, 12), round(before + change, 12), change)


def _amount_shift(amounts: list[tuple[float | None, float | None]]) -> Shift:
    """From each case's amount in the baseline and its change. One of unknown cost is left out."""
    known = [(before, delta) for before, delta in amounts if before is not None and delta is not None]
    if amounts and not known:
        return shift(total_cost(before for before, _ in amounts), None)
    before = sum(before for before, _ in known)
    return shift(round(before, 12), round(before + sum(delta for _, delta in known), 12))


def _add_statistics(comparison: Comparison, verdict: SuiteVerdict, exact: Sequence[CaseResult]) -> None:
    comparison.noticeable_drop, comparison.solid_cases = verdict.noticeable_drop, verdict.solid_cases
    has_confirmed_change = verdict.pass_rate.failed or comparison.broken or comparison.fixed
    comparison.pass_rate.is_noise = not has_confirmed_change
    comparison.turns = _weighed(comparison.turns, verdict.turns, [case.turns_delta for case in exact])
    comparison.cost = _weighed(comparison.cost, verdict.cost, [case.cost_delta for case in exact])


def _weighed(amount: Shift, weighed: TotalVerdict | None, exact_deltas: Sequence[float | None]) -> Shift:
    """`amount` with the rise that the statistics found, which may rest on more samples of some cases."""
    if weighed is None or amount.before is None or amount.after is None:
        return amount
    rise = weighed.after - weighed.before + sum(delta or 0 for delta in exact_deltas)
    amount = shift(amount.before, round(amount.before + rise, 12))
    amount.is_noise = weighed.is_noise
    return amount


def _new_providers(pairs: _Pairs, lines: Iterable[BaselineCase]) -> tuple[list[str], list[str]]:
    """Who answered now and never did in the baseline, and who answered there."""
    before = {name for line in lines for name in line.answered_by}
    sampled = (case for case, line in pairs if case.basis == "sampled" and line.answered_by)
    new = {name for case in sampled for name in providers_of(case.attempts)} - before
    return (sorted(new), sorted(before)) if new else ([], [])


def _ids(cases: Iterable[CaseResult], *changes: Change) -> list[str]:
    return [case.id for case in cases if case.change in changes]


def _movers(changes: Iterable[tuple[str, float | None, float | None]]) -> list[str]:
    """From each case's id, its amount in the baseline, and its change."""
    moved = {
        case_id: delta
        for case_id, before, delta in changes
        if delta and abs(delta) >= _LEAST_MOVE * (before or 0)
    }
    direction = 1 if sum(moved.values()) >= 0 else -1
    ranked = sorted(moved, key=lambda case_id: -direction * moved[case_id])
    return [case_id for case_id in ranked[:_MOST_MOVERS] if direction * moved[case_id] > 0]
