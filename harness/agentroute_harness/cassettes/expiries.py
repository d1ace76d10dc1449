"""Choosing which of the deadlines that ran out go into a cassette."""

from __future__ import annotations

import time
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..calls.deadlines import Deadline, Series, latest_series
from ..calls.work import Work
from ..transcript.model import DeadlineRecord
from .order import Ticks

_MOST_IN_A_ROW = 3
"""A wait that runs out more often than this with no call between is polling, and not, say, an idle flush."""


class _Expiry(NamedTuple):
    deadline: Deadline
    ticks: Ticks
    at: float


class ExpiryLog:
    """Notes when each deadline of the project's own code began and ran out, and when each call ended.

    A timeline has one, and gives it its ticks. Each note is one operation on a list, set or dict.
    """

    def __init__(self) -> None:
        self._opened = time.monotonic()
        self._waiting: set[Series] = set()
        """The series whose latest deadline has not run out."""
        self._busy: set[Series] = set()
        """The series that were met and then set again, or whose task or thread went on to make a call."""
        self._owners: defaultdict[str, set[Work | None]] = defaultdict(set)
        """Who has set deadlines in each function."""
        self._expiries: list[_Expiry] = []
        self._end_times: dict[int, float] = {}

    def note_deadline(self, deadline: Deadline) -> None:
        if not deadline.is_in_library:
            if deadline.series in self._waiting:
                self._busy.add(deadline.series)
            self._waiting.add(deadline.series)
            self._owners[deadline.place].add(deadline.owner)

    def note_call(self) -> None:
        """Note that the calling task or thread begins a call."""
        if series := latest_series.get():
            self._busy.add(series)

    def note_expiry(self, deadline: Deadline, ticks: Ticks) -> None:
        if not deadline.is_in_library:
            self._waiting.discard(deadline.series)
            self._expiries.append(_Expiry(deadline, ticks, time.monotonic()))

    def note_end(self, tick: int) -> None:
        self._end_times[tick] = time.monotonic()

    def worth_keeping(self, calls: Sequence[Ticks]) -> list[tuple[DeadlineRecord, Ticks]]:
        """The records of the deadlines in which the latency of `calls` had a part, with their ticks."""
        begins, ends = sorted(began for began, _ in calls), sorted(ended for _, ended in calls)
        # A replay tells the deadlines of one place apart by their order, so it gets all of them or none.
        places = self._places_that_matter(begins, ends)
        kept, replies_so_far = [], 0
        for deadline, (began, ended), at in self._expiries:
            if deadline.place in places:
                first, replies_so_far = max(bisect(ends, began), replies_so_far), bisect(ends, ended)
                time_left = {end: round(at - self._end_times[end], 3) for end in ends[first:replies_so_far]}
                seconds, after = round(deadline.seconds, 3), round(at - self._opened, 3)
                place = deadline.place_and_owner if len(self._owners[deadline.place]) > 1 else deadline.place
                kept.append((DeadlineRecord(place, seconds, after, time_left), (began, ended)))
        return kept

    def _places_that_matter(self, begins: list[int], ends: list[int]) -> set[str]:
        waits: defaultdict[Series, list[Ticks]] = defaultdict(list)
        for deadline, ticks, _ in self._expiries:
            waits[deadline.series].append(ticks)
        places = set()
        for (place, subject), spans in waits.items():
            progress = [(bisect(begins, ended), bisect(ends, ended)) for _, ended in spans]
            is_busy = (place, subject) in self._busy
            has_polled = max(Counter(progress).values()) > _MOST_IN_A_ROW
            is_heartbeat = len(spans) > 1 and not is_busy
            if has_polled or is_heartbeat:
                # How often it ran out makes no difference, unless it gave up while a call was in flight.
                begun, answered = progress[-1]
                matters = begun > answered and (place, subject) not in self._waiting
            else:
                matters = any(bisect(begins, ended) > bisect(ends, began) for began, ended in spans)
            if matters:
                places.add(place)
        return places
