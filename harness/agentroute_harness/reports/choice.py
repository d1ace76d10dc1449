"""What every format says of `agentroute compare`. The text is raw, and holds the user's own names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..evals.results import Contestant, ContestResult, RunResult
from ..text import count, money

_STANDINGS = {"better": "better", "worse": "worse", "within": "within the margin", "unknown": "not known yet"}
_MOST_NAMED = 12
_NOTHING = "-"

HEADINGS = ("candidate", "standing", "samples", "pass rate", "cost/pass", "saves", "latency")


def first_word(run: RunResult) -> str:
    return "SWITCH" if run.recommended else "KEEP"


def headline(run: RunResult, contest: ContestResult) -> str:
    """In our own words alone."""
    if run.shard:
        return "this shard's samples are ready to merge"
    if run.decision == "undecided":
        return "the comparison needs samples that it does not have"
    margin = f"{100 * contest.margin:g} points of today's pass rate"
    if run.recommended:
        return f"a cheaper candidate is within {margin}"
    return f"no candidate is known to be both cheaper and within {margin}"


def rows(contest: ContestResult) -> list[list[str]]:
    """The table of today and the candidates, under `HEADINGS`. Only the first cell is the user's."""
    if not contest.today or contest.today.pass_rate is None:
        return []
    today = ["(today)", "", *_figures(contest.today)]
    return [today, *([each.name, _STANDINGS[each.standing], *_figures(each)] for each in contest.candidates)]


def sentences(run: RunResult, contest: ContestResult, *, names_lost: bool = True) -> Iterator[str]:
    """The recommendation with its grounds, and what the table leaves out.

    A format that lists the other candidates' lost cases in its own way turns `names_lost` off.
    """
    today = contest.today
    for each in contest.candidates:
        if each.name == run.recommended and today:
            yield from _recommendation(each, today)
    for each in contest.candidates:
        if each.critical:
            yield f"{each.name} is ruled out: it failed a Critical check in {_names(each.critical)}."
        elif each.pass_rate is not None and each.saving is None:
            yield f"{each.name} cannot be recommended, as its cost or today's is unknown. Give it a price."
        elif names_lost and each.lost and each.name != run.recommended:
            yield f"{each.name} would lose {count(len(each.lost), 'case')}: {_names(each.lost)}."


def _recommendation(best: Contestant, today: Contestant) -> Iterator[str]:
    yield (
        f"Recommended: {best.name}. It saves {best.saving:.0%} ({money(today.cost_per_case)} -> "
        f"{money(best.cost_per_case)} a case), and is {min(best.confidence or 0, 0.99):.0%} sure to be "
        "within the margin on these cases."
    )
    loses = f"{count(len(best.lost), 'case')}: {_names(best.lost)}" if best.lost else "no case"
    gains = f" It would gain {len(best.gained):,}: {_names(best.gained)}." if best.gained else ""
    yield f"It would lose {loses}.{gains}"


def _figures(side: Contestant) -> list[str]:
    if side.pass_rate is None:
        return [_NOTHING] * 5
    rate = f"{side.pass_rate:.0%}"
    if side.difference is not None:
        rate += f" ({100 * side.difference:+.0f} ±{196 * (side.error or 0):.0f})"
    return [
        f"{side.cases:,} x {side.rounds}",
        rate,
        money(side.cost_per_pass) if side.pass_rate else _NOTHING,
        _NOTHING if side.saving is None else f"{side.saving:.0%}",
        f"{side.seconds:,.1f} s",
    ]


def _names(ids: Sequence[str]) -> str:
    return ", ".join(ids[:_MOST_NAMED]) + (", …" if ids[_MOST_NAMED:] else "")
