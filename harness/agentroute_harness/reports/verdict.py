"""What every format says of a run as a whole: its verdict, its money, and what to do next.

The text is raw here, and each renderer escapes it in its own way.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..evals.figures import run_totals
from ..evals.results import WORST_FIRST, Finding, RunResult, SuiteResult
from ..text import count, forecast, money, money_spent
from . import choice
from .judges import costs_apart

_VERDICTS = {"passed": "PASSED", "failed": "FAILED", "undecided": "NO VERDICT"}
_MOST_UNPRICED = 6
_UNFINISHED = {"stale", "outage", "capped", "ungraded", "unpriced", "unseen", "critical"}


class Advice(NamedTuple):
    """One thing to do next. The command and the note may hold the user's own names."""

    advice: str
    command: str = ""
    note: str = ""


def verdict(run: RunResult) -> str:
    """The report's first word."""
    if run.accepted:
        return "ACCEPTED"
    if run.contest and run.decision == "passed" and not run.shard:
        return choice.first_word(run)
    if run.decision == "passed" and run.against and run.against.is_worse:
        return "ACCEPTED REGRESSION"
    return _VERDICTS[run.decision]


def headline(run: RunResult) -> str:
    """What the verdict means, in one clause."""
    if run.contest:
        return choice.headline(run, run.contest)
    totals = run_totals(run)
    if run.accepted:
        return (
            f"this run is the new baseline, in which {totals.passed:,} of {count(totals.cases, 'case')} pass"
        )
    if run.decision == "failed":
        return _why_red(run)
    if run.decision == "undecided":
        if not totals.undecided:
            return "the gate cannot tell yet whether the agent got worse"
        return f"the gate cannot tell yet for {totals.undecided:,} of {count(totals.cases, 'case')}"
    if run.against and run.against.is_worse:
        return "the run matches its baseline, but that baseline was made worse"
    if all(suite.baseline is None for suite in run.suites):
        return f"no failure in {count(totals.cases, 'case')}, and no baseline to compare with"
    known = f", with {count(totals.failed, 'failing case')} allowed" if totals.failed else ""
    return f"no regression in {count(totals.cases, 'case')}{known}"


def scope(run: RunResult) -> Iterator[str]:
    """What the verdict rests on, and what the run or its figures left out."""
    if run.contest:
        return
    rule = "gated case by case, and not on totals or missing cases"
    if run.shard:
        yield f"Shard {run.shard.index}/{run.shard.count}: {rule}."
    elif any(suite.is_partial for suite in run.suites):
        yield f"A partial run: {rule}."
    if any(suite.figures.undecided and suite.figures.total for suite in run.suites):
        yield "Rates, turns and costs leave out the cases without a verdict."
    comparisons = [suite.comparison for suite in run.suites if suite.comparison]
    is_exact = comparisons and all(0 < each.exact == each.common for each in comparisons)
    if is_exact and run.decision == "passed" and not run.accepted:
        yield "The recordings are those that the baseline saw, so the comparison is exact."
    if run.is_fresh:
        yield "These are fresh samples of the live model. No cassette or baseline was changed."


def worst_first(run: RunResult) -> list[SuiteResult]:
    return sorted(run.suites, key=lambda suite: WORST_FIRST.index(suite.decision))


def findings(run: RunResult) -> list[tuple[SuiteResult, Finding]]:
    """Accepting a run answers the complaint that there is no baseline, and the wish for more samples."""
    return [
        (suite, finding)
        for suite in worst_first(run)
        for finding in suite.findings
        if not (run.accepted and finding.rule in ("failing", "doubt"))
    ]


def accounts(run: RunResult) -> list[str]:
    """The money: the recorded cost, the part of judges and simulated users, and what the run paid."""
    totals = run_totals(run)
    has_more = any(len(case.attempts) > 1 for suite in run.suites for case in suite.cases)
    label = "Recorded cost of all samples" if has_more else "Recorded cost"
    parts = [f"{label}: {money(totals.cost)}."] if totals.passed or totals.failed else []
    parts += costs_apart(totals)
    label = "Spent when it ran" if run.is_saved else "Spent now"
    parts.append(f"{label}: {money_spent(run.total_spent())} on {count(run.spent_calls, 'call')}.")
    return parts


def _has_lost_a_reply(run: RunResult) -> bool:
    return any(each.has_lost_reply for suite in run.suites for case in suite.cases for each in case.attempts)


