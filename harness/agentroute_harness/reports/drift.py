"""What every format says of the baseline against a git revision."""

from __future__ import annotations

from collections.abc import Iterator

from ..evals.results import Against, Drift
from ..text import count
from .changes import Group, Mention, evidence
from .wording import movement, percent


def summary(drift: Drift) -> str:
    """In our own words alone: how one suite's baseline differs."""
    if drift.reasons and "pass rate" in drift.reasons[0]:
        return "; ".join(drift.reasons)
    rate = drift.pass_rate
    figures = [f"pass rate {percent(rate.before)} -> {percent(rate.after)}"] if rate.change else []
    if drift.reasons:
        return "; ".join([*drift.reasons, *figures])
    amounts = {"cost": movement(drift.cost), "turns": movement(drift.turns)}
    figures += [f"{name} {change}" for name, change in amounts.items() if change]
    return f"no worse in {count(drift.common, 'case')}" + (f" ({', '.join(figures)})" if figures else "")


def worst_first(against: Against) -> list[Drift]:
    return sorted(against.suites, key=lambda drift: not drift.reasons)


def broken(drift: Drift) -> list[Mention]:
    """Each case that was accepted as broken, with its evidence and the check that this is of, if any."""
    return [
        Mention(case.id, evidence(case.check.before, case.check.after), case.check.name)
        for case in drift.broken
    ]


def groups(drift: Drift, most: int) -> Iterator[Group]:
    """The cases that got worse, with at most `most` of each kind."""
    kinds = {
        "broken": broken(drift),
        "new": [Mention(case_id, "failed") for case_id in drift.new_failures],
        "missing": [Mention(case_id) for case_id in drift.removed],
    }
    for kind, mentions in kinds.items():
        if mentions:
            yield Group(kind, mentions[:most], [mention.case_id for mention in mentions[most:]])
