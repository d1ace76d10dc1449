"""What every format says of a suite. The text is raw here, and each renderer escapes it in its own way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..cassettes.causes import Cause
from ..evals.results import Comparison, Figures, RunResult, Shift, SuiteResult
from ..text import chance, count, money
from .verdict import worst_first

NOTHING = "-"
"""Stands where there is no figure to give, as opposed to one that is unknown."""


def measured(run: RunResult, room: int) -> list[SuiteResult]:
    """The suites that have figures. If there is no room for all, those that passed come last."""
    return [
        suite
        for suite in (run.suites if len(run.suites) <= room else worst_first(run))
        if suite.figures.total
    ]


def percent(share: float | None) -> str:
    """Never rounded to 0% or 100% from a share that is neither."""
    if share is None:
        return NOTHING
    is_all_or_none = round(share, 9) in (0, 1)
    for digits in range(4):
        text = f"{share:.{digits}%}"
        if is_all_or_none or float(text[:-1]) not in (0, 100):
            return text
    return f"{share:.4%}"


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def signed(change: float | None) -> str:
    """A relative change, or no text when there is none to see."""
    if change is None or abs(change) < 0.0005:
        return ""
    return f"{change:+,.{0 if abs(change) >= 0.0995 else 1}%}"


def movement(shift: Shift | None) -> str:
    if shift and shift.before == 0 and shift.after:
        return "up from 0"
    return signed(shift.change) if shift else ""


def aside(text: str, note: str) -> str:
    return f"{text} ({note})" if note else text


def flowing(text: str) -> str:
    """A message of several lines, as one."""
    return " ".join(filter(None, map(str.strip, text.split("\n"))))


def same_reason(others: Sequence[str]) -> str:
    return f"the same in {count(len(others), 'more case')}:"


def interval(figures: Figures) -> str:
    return "{:.0f}-{:.0f}%".format(*(100 * end for end in figures.interval)) if figures.interval else ""


def scores(suite: SuiteResult) -> dict[str, str]:
    """One row of the table that sets suites and models side by side, by heading."""
    figures, comparison = suite.figures, suite.comparison
    turns = aside(number(figures.turns), movement(comparison.turns if comparison else None))
    cost = aside(
        money(figures.cost), movement(comparison.cost if comparison and figures.cost is not None else None)
    )
    return {
        "passed": f"{figures.passes:,}/{(figures.passed + figures.failed) * figures.rounds:,}",
        "rate (95% CI)": aside(percent(figures.pass_rate), interval(figures)),
        "turns": turns if figures.total else NOTHING,
        "cost": cost if figures.total else NOTHING,
        "cost/pass": money(figures.cost_per_pass) if figures.pass_rate else NOTHING,
    }


def remarks(suite: SuiteResult, *, with_rates: bool = True) -> Iterator[str]:
    """What the table leaves out about one suite on one model. These are our own words alone.

    A format that shows the change in the pass rate in its own way turns `with_rates` off.
    """
    figures, comparison = suite.figures, suite.comparison
    if comparison:
        yield from _rate_test(comparison, with_rates)
        yield from _against_baseline(suite, comparison)
    if figures.rounds > 1 and figures.total:
        k = figures.rounds
        yield (
            f"{k} samples of each case: pass@{k} {percent(figures.pass_at_k[-1])} (any passes), "
            f"pass^{k} {percent(figures.pass_all_k[-1])} (all pass). Turns and cost are means."
        )


def new_providers(suite: SuiteResult) -> str:
    """A sentence that holds the servers' own words, or no text when the same ones answered."""
    comparison = suite.comparison
    if not comparison or not comparison.answered_by:
        return ""
    now, before = (", ".join(names[:5]) for names in (comparison.answered_by, comparison.was_answered_by))
    return f"The model or provider that answered has changed: {now}. In the baseline it was {before}."


def _rate_test(comparison: Comparison, with_rates: bool) -> Iterator[str]:
    rate = comparison.pass_rate
    if rate.change or comparison.broken:
        p = chance(comparison.p_value)
        rates = f"{percent(rate.before)} -> {percent(rate.after)}" if with_rates else "compared"
        yield (
            f"Pass rate {rates} over "
            f"{count(comparison.common, 'case')} in common "
            f"({'within chance' if rate.is_noise else f'test for a drop: {p}'})."
        )


def _against_baseline(suite: SuiteResult, comparison: Comparison) -> Iterator[str]:
    amounts = {"turns": comparison.turns, "cost": comparison.cost}
    if noisy := [name for name, amount in amounts.items() if amount.is_noise and movement(amount)]:
        yield f"The change in {' and '.join(noisy)} is within chance."
    if comparison.new and any(map(movement, amounts.values())):
        yield "The changes in turns and cost leave out new and edited cases."
    if any(case.basis == "exact" and case.change != "same" for case in suite.cases if case.change):
        yield "With the recording that the baseline saw, a changed verdict comes from your code or checks."
    if suite.decision == "passed":
        yield from _reach(suite, comparison)


def _reach(suite: SuiteResult, comparison: Comparison) -> Iterator[str]:
    """How much a green verdict rules out."""
    if comparison.sampled:
        noticed = []
        if comparison.noticeable_drop and not suite.is_partial and suite.gate.alpha is not None:
            noticed.append(
                f"a fall of about {max(round(100 * comparison.noticeable_drop), 1)} points in the pass rate"
            )
        if comparison.solid_cases and suite.gate.max_broken == 0:
            noticed.append(f"a break in any of {count(comparison.solid_cases, 'solid case')}")
        if noticed:
            yield f"These samples would have noticed {', or '.join(noticed)}."
        else:
            yield "These samples are too few to notice a drop."


def stale_title(cause: Cause) -> str:
    return count(len(cause.affected), "stale case")
