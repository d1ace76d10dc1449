"""Which ends of the project's own work go into a cassette, and knowing them again in a replay."""

from __future__ import annotations

import math
from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from time import monotonic_ns
from typing import NamedTuple

from ..calls.jobs import Job, current_job, parallel_branch
from ..calls.starters import current_asker
from ..calls.work import (
    Work,
    asker_of,
    cancellation_place,
    current_work,
    family_of,
    is_cancellation,
    is_of_a_lock,
    is_of_a_queue,
    is_permit,
    latest_work,
    lineage,
    name_of,
    note_effect,
)
from ..transcript.model import WorkRecord
from .order import Event, Ticks
from .permits import Asker, Request, permits_worth_keeping

_MOST_KINDS = 8
"""A loop is known by starting one of its latest kinds of work again."""
_SHORTEST_RIVAL = 0.005
"""In seconds. Quicker work is over before a replayed call can be."""
_SHORTEST_POLL = 20_000_000
"""In nanoseconds. A permit that is asked for again sooner may be that of straight code."""
_MOST_IN_A_ROW = 10
"""Straight code asks for no more permits than this in one function with no call between."""
_FREE_SECONDS = 0.05
"""A lock that came sooner than this was not held over a call."""
_SPARE_SECONDS = 1.0
"""Work is waited for until it has taken twice as long as when it was recorded, and this much more."""


class _Start(NamedTuple):
    tick: int
    previous: Work | None
    """The same task's or thread's work of the same kind, if that was over by then."""


class _Overlap:
    """Counts how many of some stretches of time go on at a given tick or time."""

    def __init__(self, stretches: Sequence[Ticks]) -> None:
        self._begins = sorted(began for began, _ in stretches)
        self._ends = sorted(ended for _, ended in stretches)

    def at(self, tick: int) -> int:
        return bisect(self._begins, tick) - bisect(self._ends, tick)

    def any_end(self, after: int, before: int) -> bool:
        return bisect(self._ends, after) < bisect(self._ends, before)


