"""Which ends of the project's own work go into a cassette, and knowing them again in a replay."""

from __future__ import annotations

import time
from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from ..calls.work import Work
from ..transcript.model import WorkRecord
from .order import Event, Ticks

_TOGETHER = 0.05
"""Work that begins within these seconds of a call's beginning or end was started along with that."""


class WorkLog:
    """Notes when each piece of work began and ended.

    A timeline has one, and gives it its ticks. Each note is one operation on a list.
    """

    def __init__(self) -> None:
        self._begun: list[tuple[Work, int]] = []
        self._ended: list[tuple[str, Ticks]] = []
        self._call_times: list[float] = []

    def note_call_event(self) -> None:
        """Note that a call begins or ends now."""
        self._call_times.append(time.monotonic())

    def note_begin(self, work: Work, tick: int) -> None:
        self._begun.append((work, tick))

    def note_end(self, work: Work, ticks: Ticks) -> None:
        self._ended.append((work.place, ticks))

    def worth_keeping(self, calls: Sequence[Ticks]) -> list[tuple[WorkRecord, Ticks]]:
        """Work that ended while one of `calls` was in flight, with all other work of its function.

        None of a function that is also started in the middle of calls, as by a heartbeat or for each token.
        To wait for that would take as long as the calls did.
        """
        begins, ends = sorted(began for began, _ in calls), sorted(ended for _, ended in calls)

        def is_during_a_call(tick: int) -> bool:
            return bisect(begins, tick) > bisect(ends, tick)

        places = {place for place, (_, ended) in self._ended if is_during_a_call(ended)}
        for work, began in self._begun:
            if work.place in places and is_during_a_call(began) and not self._began_with_a_call(work):
                places.remove(work.place)
        return [(WorkRecord(place), ticks) for place, ticks in self._ended if place in places]

    def _began_with_a_call(self, work: Work) -> bool:
        times = self._call_times
        return bisect(times, work.began_at - _TOGETHER) < bisect(times, work.began_at + _TOGETHER)


class ExpectedWork:
    """Pairs a cassette's stored ends of work with those that come now, in turn for each function.

    `ExpectedEvents` has one, and guards it with its own lock.
    """

    def __init__(self) -> None:
        self._places: dict[Event, str] = {}
        self._to_come: defaultdict[str, dict[int, deque[Event]]] = defaultdict(dict)
        """By function and batch, the stored ends that have not come again."""
        self._pending: defaultdict[str, set[Work]] = defaultdict(set)

    def expect(self, stored: Iterable[WorkRecord]) -> None:
        self._places = {(each.order.batch, each.order.ended): each.place for each in stored if each.order}
        self._to_come.clear()
        for event, place in sorted(self._places.items()):
            self._to_come[place].setdefault(event[0], deque()).append(event)

    def note_begin(self, work: Work) -> None:
        self._pending[work.place].add(work)

    def note_end(self, work: Work, *, is_event: bool) -> list[Event]:
        """The events that have happened now that `work` is over: the next such one of each batch."""
        self._pending[work.place].discard(work)
        return [ends.popleft() for ends in self._to_come[work.place].values() if ends and is_event]

    def is_under_way(self, event: Event) -> bool:
        """Whether `event` is the end of work, and some of its function is going on by itself."""
        return event in self._places and any(
            not work.open_calls for work in self._pending[self._places[event]]
        )

    def is_absent(self, event: Event) -> bool:
        return event in self._places and not self.is_under_way(event)

    def pass_over(self, event: Event) -> list[Event]:
        """If `event` is the end of work, expect no more of its function. Gives the events that go."""
        batches = self._to_come.pop(self._places[event], {}) if event in self._places else {}
        return [end for ends in batches.values() for end in ends]