def next_steps(run: RunResult) -> Iterator[Advice]:
    rules = {finding.rule for _, finding in findings(run)}
    if not run.is_fresh:
        yield from _to_record(run, rules)
    # The spend cap's own message may say so already.
    is_said = any("paid for is kept" in finding.message for _, finding in findings(run))
    if rules & {"outage", "capped"} and run.spent_calls and not is_said:
        if _has_lost_a_reply(run):
            yield Advice(
                "Make room on the disk. The same command carries on, and pays again for what was lost."
            )
        else:
            yield Advice("What was paid for is kept, and the same command carries on from there.")
    if run.shard:
        merge = "agentroute report SHARD.json..."
        yield Advice("To decide on the whole run, merge every shard's JSON report:", merge)
    elif run.contest:
        if not run.contest.is_complete and not rules:
            yield Advice("To take those samples:", run.record_command)
    elif run.is_fresh:
        if run.decision == "failed":
            yield Advice("To record the model as it is now:", _command(run, "--rerecord"))
    elif not rules & {*_UNFINISHED, "doubt"}:
        yield from _to_accept(run, has_regressed=bool(rules))


def _why_red(run: RunResult) -> str:
    rules = {finding.rule for _, finding in findings(run) if finding.decision == "failed"}
    if "critical" in rules:
        return "the agent did what a Critical check forbids"
    if rules & {"broken", "pass_rate", "cost", "turns"}:
        return "worse than the baseline"
    if rules & {"failing", "new"}:
        return "cases that have no baseline yet are failing"
    return "cases of the baseline are gone"


def _to_record(run: RunResult, rules: Collection[str]) -> Iterator[Advice]:
    if run.stale:
        if any(cause.is_recordable for cause in run.stale):
            yield Advice("To record what is stale:", run.record_command, _price(run))
    elif "doubt" in rules:
        yield Advice("To take those samples:", run.record_command, _price(run))
    elif unplayed := run_totals(run).unplayed:
        yield Advice(f"{count(unplayed, 'recorded call')} went unplayed. To tidy up:", run.record_command)
    elif "ungraded" in rules and not run.spent_calls and _can_ask_again(run):
        yield Advice("To ask a judge or a simulated user again:", run.record_command)


def _can_ask_again(run: RunResult) -> bool:
    """Whether a judge or a simulated user gave no usable answer. No recording cures the other causes."""
    return any("gave no usable" in finding.message for _, finding in findings(run))


def _price(run: RunResult) -> str:
    """The forecast: the part that can be priced, and the cases that cannot."""
    if not run.forecast_calls:
        return ""
    words, unpriced = forecast(run.forecast_calls, run.forecast_cost), run.forecast_unpriced
    if run.contest and run.forecast_cost is not None:
        words += " at today's prices"
    if unpriced and run.forecast_cost is not None:
        names = ", ".join(unpriced[:_MOST_UNPRICED]) + (", …" if unpriced[_MOST_UNPRICED:] else "")
        words += f", plus {count(len(unpriced), 'case')} of unknown cost: {names}"
    return words


def _to_accept(run: RunResult, *, has_regressed: bool) -> Iterator[Advice]:
    comparisons = [suite.comparison for suite in run.suites if suite.comparison]
    thin = run.thin_cases if run.accepted else sum(comparison.thin for comparison in comparisons)
    if not run.accepted:
        if any(suite.baseline is None and suite.cases for suite in run.suites):
            yield Advice("To make this run the baseline:", _command(run, "--accept"))
        elif has_regressed:
            yield Advice("If that is intended:", _command(run, "--accept"))
        elif any(comparison.fixed or comparison.new for comparison in comparisons):
            yield Advice("To hold later runs to this result:", _command(run, "--accept"))
        elif any(comparison.sampled for comparison in comparisons):
            yield Advice("To add these samples to the baseline's evidence:", _command(run, "--accept"))
    if thin:
        cure = (
            "Once the gate passes, make it firmer:"
            if has_regressed and not run.accepted
            else "To make it firmer:"
        )
        advice = f"The baseline is thin: it has too few samples of {count(thin, 'case')}. {cure}"
        yield Advice(advice, _command(run, "--record --accept"))


def _command(run: RunResult, flags: str) -> str:
    """The run's own command, or each of a merged run's, with `flags` in place of --record."""
    return re.sub(r"--record(?=; |$)", flags, run.record_command)
