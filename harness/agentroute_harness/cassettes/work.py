"""Which ends of the project's own work go into a cassette, and knowing them again in a replay."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import MappingProxyType
from typing import NamedTuple

from ..calls.work import Work, current_work
from ..transcript.model import WorkRecord
from .order import Event, Ticks

_MOST_KINDS = 8
"""A loop is known by starting one of its latest kinds of work again."""
_SHORTEST_RIVAL = 0.005
"""In seconds. Quicker work is over before a replayed call can be."""
_SPARE_SECONDS = 1.0
"""Work is waited for until it has taken twice as long as when it was recorded, and this much more."""

_latest: ContextVar[Mapping[Hashable, Work]] = ContextVar("latest_work", default=MappingProxyType({}))
"""The latest work of each kind that this task or thread has started, or the one that started it."""


class _Start(NamedTuple):
    tick: int
    outer: Work | None
    """The work that started it."""
    previous: Work | None
    """The same task's or thread's work of the same kind, if that was over by then."""


class _Overlap:
    """Counts how many of some stretches of time go on at a given tick."""

    def __init__(self, stretches: Sequence[Ticks]) -> None:
        self._begins = sorted(began for began, _ in stretches)
        self._ends = sorted(ended for _, ended in stretches)

    def at(self, tick: int) -> int:
        return bisect(self._begins, tick) - bisect(self._ends, tick)


class WorkLog:
    """Notes when each piece of work began and ended, and what led to it.

    A timeline has one, and gives it its ticks. Each note is one operation on a dict.
    """

    def __init__(self) -> None:
        self._starts: dict[Work, _Start] = {}
        self._ends: dict[Work, tuple[WorkRecord, Ticks]] = {}
        self._lead_ups: dict[Work, Ticks] = {}
        """For work that made a call, the time from its own beginning to that of its first call."""

    def note_call(self, tick: int) -> None:
        """Note that the calling task or thread begins a call."""
        caller = current_work()
        if caller in self._starts:
            self._lead_ups.setdefault(caller, (self._starts[caller].tick, tick))
        for work in filter(None, (caller, *_latest.get().values())):
            work.led_to_a_call = True

    def note_begin(self, work: Work, tick: int) -> None:
        """Note that the calling task or thread starts `work`."""
        latest, kind = _latest.get(), (work.place, work.detail)
        previous = latest.get(kind)
        self._starts[work] = _Start(tick, current_work(), previous if previous in self._ends else None)
        _latest.set(dict([*latest.items(), (kind, work)][-_MOST_KINDS:]))

    def note_end(self, work: Work, ticks: Ticks) -> None:
        self._ends[work] = WorkRecord(work.place, round(work.seconds, 3)), ticks

    def worth_keeping(self, calls: Sequence[Ticks]) -> list[tuple[WorkRecord, Ticks]]:
        """Work that ended while one of `calls` was in flight or on its way, with all other of its function.

        None of a function that a loop starts again in the middle of a call with no call of its own, as a
        heartbeat does. To wait for that would take as long as the calls did.
        """
        in_flight = _Overlap(calls)
        repeats: set[Work] = set()
        for work, (tick, outer, previous) in list(self._starts.items()):
            if outer in repeats or (previous and not previous.led_to_a_call and in_flight.at(tick)):
                repeats.add(work)
        ended = list(self._ends.values())
        places = {record.place for record, (_, tick) in ended if in_flight.at(tick)}
        places |= {work.place for work in self._ended_during_a_lead_up()}
        places -= {work.place for work in repeats}
        return [(record, ticks) for record, ticks in ended if record.place in places]

    def _ended_during_a_lead_up(self) -> Iterator[Work]:
        """Work that beat another's first call, whose client was slow to start and may not be again."""
        lead_ups = self._lead_ups.copy()
        all_lead_ups = _Overlap(list(lead_ups.values()))
        for work, (record, (_, tick)) in list(self._ends.items()):
            if work not in lead_ups and record.seconds >= _SHORTEST_RIVAL:
                # The work that started it has most likely waited for it.
                own = _Overlap([lead_ups[outer] for outer in self._outer_work(work) if outer in lead_ups])
                if all_lead_ups.at(tick) > own.at(tick):
                    yield work

    def _outer_work(self, work: Work) -> Iterator[Work]:
        while work in self._starts and (outer := self._starts[work].outer):
            yield outer
            work = outer


class ExpectedWork:
    """Pairs a cassette's stored ends of work with those that come now, in turn for each function.

    `ExpectedEvents` has one, and guards it with its own lock.
    """

    def __init__(self) -> None:
        self._stored: dict[Event, WorkRecord] = {}
        self._to_come: defaultdict[str, dict[int, deque[Event]]] = defaultdict(dict)
        """By function and batch, the stored ends that have not come again."""
        self._pending: defaultdict[str, set[Work]] = defaultdict(set)

    def expect(self, stored: Iterable[WorkRecord]) -> None:
        self._stored = {(each.order.batch, each.order.ended): each for each in stored if each.order}
        self._to_come.clear()
        for event in sorted(self._stored):
            self._to_come[self._stored[event].place].setdefault(event[0], deque()).append(event)

    def note_begin(self, work: Work) -> None:
        self._pending[work.place].add(work)

    def note_end(self, work: Work, *, is_event: bool) -> list[Event]:
        """The events that have happened now that `work` is over: the next such one of each batch."""
        self._pending[work.place].discard(work)
        return [ends.popleft() for ends in self._to_come[work.place].values() if ends and is_event]

    def is_under_way(self, event: Event) -> bool:
        """Whether `event` is the end of work, and some of its function is going on by itself."""
        if (stored := self._stored.get(event)) is None:
            return False
        longest = 2 * stored.seconds + _SPARE_SECONDS
        return any(not work.open_calls and work.seconds < longest for work in self._pending[stored.place])

    def is_absent(self, event: Event) -> bool:
        return event in self._stored and not self.is_under_way(event)

    def pass_over(self, event: Event) -> list[Event]:
        """If `event` is the end of work, expect no more of its function. Gives the events that go."""
        batches = self._to_come.pop(self._stored[event].place, {}) if event in self._stored else {}
        return [end for ends in batches.values() for end in ends]
