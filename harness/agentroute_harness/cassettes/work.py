"""Which ends of the project's own work go into a cassette, and knowing them again in a replay."""

from __future__ import annotations

from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ..calls.work import (
    Work,
    cancellation_place,
    current_work,
    family_of,
    is_cancellation,
    is_permit,
    latest_work,
    lineage,
    note_effect,
)
from ..transcript.model import WorkRecord
from .order import Event, Ticks

_MOST_KINDS = 8
"""A loop is known by starting one of its latest kinds of work again."""
_SHORTEST_RIVAL = 0.005
"""In seconds. Quicker work is over before a replayed call can be."""
_SPARE_SECONDS = 1.0
"""Work is waited for until it has taken twice as long as when it was recorded, and this much more."""


class _Start(NamedTuple):
    tick: int
    previous: Work | None
    """The same task's or thread's work of the same kind, if that was over by then."""


class _Overlap:
    """Counts how many of some stretches of time go on at a given tick."""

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
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._lead_ups: dict[Work, Ticks] = {}
        """For work that made a call, the time from its own beginning to that of its first call."""

    def note_call(self, tick: int) -> None:
        """Note that the calling task or thread begins a call."""
        caller = current_work()
        if caller in self._starts:
            self._lead_ups.setdefault(caller, (self._starts[caller].tick, tick))
        for work in lineage(caller):
            work.permits_since_a_call.clear()
        note_effect()

    def note_begin(self, work: Work, tick: int) -> None:
        """Note that the calling task or thread starts `work`."""
        work.number = next(self._numbers[work.place])
        latest, kind = latest_work.get(), (work.place, work.detail)
        previous = latest.get(kind)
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
        ended = list(self._ends.values())
        places = {record.place for record, (_, tick) in ended if in_flight.at(tick)}
        places |= {work.place for work in self._ended_during_a_lead_up()}
        places = {place for place in places if not is_permit(place)}
        # A permit matters if its asker had to wait for a call to end, and a cancellation if its job may have.
        for record, ticks in ended:
            if (is_permit(record.place) or is_cancellation(record.place)) and in_flight.any_end(*ticks):
                places.add(record.place)
        families = set(map(family_of, places)) - {family_of(work.place) for work in repeats}
        return [(record, ticks) for record, ticks in ended if family_of(record.place) in families]

    def busy_times(self) -> Iterator[tuple[int, int]]:
        """When each piece of work began and ended that took its time by itself, and that no loop repeats."""
        starts = self._starts.copy()
        repeated = {work.place for work, start in starts.items() if start.previous}
        with_calls = {work for caller in self._lead_ups.copy() for work in lineage(caller)}
        for work, (record, _) in self._ends.copy().items():
            if work.is_busy and work.place not in repeated and work not in with_calls:
                yield work.began_at, work.began_at + int(record.seconds * 1e9)

    def _ended_during_a_lead_up(self) -> Iterator[Work]:
        """Work that beat another's first call, whose client was slow to start and may not be again."""
        lead_ups = self._lead_ups.copy()
        all_lead_ups = _Overlap(list(lead_ups.values()))
        for work, (record, (_, tick)) in list(self._ends.items()):
            if work not in lead_ups and record.seconds >= _SHORTEST_RIVAL:
                # The work that started it has most likely waited for it.
                own = _Overlap([lead_ups[outer] for outer in lineage(work) if outer in lead_ups])
                if all_lead_ups.at(tick) > own.at(tick):
                    yield work


class ExpectedWork:
    """Pairs a cassette's stored ends of work with those that come now, in turn for each function.

    `ExpectedEvents` has one, and guards it with its own lock.
    """

    def __init__(self) -> None:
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
        """A permit never is, since whoever is to ask for it may be on the way."""
        stored = self._stored.get(event)
        return stored is not None and not is_permit(stored.place) and not self.is_under_way(event)

    def pass_over(self, event: Event) -> list[Event]:
        """If `event` is the end of work, expect no more of its family. Gives the events that go."""
        if event not in self._stored:
            return []
        family = family_of(self._stored[event].place)
        del self._families[family]
        places = [place for place in self._to_come if family_of(place) == family]
        return [end for place in places for ends in self._to_come.pop(place).values() for end in ends]


def _is_overdue(work: Work, stored: WorkRecord) -> bool:
    return work.seconds >= 2 * stored.seconds + _SPARE_SECONDS