class WorkLog:
    """Notes when each piece of work began and ended, and what led to it.

    A timeline has one, and gives it its ticks. Each note is one operation on a dict.
    """

    def __init__(self) -> None:
        self._starts: dict[Work, _Start] = {}
        self._ends: dict[Work, tuple[WorkRecord, Ticks]] = {}
        self._numbers: defaultdict[tuple[str, str], Iterator[int]] = defaultdict(lambda: count(1))
        self._lead_ups: dict[Work | Job, tuple[int, int]] = {}
        """For work or a library's job that made a call: when it and its first call began, in nanoseconds."""
        self._first_waits: dict[Work | None, int] = {}
        """The tick of each asker's first call, or of its first look at a queue."""

    def note_call(self, tick: int) -> None:
        """Note that the calling task or thread begins a call."""
        for caller in (current_work() or current_job(), parallel_branch.get()):
            if caller in self._starts or isinstance(caller, Job):
                self._lead_ups.setdefault(caller, (caller.began_at, monotonic_ns()))
        asker = current_asker()
        self._first_waits.setdefault(asker, tick)
        for each in lineage(asker):
            each.permits_since_a_call.clear()
        note_effect()

    def note_begin(self, work: Work, tick: int) -> None:
        """Note that the calling task or thread starts `work`."""
        outer = work.outer
        # Once the outer work has made a call, the order of the replies fixes that of what it starts.
        if outer and outer in self._starts and outer not in self._lead_ups and outer.serial != "1":
            work.branch = f"{outer.serial}."
        work.number = next(self._numbers[work.place, work.branch])
        if is_of_a_queue(work.place):
            self._first_waits.setdefault(outer, tick)
        latest, kind = latest_work.get(), (work.place, work.detail)
        previous = latest.get(kind)
        if previous and outer and is_of_a_lock(work.place) and outer.last_blocked > previous.ended_at:
            previous = None
        self._starts[work] = _Start(tick, previous if previous in self._ends else None)
        latest_work.set(dict([*latest.items(), (kind, work)][-_MOST_KINDS:]))

    def note_end(self, work: Work, ticks: Ticks) -> None:
        self._ends[work] = WorkRecord(work.place, round(work.seconds, 3)), ticks

    def began(self, work: Work) -> int:
        return self._starts[work].tick

    def worth_keeping(self, calls: Sequence[Ticks]) -> list[tuple[WorkRecord, Ticks]]:
        """Work that ended while one of `calls` was in flight or on its way, with all other of its function.

        None of a function that a loop starts again in the middle of a call with no call of its own, as a
        heartbeat does. To wait for that would take as long as the calls did.
        """
        in_flight = _Overlap(calls)
        repeats: set[Work] = set()
        for work, (tick, previous) in list(self._starts.items()):
            if work.outer in repeats or (previous and not previous.has_effect and in_flight.at(tick)):
                repeats.add(work)
        ended = list(self._ends.items())
        places = {record.place for _, (record, (_, tick)) in ended if in_flight.at(tick)}
        places |= {work.place for work in self._ended_during_a_lead_up()}
        places = {place for place in places if not is_permit(place)}
        # A cancellation matters if its job may have had to wait for a call to end.
        for _, (record, ticks) in ended:
            if is_cancellation(record.place) and in_flight.any_end(*ticks):
                places.add(record.place)
        families = set(map(family_of, places)) - {family_of(work.place) for work in repeats}
        permits = set(permits_worth_keeping(list(self._requests(in_flight, repeats))))
        return [end for work, end in ended if work in permits or family_of(work.place) in families]

    def busy_times(self) -> Iterator[tuple[int, int]]:
        """When each piece of work began and ended that took its time by itself, and that no loop repeats."""
        starts = self._starts.copy()
        repeated = {work.place for work, start in starts.items() if start.previous}
        callers = [caller for caller in self._lead_ups.copy() if isinstance(caller, Work)]
        with_calls = {work for caller in callers for work in lineage(caller)}
        for work in self._ends.copy():
            if work.is_busy and work.place not in repeated and work not in with_calls:
                yield work.began_at, work.ended_at

    def _requests(self, in_flight: _Overlap, repeats: set[Work]) -> Iterator[Request]:
        """Each asking for a permit. `repeats` has the work that a loop started again during a call."""
        in_a_row: dict[Work | None, int] = {}
        for permit, (tick, previous) in list(self._starts.items()):
            if not (is_permit(permit.place) and permit.outer):
                continue
            is_poll = permit.outer in repeats
            if previous and permit in repeats:
                in_a_row[permit] = in_a_row.get(previous, 1) + 1
                pause = permit.began_at - previous.ended_at
                is_poll = is_poll or pause > _SHORTEST_POLL or in_a_row[permit] > _MOST_IN_A_ROW
            end = self._ends.get(permit)
            has_waited = end is not None and in_flight.any_end(*end[1])
            yield Request(permit, self._asker(permit.outer), tick, end is not None, has_waited, is_poll)

    def _asker(self, work: Work) -> Asker:
        start, end = self._starts.get(work), self._ends.get(work)
        return Asker(
            start.tick if start else 0, self._first_waits.get(work, math.inf), end[1][1] if end else math.inf
        )

    def _ended_during_a_lead_up(self) -> Iterator[Work]:
        """Work that beat another's first call, whose client was slow to start and may not be again."""
        lead_ups = self._lead_ups.copy()
        all_lead_ups = _Overlap(list(lead_ups.values()))
        for work, (record, _) in list(self._ends.items()):
            if work not in lead_ups and record.seconds >= _SHORTEST_RIVAL:
                # The work that started it has most likely waited for it.
                own = _Overlap([lead_ups[outer] for outer in lineage(work) if outer in lead_ups])
                if all_lead_ups.at(work.ended_at) > own.at(work.ended_at):
                    yield work


