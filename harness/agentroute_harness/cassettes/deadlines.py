"""Having deadlines end in a replay as they did in the recording, though calls now take no time.

For one that ran out, a reply that came after it is held until it has run out again. A reply that came before
it is held until only as much time is left as was left then. And no deadline runs out before its turn merely
because a reply is being held: it is extended.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable

from ..calls.deadlines import Deadline, Series
from ..calls.work import family_of
from ..transcript.model import DeadlineRecord, Order
from .order import Event

_MARGIN = 0.05
"""The time that a held reply leaves before any deadline, so that it is not made late."""
_TIME_TO_ACT = 0.1
"""For how long after a held reply is let go a deadline is still extended."""


class ExpectedDeadlines:
    """Pairs a cassette's stored deadlines with those that the code sets now.

    A timeline has one, and guards it with its own lock.
    """

    def __init__(self) -> None:
        self._live: list[Deadline] = []
        self._latest: dict[str, Deadline] = {}
        """By `place_and_owner`. The sweep of `_live` drops those that are over."""
        self._next_sweep = 64
        self._to_come: dict[Event, DeadlineRecord] = {}
        """The stored deadlines that have not run out again, by their ends."""
        self._time_left: dict[Event, tuple[Event, float]] = {}
        """For each reply that came under a stored deadline: that deadline's end, and its time left."""
        self._held_until = -math.inf
        self._polling: set[Series] = set()
        """The series that have run out unexpectedly. They are not extended again."""

    def expect(self, stored: Iterable[DeadlineRecord]) -> None:
        for record in stored:
            if order := record.order:
                self._to_come[order.batch, order.ended] = record
                for reply, seconds in record.time_left.items():
                    self._time_left[order.batch, reply] = (order.batch, order.ended), seconds

    def add(self, deadline: Deadline) -> None:
        self._live.append(deadline)
        self._latest[deadline.place_and_owner] = deadline
        if len(self._live) > self._next_sweep:
            self._live = self._pending()
            self._latest = {each.place_and_owner: each for each in self._live}
            self._next_sweep = 64 + 2 * len(self._live)

    def note_hold(self, seconds: float = 0.0) -> None:
        """Note that a reply is being held, and will be for `seconds` more."""
        self._held_until = max(self._held_until, time.monotonic() + seconds)

    def is_early(self, deadline: Deadline, next_events: Iterable[Event], saved_seconds: float) -> bool:
        """Whether a deadline is due only because it began sooner than when recorded, and a reply is held."""
        if deadline.is_in_library or deadline.series in self._polling:
            return False
        if any(
            event in self._to_come and self._stands_for(deadline, self._to_come[event])
            for event in next_events
        ):
            return False
        return time.monotonic() < min(self._held_until + _TIME_TO_ACT, deadline.due + saved_seconds)

    def note_expiry(self, deadline: Deadline) -> list[Event]:
        """The events that have happened now that `deadline` has run out: the next such one of each batch."""
        next_of_batch: dict[int, int] = {}
        for (batch, ended), record in self._to_come.items():
            if self._stands_for(deadline, record):
                next_of_batch.setdefault(batch, ended)
        if not (next_of_batch or deadline.is_in_library):
            self._polling.add(deadline.series)
        return self._drop(list(next_of_batch.items()))

    def pass_over(self, event: Event) -> list[Event]:
        """If `event` is a deadline's end, expect no more from its place. Gives the events that go."""
        if event not in self._to_come:
            return []
        place = family_of(self._to_come[event].place)
        return self._drop([end for end, each in self._to_come.items() if family_of(each.place) == place])

    def is_any_running(self) -> bool:
        """Whether a stored deadline has been set again, and will run out if nothing ends its wait."""
        # A timer on a loop that has closed stays pending for good.
        running = [live for live in self._pending() if time.monotonic() < live.due + _TIME_TO_ACT]
        return any(self._stands_for(live, record) for live in running for record in self._to_come.values())

    def hold_for(self, reply: Order) -> float | None:
        """The seconds for which to hold a reply. None if it came under a deadline that is not set now."""
        end, time_left = self._time_left.get((reply.batch, reply.ended), (None, 0.0))
        if end not in self._to_come:
            return 0.0
        dues = [each.due for each in self._pending() if self._stands_for(each, self._to_come[end])]
        if not dues:
            return None
        seconds = max(min(dues) - max(time_left, _MARGIN) - time.monotonic(), 0.0)
        self.note_hold(seconds)
        return seconds

    def stop_holding(self) -> None:
        self._time_left = {}

    def _drop(self, events: list[Event]) -> list[Event]:
        for event in events:
            del self._to_come[event]
        return events

    def _pending(self) -> list[Deadline]:
        return [each for each in self._live if each.is_pending]

    def _stands_for(self, live: Deadline, stored: DeadlineRecord) -> bool:
        """Whether `live` is the stored deadline. Its function may have been renamed, or be installed now."""
        place = family_of(stored.place)
        if live.place != place:
            return not live.is_in_library and math.isclose(live.seconds, stored.seconds, abs_tol=0.002)
        # Tasks may set theirs in another order than they did, as after a pause of random length.
        owners = self._latest.get(stored.place) if stored.place != place else None
        if owners and owners.is_pending and owners.owner is not live.owner:
            return False
        # One that is worked out from an overall limit is longer in a replay, by the latency that was saved.
        return live.seconds <= max(stored.seconds, stored.after) + _MARGIN
