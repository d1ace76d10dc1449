"""What every format says of a run. The text is raw here, and each renderer escapes it in its own way."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..cassettes.causes import Cause
from ..evals.figures import run_totals
from ..evals.results import Figures, Finding, RunResult, Shift, SuiteResult
from ..text import count, forecast, money

NOTHING = "-"
"""Stands where there is no figure to give, as opposed to one that is unknown."""

_VERDICTS = {"passed": "PASSED", "failed": "FAILED", "undecided": "NO VERDICT"}


class Step(NamedTuple):
    advice: str
    command: str = ""
    note: str = ""


def verdict(run: RunResult) -> str:
    return "ACCEPTED" if run.accepted else _VERDICTS[run.decision]


def headline(run: RunResult) -> str:
    totals = run_totals(run)
    text = f"{totals.passed:,} of {count(totals.cases, 'case')} passed"
    if totals.undecided:
        text += f", {totals.undecided:,} without a verdict"
    if run.accepted:
        return f"{text}, and this run is the new baseline"
    if run.decision == "passed" and totals.failed:
        return f"{text}, which the baseline and the gate allow"
    return text


def scope(run: RunResult) -> Iterator[str]:
    """What the run, or its figures, left out."""
    rule = "gated case by case, and not on totals or missing cases"
    if run.shard:
        yield f"Shard {run.shard.index}/{run.shard.count}: {rule}."
    elif any(suite.is_partial for suite in run.suites):
        yield f"A partial run: {rule}."
    if any(suite.figures.undecided and suite.figures.total for suite in run.suites):
        yield "Rates, turns and costs leave out the cases without a verdict."


def worst_first(run: RunResult) -> list[SuiteResult]:
    return sorted(run.suites, key=lambda suite: ("failed", "undecided", "passed").index(suite.decision))


def findings(run: RunResult) -> list[tuple[SuiteResult, Finding]]:
    """Accepting a run answers the complaint that there is no baseline."""
    return [
        (suite, finding)
        for suite in worst_first(run)
        for finding in suite.findings
        if not (run.accepted and finding.rule == "failing")
    ]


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
    texts = (f"{share:.{digits}%}" for digits in range(4))
    share = round(share, 9)
    return next(
        (text for text in texts if share in (0, 1) or float(text[:-1]) not in (0, 100)), f"{share:.4%}"
    )


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def signed(change: float | None) -> str:
    """A relative change, or no text when there is none to see."""
    if change is None or abs(change) < 0.0005:
        return ""
    return f"{change:+,.{0 if abs(change) >= 0.0995 else 1}%}"


def points(change: float | None) -> str:
    """A difference between two rates."""
    return f"{100 * change:+.3g} points" if change else ""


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
    cost = aside(money(figures.cost), movement(comparison.cost if comparison else None))
    return {
        "passed": f"{figures.passed:,}/{figures.cases:,}",
        "rate (95% CI)": aside(percent(figures.pass_rate), interval(figures)),
        "turns": turns if figures.total else NOTHING,
        "cost": cost if figures.total else NOTHING,
        "cost/pass": money(figures.cost_per_pass) if figures.pass_rate else NOTHING,
    }


def remarks(suite: SuiteResult) -> Iterator[str]:
    """What the table leaves out about one suite on one model."""
    figures, comparison = suite.figures, suite.comparison
    if comparison and (comparison.pass_rate.change or comparison.broken):
        rate = comparison.pass_rate
        p = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.2g}"
        yield (
            f"Pass rate {percent(rate.before)} -> {percent(rate.after)} over "
            f"{count(comparison.common, 'case')} in common "
            f"(paired test for a drop: {p})."
        )
    if comparison and comparison.new and (movement(comparison.turns) or movement(comparison.cost)):
        yield "The changes in turns and cost leave out new and edited cases."
    if suite.repeats > 1 and figures.total:
        k = suite.repeats
        yield (
            f"{k} repeats: pass@{k} {percent(figures.pass_at_k[-1])} (any passes), "
            f"pass^{k} {percent(figures.pass_all_k[-1])} (all pass)."
        )
        yield "The pass rate, turns and cost are means over the repeats."


def stale_title(cause: Cause) -> str:
    return count(len(cause.affected), "stale case")


def accounts(run: RunResult) -> list[str]:
    """The money, with what was paid now and the judge's part kept apart from the recorded cost."""
    totals = run_totals(run)
    label = "Recorded cost" + (" of all repeats" if any(suite.repeats > 1 for suite in run.suites) else "")
    parts = [f"{label}: {money(totals.cost)}."] if totals.passed or totals.failed else []
    if totals.judge_cost != 0:
        parts.append(f"Judge, on top of that: {money(totals.judge_cost)}.")
    parts.append(f"Spent now: {money(run.spent_cost)} on {count(run.spent_calls, 'call')}.")
    return parts


def next_steps(run: RunResult) -> Iterator[Step]:
    rules = {finding.rule for suite in run.suites for finding in suite.findings}
    if run.stale:
        estimate = forecast(run.forecast_calls, run.forecast_cost) if run.forecast_calls else ""
        yield Step("To record what is stale:", run.record_command, estimate)
    elif unplayed := run_totals(run).unplayed:
        yield Step(f"{count(unplayed, 'recorded call')} went unplayed. To tidy up:", run.record_command)
    # The spend cap's own message may say so already.
    is_said = any("paid for is kept" in finding.message for _, finding in findings(run))
    if rules & {"outage", "capped"} and run.spent_calls and not is_said:
        yield Step("What was paid for is kept, and the same command carries on from there.")
    if run.shard:
        yield Step(
            "To gate the whole run, merge every shard's JSON report:", "agentroute report SHARD.json..."
        )
    elif not run.accepted and not rules & {"stale", "outage", "capped", "unpriced"}:
        accept = re.sub(r"--record(?=; |$)", "--accept", run.record_command)
        if any(suite.baseline is None and suite.cases for suite in run.suites):
            yield Step("To make this run the baseline:", accept)
        elif rules:
            yield Step("If that is intended:", accept)
        elif any(
            suite.comparison and (suite.comparison.fixed or suite.comparison.new) for suite in run.suites
        ):
            yield Step("To hold later runs to this result:", accept)
