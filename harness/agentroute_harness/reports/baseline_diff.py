"""What every format says of the baseline against a git revision."""

from __future__ import annotations

from collections.abc import Iterator

from ..evals.results import Against, BaselineDiff
from ..text import count
from .cases import before_and_now
from .changes import Group, Mention
from .wording import movement, percent


def summary(diff: BaselineDiff) -> str:
    """In our own words alone: how one suite's baseline differs."""
    if diff.reasons and "pass rate" in diff.reasons[0]:
        return "; ".join(diff.reasons)
    rate = diff.pass_rate
    figures = [f"pass rate {percent(rate.before)} -> {percent(rate.after)}"] if rate.change else []
    if diff.reasons:
        return "; ".join([*diff.reasons, *figures])
    amounts = {"cost": movement(diff.cost), "turns": movement(diff.turns)}
    figures += [f"{name} {change}" for name, change in amounts.items() if change]
    return f"no worse in {count(diff.common, 'case')}" + (f" ({', '.join(figures)})" if figures else "")


def worst_first(against: Against) -> list[BaselineDiff]:
    return sorted(against.suites, key=lambda diff: not diff.reasons)


def broken(diff: BaselineDiff) -> list[Mention]:
    """Each case that was accepted as broken, with its evidence and the check that this is of, if any."""
    return [
        Mention(case.id, before_and_now(case.check.before, case.check.after), case.check.name)
        for case in diff.broken
    ]


def groups(diff: BaselineDiff, most: int) -> Iterator[Group]:
    """The cases that got worse, with at most `most` of each kind."""
    kinds = {
        "broken": broken(diff),
        "new": [Mention(case_id, "failed") for case_id in diff.new_failures],
        "missing": [Mention(case_id) for case_id in diff.removed],
    }
    for kind, mentions in kinds.items():
        if mentions:
            yield Group(kind, mentions[:most], [mention.case_id for mention in mentions[most:]])
