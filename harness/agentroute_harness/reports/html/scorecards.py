"""What a scorecard says of a change against the baseline. Only a change beyond noise gets a colour."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from ...evals.results import Shift, SuiteResult
from ...text import count, money
from ..wording import movement, number, percent

Tone = Literal["good", "bad", "plain"]
Amount = Literal["turns", "cost"]


class CardChange(NamedTuple):
    """The words under a scorecard's figure, such as "+22%" and "from $0.01", and their colour."""

    size: str
    tone: Tone
    note: str


def passed(suite: SuiteResult) -> str:
    """The counts from which the pass rate is worked out."""
    figures = suite.figures
    cases = figures.passed + figures.failed
    if figures.rounds == 1:
        return f"{figures.passes:,} of {count(cases, 'case')} passed"
    return f"{figures.passes:,} of {cases * figures.rounds:,} samples passed"


def rate_change(suite: SuiteResult) -> CardChange | None:
    comparison = suite.comparison
    if not comparison or comparison.pass_rate.change is None:
        return None
    points = 100 * comparison.pass_rate.change
    tone: Tone = "plain"
    if points < 0 and (comparison.broken or any(each.rule == "pass_rate" for each in suite.findings)):
        tone = "bad"
    elif points > 0 and comparison.fixed:
        tone = "good"
    if not points:
        size = ""
    elif abs(points) < 1:
        size = f"{'up' if points > 0 else 'down'} under 1 point"
    else:
        size = f"{points:+.0f} point{'' if round(abs(points)) == 1 else 's'}"
    return _change(suite, size, tone, comparison.pass_rate, suite.figures.pass_rate, percent)


def amount_change(suite: SuiteResult, amount: Amount) -> CardChange | None:
    shift = _shift(suite, amount)
    if shift is None or shift.before is None or shift.after is None:
        return None
    now, label = (suite.figures.turns, number) if amount == "turns" else (suite.figures.cost, money)
    return _change(suite, movement(shift), amount_tone(suite, amount), shift, now, label)


def amount_tone(suite: SuiteResult, amount: Amount) -> Tone:
    """The colour of a change in the whole suite's turns or cost."""
    shift, comparison = _shift(suite, amount), suite.comparison
    if not comparison or not shift or shift.is_noise or shift.before is None or shift.after is None:
        return "plain"
    # With no samples to tell the noise from, only what the gate would not tolerate counts as a change.
    tolerance = suite.gate.max_turns_increase if amount == "turns" else suite.gate.max_cost_increase
    least = 0 if comparison.sampled else (tolerance or 0) * shift.before
    if shift.after - shift.before > least:
        return "bad"
    # Cases that break often stop early, which saves nothing.
    return "good" if shift.before - shift.after > least and not comparison.broken else "plain"


def _shift(suite: SuiteResult, amount: Amount) -> Shift | None:
    comparison = suite.comparison
    if not comparison or not comparison.common:
        return None
    return comparison.turns if amount == "turns" else comparison.cost


def _change(
    suite: SuiteResult, size: str, tone: Tone, shift: Shift, now: float | None, label: Callable[[float], str]
) -> CardChange:
    """The baseline's figure is given only where the change leads from it to the very figure on the card."""
    assert suite.comparison
    notes = []
    if suite.comparison.new:
        notes.append(f"in the {count(suite.comparison.common, 'case')} in common")
    elif size and shift.before is not None and shift.after is not None and now is not None:
        leads_here = label(shift.after) == label(now) != label(shift.before)
        notes.append(f"from {label(shift.before)}" if leads_here else "against the baseline")
    if size and shift.is_noise:
        notes.append("within chance")
    return CardChange(size or "No change", tone if size else "plain", ", ".join(notes))