class ExpectedWork:
    """Pairs a cassette's stored ends of work with those that come now, in turn for each function.

    `ExpectedEvents` has one, and guards it with its own lock.
    """

    def __init__(self) -> None:
        self.held: dict[Event, Work | None] = {}
        """Who waits for the turn of each event."""
        self._askers: dict[str, Work] = {}
        """The work that has begun, by the name in which it would ask for a permit."""
        self._stored: dict[Event, WorkRecord] = {}
        self._to_come: defaultdict[str, dict[int, deque[Event]]] = defaultdict(dict)
        """By function and batch, the stored ends that have not come again."""
        self._families: Counter[str] = Counter()
        """How many of those each family of places has."""
        self._pending: defaultdict[str, set[Work]] = defaultdict(set)
        self._cancellations: dict[str, WorkRecord] = {}
        """By place. They hold for their jobs even after a reply has stopped waiting for them."""

    def expect(self, stored: Iterable[WorkRecord]) -> None:
        self._stored = {(each.order.batch, each.order.ended): each for each in stored if each.order}
        self._cancellations = {
            each.place: each for each in self._stored.values() if is_cancellation(each.place)
        }
        self._to_come.clear()
        self._families = Counter(family_of(each.place) for each in self._stored.values())
        for event in sorted(self._stored):
            self._to_come[self._stored[event].place].setdefault(event[0], deque()).append(event)

    def note_begin(self, work: Work) -> None:
        self._pending[work.place].add(work)
        self._askers[name_of(work)] = work

    def note_end(self, work: Work, *, is_event: bool) -> list[Event]:
        """The events that have happened now that `work` is over: the next such one of each batch."""
        self._pending[work.place].discard(work)
        events = [ends.popleft() for ends in self._to_come[work.place].values() if ends and is_event]
        self._families[family_of(work.place)] -= len(events)
        return events

    def is_under_way(self, event: Event) -> bool:
        """Whether `event` is the end of work, and some of its function is going on by itself."""
        if (stored := self._stored.get(event)) is None:
            return False
        return any(not (work.open_calls or _is_overdue(work, stored)) for work in self._pending[stored.place])

    def expects_cancellation(self, job: Work, *, is_in_time: bool) -> bool:
        stored = self._cancellations.get(cancellation_place(job, is_in_time=is_in_time))
        return stored is not None and not _is_overdue(job, stored)

    def end_of(self, permit: Work) -> Event | None:
        """The end that `permit` is to have. None too if tests that share a file both had one."""
        # Tools that run side by side ask in the name of one task or thread.
        ahead = sum(other.number < permit.number for other in self._pending[permit.place])
        ends = [ends[ahead] for ends in self._to_come.get(permit.place, {}).values() if len(ends) > ahead]
        return ends[0] if len(ends) == 1 else None

    def has_family_to_come(self, place: str) -> bool:
        return self._families[family_of(place)] > 0

    def is_absent(self, event: Event) -> bool:
        """Whether `event` is the end of work that nothing is on the way to."""
        stored = self._stored.get(event)
        if stored is None or self.is_under_way(event):
            return False
        if is_of_a_lock(stored.place):  # A thread may now do without it, as with a client that is made once.
            asker = self._askers.get(asker_of(stored.place))
            return asker is not None and (not asker.is_pending or asker in self.held.values())
        return not is_permit(stored.place)  # Whoever is to ask for a permit may be on the way.

    def pass_over(self, event: Event) -> list[Event]:
        """If `event` is the end of work, expect no more of its family. Gives the events that go."""
        return self.pass_over_family(self._stored[event].place) if event in self._stored else []

    def holds_a_free_lock(self, awaited: Event) -> bool:
        """Whether a thread that did not have to wait for its lock now does, and for no work but a call."""
        held = [self._stored[event] for event in self.held if event in self._stored]
        is_free = any(is_of_a_lock(each.place) and each.seconds < _FREE_SECONDS for each in held)
        return is_free and awaited not in self._stored

    def pass_over_pending_permits(self) -> list[Event]:
        """Expect no more of the permits like those that wait for their turn. Gives the events that go."""
        return [dropped for event in self.held for dropped in self.pass_over(event)]

    def pass_over_family(self, member: str) -> list[Event]:
        family = family_of(member)
        del self._families[family]
        places = [place for place in self._to_come if family_of(place) == family]
        return [end for place in places for ends in self._to_come.pop(place).values() for end in ends]


def _is_overdue(work: Work, stored: WorkRecord) -> bool:
    return work.seconds >= 2 * stored.seconds + _SPARE_SECONDS
