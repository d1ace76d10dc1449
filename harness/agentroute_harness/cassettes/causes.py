"""Many misses, told as the few edits that caused them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from .errors import ErrorCassetteMiss

_CHANGE = re.compile(r"\[-.*?-\]|\{\+.*?\+\}")
_MOST_CAUSES = 5


@dataclass(slots=True)
class Cause:
    what: str
    diff: str
    cure: str
    affected: list[str]
    """The tests or cases that it makes stale."""
    calls: int
    cost: float | None
    """With `calls`, the forecast for recording them again. None when unknown."""
    is_recordable: bool = True
    """Whether recording cures it. If not, `what` says what does."""

    @classmethod
    def of(cls, miss: ErrorCassetteMiss, name: str) -> Cause:
        difference = miss.difference
        cost = miss.cost if miss.calls else None
        return cls(difference.what, difference.diff, difference.cure, [name], miss.calls, cost)


def group_causes(causes: Iterable[Cause]) -> list[Cause]:
    """Merge those of one edit, the widest first. If that leaves too many, merge those of one kind."""
    groups = _merge(causes, lambda cause: (cause.what, *_CHANGE.findall(cause.diff)))
    if len(groups) > _MOST_CAUSES:
        groups = _merge(groups, lambda cause: (cause.what,))
    return sorted(groups, key=lambda cause: -len(cause.affected))


def total_cost(costs: Iterable[float | None]) -> float | None:
    """A sum that is unknown when any part of it is."""
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return round(total, 12)


def _merge(causes: Iterable[Cause], key: Callable[[Cause], tuple[str, ...]]) -> list[Cause]:
    alike: defaultdict[tuple[str, ...], list[Cause]] = defaultdict(list)
    for cause in causes:
        alike[key(cause)].append(cause)
    return [
        replace(
            group[0],
            affected=list(dict.fromkeys(name for cause in group for name in cause.affected)),
            calls=sum(cause.calls for cause in group),
            cost=total_cost(cause.cost for cause in group),
        )
        for group in alike.values()
    ]
