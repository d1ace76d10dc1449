"""Which ends of the project's own work go into a cassette, and knowing them again in a replay."""

from __future__ import annotations

import threading
from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from weakref import WeakKeyDictionary

from ..calls.work import Work
from ..transcript.model import WorkRecord
from .activity import current_task
from .order import Event, Ticks

_SPARE_SECONDS = 1.0
"""Work is waited for until it has taken twice as long as when it was recorded, and this much more."""


class WorkLog:
    """Notes when each piece of work began and ended, and which of it is a loop's.

    A timeline has one, and gives it its ticks. Each note is one operation on a list, a set or a dict.
    """

    def __init__(self) -> None:
        self._ended: list[tuple[WorkRecord, Ticks]] = []
        self._repeats: list[tuple[str, int]] = []
        self._done_by: WeakKeyDictionary[object, set[Hashable]] = WeakKeyDictionary()
        """By task or thread: the work with no call that it has seen to its end since its own last call."""

    def note_call(self) -> None:
        """Note that the calling task or thread begins a call."""
        if self._done_by:
            self._done_by.pop(_task_or_thread(), None)

    def note_begin(self, work: Work, tick: int) -> None:
        """Note that the calling task or thread starts `work`."""
        done, kind = self._done_by.setdefault(_task_or_thread(), set()), (work.place, work.detail)
        if work.is_repeat or kind in done:
            work.is_repeat = True
            self._repeats.append((work.place, tick))

        def note_done(is_event: bool) -> None:
            if is_event and not work.has_called:
                done.add(kind)

        work.when_over.append(note_done)

    def note_end(self, work: Work, ticks: Ticks) -> None:
        self._ended.append((WorkRecord(work.place, round(work.seconds, 3)), ticks))

    def worth_keeping(self, calls: Sequence[Ticks]) -> list[tuple[WorkRecord, Ticks]]:
        """Work that ended while one of `calls` was in flight, with all other work of its function.

        None of a function that a loop starts again in the middle of calls, as a heartbeat does, or a reader
        for each token. To wait for that would take as long as the calls did.
        """
        begins, ends = sorted(began for began, _ in calls), sorted(ended for _, ended in calls)

        def is_during_a_call(tick: int) -> bool:
            return bisect(begins, tick) > bisect(ends, tick)

        places = {record.place for record, (_, ended) in self._ended if is_during_a_call(ended)}
        places -= {place for place, began in self._repeats if is_during_a_call(began)}
        return [(record, ticks) for record, ticks in self._ended if record.place in places]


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


def _task_or_thread() -> object:
    return current_task() or threading.current_thread()
