"""Choosing which permits go into a cassette. A replay gives those in their recorded order."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..calls.work import Work, family_of, is_of_a_lock, is_of_a_queue

_MOST_EARLY = 10
"""A thread that takes a lock more often than this before its first call is in a loop of its own."""


class Asker(NamedTuple):
    """The ticks of a task, a thread or a tool that asks for permits."""

    began: float
    first_wait: float
    """That of its first call, or of its first look at a queue."""
    ended: float

    @property
    def is_older(self) -> bool:
        """Whether it began before the cassette did, and so may be another in a replay."""
        return self.began == 0


class Request(NamedTuple):
    """One asking for a permit, as the log has it once the code is done."""

    permit: Work
    asker: Asker
    tick: int
    is_granted: bool
    has_waited_for_a_call: bool
    is_poll: bool
    """Whether a loop made it that goes round more often when calls take longer."""


def permits_worth_keeping(requests: Sequence[Request]) -> Iterator[Work]:
    """The permits whose order the replies alone would not bring about again. `requests` are in order.

    A replay pairs an asker's permits with the stored ones in turn, so these are all or the first of them.
    """
    shared = _shared_sources(requests)
    families: defaultdict[str, list[Request]] = defaultdict(list)
    for request in requests:
        families[family_of(request.permit.place)].append(request)
    for family, members in families.items():
        is_shared = any(each.permit.detail in shared for each in members)
        is_shared = is_shared and not any(each.asker.is_older for each in members)
        has_waited = any(each.has_waited_for_a_call for each in members)
        by_asker: defaultdict[str, list[Request]] = defaultdict(list)
        for request in members:
            by_asker[request.permit.place].append(request)
        steady = [own for own in by_asker.values() if _is_steady(own)]
        if is_of_a_lock(family):
            # A thread that has no stored permit just takes the lock, so each is judged by itself.
            matters = has_waited or is_shared
            if not has_waited:
                steady = list(map(_before_any_call, steady))
        else:
            matters = is_shared and not _has_left_early(members) if is_of_a_queue(family) else has_waited
            matters = matters and len(steady) == len(by_asker)
        if matters:
            yield from (request.permit for own in steady for request in own if request.is_granted)


def _is_steady(requests: list[Request]) -> bool:
    """Whether an asker will ask for the same in a replay: it has not polled, or got one at a second try."""
    grants = [each.is_granted for each in requests]
    has_polled = any(each.is_poll for each in requests if each.is_granted)
    return not has_polled and grants == sorted(grants, reverse=True)


def _has_left_early(requests: list[Request]) -> bool:
    """Whether one gave up before another got an item. A replay lets it ask only after all have got theirs."""
    last = max((each.permit.ended_at for each in requests if each.is_granted), default=0)
    return any(0 < each.permit.ended_at < last for each in requests if not each.is_granted)


def _before_any_call(requests: list[Request]) -> list[Request]:
    """Those of an asker that no reply or item of its own has put in order."""
    early = [each for each in requests if each.tick < each.asker.first_wait]
    return early if len(early) <= _MOST_EARLY else []


def _shared_sources(requests: Iterable[Request]) -> set[Hashable]:
    """The locks and queues that were used by two askers which ran side by side."""
    askers: defaultdict[Hashable, set[Asker]] = defaultdict(set)
    for request in requests:
        askers[request.permit.detail].add(request.asker)
    shared = set()
    for source, users in askers.items():
        latest_end = -math.inf
        for asker in sorted(users):
            if asker.began < latest_end:
                shared.add(source)
            latest_end = max(latest_end, asker.ended)
    return shared
