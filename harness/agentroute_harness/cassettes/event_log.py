"""Numbering the events of one cassette session, and writing their order into the file."""

from __future__ import annotations

import itertools

from ..transcript.model import DeadlineRecord, Transcript, WorkRecord
from .expiries import ExpiryLog
from .order import Arrivals, Part, Ticks, is_call, write_order
from .pace import PaceLog
from .spans import Span
from .work import WorkLog


class EventLog:
    """What has happened in a session, live or replayed, and in which order.

    A timeline has one, and calls it from any thread. Each change is one operation, so there is no lock.
    """

    def __init__(self) -> None:
        self.expiries = ExpiryLog()
        self.work = WorkLog()
        self.pace = PaceLog()
        self._numbers = itertools.count(1)
        self._latest_event = 0
        self._ticks: dict[int, Ticks] = {}
        """When each part that was used began and ended, by its `id`."""
        self._arrivals: dict[int, Arrivals] = {}
        """Likewise, when the pieces of each stream arrived."""
        self._parts: list[Part] = []
        """Keeps those parts alive, so that no other object gets the same `id`."""

    def number(self) -> int:
        """The next number, for the beginning of a deadline or of work. No reply is held for those."""
        return next(self._numbers)

    def number_event(self) -> int:
        self._latest_event = number = next(self._numbers)
        return number

    def begin_call(self, *, is_answered: bool) -> int:
        self.expiries.note_call()
        began = self.number_event()
        self.work.note_call(began)
        if is_answered:
            self.pace.note_call(began)
        return began

    def note_arrival(self, span: Span, count: int) -> int:
        """Note that a call's stream has got as far as `count`, and give that event's number."""
        if next(reversed(span.arrivals.values()), None) == self._latest_event:  # Nothing came in between.
            span.arrivals.popitem()
        span.arrivals[count] = number = self.number_event()
        return number

    def end_call(self, span: Span, kept: Part) -> int:
        ended = self.number_event()
        self._keep(kept, (span.began, ended))
        self._arrivals[id(kept)] = span.arrivals
        self.expiries.note_end(ended)
        if is_call(kept):
            self.pace.note_reply(ended, span.work)
        return ended

    def worth_keeping(self) -> tuple[list[DeadlineRecord], list[WorkRecord]]:
        """The records to save of the deadlines that ran out, and of the work that ended beside a call."""
        calls = [self._ticks[id(part)] for part in self._parts if is_call(part)]
        deadlines, work = self.expiries.worth_keeping(calls), self.work.worth_keeping(calls)
        kept: list[tuple[Part, Ticks]] = [*deadlines, *work]
        for record, ticks in kept:
            self._keep(record, ticks)
        return [record for record, _ in deadlines], [record for record, _ in work]

    def write_into(self, transcript: Transcript, *, is_shared: bool, is_threaded: bool) -> None:
        leads = self.pace.leads(self.work.busy_times())
        write_order(
            transcript, self._ticks, self._arrivals, leads, is_shared=is_shared, is_threaded=is_threaded
        )

    def _keep(self, part: Part, ticks: Ticks) -> None:
        self._parts.append(part)
        self._ticks[id(part)] = ticks
