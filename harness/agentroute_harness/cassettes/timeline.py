"""Giving replayed replies in the order in which they arrived, without waiting out their latency.

While recording, each beginning and each end of a call takes the next number. In a replay, a reply is held
until everything with a lower number has happened again. So two calls that overlapped overlap again, and the
one that answered first answers first. The pieces of a stream that arrive with no other event between them
take one number too.
"""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

from ..calls import starters
from ..calls.chain import Flow, Pause, Wait
from ..calls.deadlines import Deadline
from ..calls.work import (
    Work,
    cancellation_place,
    current_work,
    is_of_a_lock,
    is_of_a_queue,
    is_permit,
    lineage,
)
from ..transcript.model import DeadlineRecord, Order, RunRecord, Transcript, Turn, WorkRecord
from .activity import Caller, current_caller, current_task
from .event_log import EventLog
from .expected_events import ExpectedEvents
from .head_start import HeadStart, despite_cancellation
from .order import Arrivals, Part, order_of, parts_of
from .spans import Span, usable_arrivals

__tracebackhide__ = True

_CANCELLATION_GRACE = 0.5
_UNKNOWN_LATENCY = 5.0

_in_hand: ContextVar[Span | None] = ContextVar("agentroute_in_hand", default=None)
"""The latest call whose live response was handed to this task or thread, or to the one that started it."""


class Timeline:
    """Has the events of one cassette session logged, and holds replayed replies to their recorded order.

    Whatever answers a call uses `begin`, then `hold` or `await_cancellation` if it replays, then `end`.
    That may be on any thread. The lock guards the arrivals that the replayed streams have yet to make.
    """

    def __init__(self, has_running_tools: Callable[[], bool]) -> None:
        self.log = EventLog()
        self._expected = ExpectedEvents(has_running_tools)
        self._head_start = HeadStart()
        self._opened = time.monotonic()
        self._orders: dict[int, Order] = {}
        """The recorded place of each stored part, by its `id`."""
        self._stored_arrivals: dict[int, Arrivals] = {}
        self._being_read: dict[Span, tuple[Caller, int, int]] = {}
        """For a stream whose reader is amid pieces that came together: that reader, and their arrival."""
        self._handed_over: dict[Span, Part] = {}
        """The live calls whose callers have the response and may still be reading it."""
        self._latest_reply = 0
        """The number of the latest end of a call, or arrival of a live stream."""
        self._unexpected_expiries = 0
        self._starters: list[Work] = []
        self._lock = threading.RLock()  # The collector may end an abandoned stream at any moment.

    @property
    def has_stalled(self) -> bool:
        """Whether the code was found not to overlap its calls as it did when recorded."""
        return self._expected.has_stalled

    def elapsed(self) -> float:
        """The seconds since the session began: the longest that a deadline of the caller's can have run."""
        return round(time.monotonic() - self._opened, 3)

    def expect(self, stored: Transcript) -> None:
        """Take the order to keep to from a cassette."""
        events: defaultdict[int, list[int]] = defaultdict(list)
        ends: set[tuple[int, int]] = set()
        for part in parts_of(stored):
            # A merge or an edit may give two parts one end. Only the first can be held for it.
            if (order := order_of(part)) and (order.batch, order.ended) not in ends:
                ends.add((order.batch, order.ended))
                self._orders[id(part)] = order
                # A run is matched only at its first call, and a deadline or work only at its end.
                is_seen_late = isinstance(part, RunRecord | DeadlineRecord | WorkRecord)
                events[order.batch] += [order.ended] if is_seen_late else [order.began, order.ended]
                if isinstance(part, Turn) and part.arrivals:
                    self._stored_arrivals[id(part)] = usable_arrivals(part.arrivals, order, ends)
                    events[order.batch] += self._stored_arrivals[id(part)].values()
        self._expected.expect(events, stored)

    def begin(
        self, recorded: Part | None = None, seconds: float = _UNKNOWN_LATENCY, *, is_answered: bool = True
    ) -> Span:
        """Note that a call begins. If it replays `recorded`, `seconds` is how long that took.

        `is_answered` is false for a run, and for a tool that a replay runs too.
        """
        self._end_call_in_hand()
        span = Span(
            self.log.begin_call(is_answered=is_answered), self.recorded_order(recorded), current_work()
        )
        if span.work:
            span.work.open_calls.add(span.began)
        self._head_start.note_call()
        if span.order:
            span.to_arrive += self._stored_arrivals.get(id(recorded), {}).items()
            self._expected.note(span.order.batch, span.order.began, skipped_seconds=seconds)
        return span

    def recorded_order(self, recorded: Part | None) -> Order | None:
        return self._orders.get(id(recorded)) if self._expected.has_order else None

    def end(self, span: Span, kept: Part | None) -> None:
        """Note that a call has ended, and is to be saved as `kept`."""
        span.is_ended = True
        self._handed_over.pop(span, None)
        self._let_arrive(span)
        if span.work:
            span.work.open_calls.discard(span.began)
        starters.note_reply()
        if kept is not None:
            self._latest_reply = self.log.end_call(span, kept)
        if kept is not None or span.order:
            self._head_start.note_reply()
        if span.order:
            self._expected.note(span.order.batch, span.order.ended)

    def hand_over(self, span: Span, kept: Part) -> None:
        """Note that the caller gets a live response which a replay will give whole.

        If it turns to another call before it has read this one, this one ends there. Or else a replay would
        hold the response for calls that only its own caller can make.
        """
        self._end_call_in_hand()
        self._handed_over[span] = kept
        _in_hand.set(span)

    def note_arrival(self, span: Span, count: int) -> None:
        """Note that a live stream has got as far as `count`."""
        self._head_start.note_reply()
        self._latest_reply = self.log.note_arrival(span, count)

    def pauses(self, span: Span) -> list[Pause]:
        """Where a replayed stream is to wait for other events, and where those may go on after it."""
        pauses, start = [], 0
        for count, number in span.to_arrive:
            pauses.append(Pause(start, partial(self._hold_pieces, span, count, number), was_reached=True))
            # Before the last of these pieces, since its reader may wait for what comes after it.
            pauses.append(Pause(count - 1, partial(self._after_arrival, span, count)))
            start = count
        return pauses

    def watch_deadline(self, deadline: Deadline) -> None:
        """Note that the code has set a deadline. It may call this, or run out, on any thread."""
        deadline.when_due = partial(self._extends, deadline, self.log.number())
        deadline.is_behind_a_reply = self._head_start.is_reply_on_its_way
        self.log.expiries.note_deadline(deadline)
        self._expected.note_deadline(deadline)

    def watch_work(self, work: Work) -> None:
        """Note that the code has begun work of its own. It may call this, or end, on any thread."""
        began = self.log.number()
        self.log.work.note_begin(work, began)
        is_routine = is_of_a_lock(work.place) or is_of_a_queue(work.place)
        if is_routine and not self._expected.has_permits_to_come(work.place):
            work.when_over.append(partial(self._log_end, work, began))  # No reply is to wait for it.
            return
        work.when_over.append(partial(self._end_work, work, began))
        self._expected.note_work(work)
        work.watcher = self
        if work.place == starters.STARTER:
            self._starters.append(work)
        if is_permit(work.place) and self._expected.has_order:
            work.wait_for_turn = partial(self._expected.wait_for_permit, work)

    def note_cancellation(self, job: Work, *, is_in_time: bool) -> None:
        """Note that the code has tried to cancel a pool's job. That ends a wait which began with the job."""
        wait = Work(cancellation_place(job, is_in_time=is_in_time), began_at=job.began_at)
        self._end_work(wait, self.log.work.began(job), is_event=True)

    def expects_cancellation(self, job: Work, *, is_in_time: bool) -> bool:
        return self._expected.expects_cancellation(job, is_in_time=is_in_time)

    def hold(self, span: Span) -> Flow[None]:
        """Wait until all has happened that came before the recorded end of a call that was answered.

        A cancellation ends the wait, as it does that of `hold_live`. An agent's run and a function put it
        off with `despite_cancellation`. An HTTP client must not, since only a live one has more to await.
        """
        if span.order:
            self._let_arrive(span)
            yield from self._hold(span.order)

    def hold_live(self, span: Span) -> Flow[None]:
        """Keep a live reply from overtaking one that arrived just before it, as a replay will."""
        if self._latest_reply > span.began:
            yield from self._head_start.give()

    def end_live(self, span: Span, kept: Part) -> Flow[None]:
        """`hold_live`, and then `end` whatever comes of that."""
        try:
            yield from self.hold_live(span)
        finally:
            self.end(span, kept)

    def await_cancellation(self, span: Span, seconds: float) -> Flow[None]:
        """Wait to be cancelled, as the recorded call was within `seconds`. Returns only if it is not."""
        try:
            if (task := current_task()) and task.cancelling():  # A hold has put this cancellation off.
                yield Wait(0)  # anyio knows its own by their message, and so is left to cancel once more.
                raise asyncio.CancelledError
            self._let_arrive(span)
            if span.order:
                yield from self._expected.wait_for_turn(span.order)
            yield from self._expected.wait_until_closed(seconds + _CANCELLATION_GRACE)
        except asyncio.CancelledError:
            # A deadline that began earlier than when recorded also runs out earlier, perhaps out of turn.
            self._let_arrive(span)
            if span.order:
                yield from self._expected.wait_for_turn(span.order)
                yield from despite_cancellation(self._head_start.give())
            raise
        self.give_up()

    def await_the_end(self) -> Flow[None]:
        """Wait a moment for the session to end."""
        yield from self._expected.wait_until_closed(_CANCELLATION_GRACE)

    def is_in_abandoned_job(self) -> bool:
        """Whether the caller is part of a job that the recorded code tried to cancel while it was running."""
        return any(self.expects_cancellation(work, is_in_time=False) for work in lineage(current_work()))

    def give_up(self) -> None:
        """Hold nothing any more, because the events that are awaited will not come."""
        self._expected.give_up()

    def close(self) -> None:
        """Release whatever still waits."""
        self._expected.close()
        for starter in self._starters:
            starter.end(is_event=False)

    def _end_call_in_hand(self) -> None:
        if (span := _in_hand.get()) and (kept := self._handed_over.pop(span, None)) is not None:
            self.end(span, kept)

    def _end_work(self, work: Work, began: int, is_event: bool) -> None:
        self.log.pace.note_end(work, is_cancelled=not is_event)
        if is_event:
            self._head_start.note_reply()
        self._log_end(work, began, is_event)
        self._expected.note_end_of(work, is_event=is_event)

    def _log_end(self, work: Work, began: int, is_event: bool) -> None:
        if is_event:
            self.log.work.note_end(work, (began, self.log.number_event()))

    def _after_arrival(self, span: Span, count: int) -> Flow[None]:
        self._head_start.note_reply()
        self._let_arrive(span, up_to=count)
        yield from ()

    def _let_arrive(self, span: Span, up_to: float = math.inf) -> None:
        """Note that a replayed stream has got as far as `up_to`. A caller may also take it all at once."""
        with self._lock:
            self._being_read.pop(span, None)
            while span.order and span.to_arrive and span.to_arrive[0][0] <= up_to:
                count, number = span.to_arrive.popleft()
                self.log.note_arrival(span, count)
                self._expected.note(span.order.batch, number)

    def _hold_pieces(self, span: Span, count: int, number: int) -> Flow[None]:
        assert span.order
        if not current_task():  # A thread that is back for more has acted on what it had.
            self._head_start.note_call()
        yield from despite_cancellation(self._hold(span.order._replace(ended=number, lead_since=0)))
        self._being_read[span] = current_caller(), count, number

    def _hold(self, order: Order) -> Flow[None]:
        # A reader that stops amid its pieces, for another stream or to make this call, cannot be waited for.
        for span, (reader, count, number) in self._being_read.copy().items():
            if reader == current_caller() or number < order.began:
                self._let_arrive(span, up_to=count)
        expiries_before = self._unexpected_expiries
        try:
            if current_task():
                yield Wait(0)  # As a live call does, this lets the tasks that are ready go first.
            yield from self._expected.wait_for_turn(order)
            yield from self._expected.leave_lead(order)
            yield from self._expected.use_up_deadline(order)
        except asyncio.CancelledError:
            yield from self._expected.wait_for_turn(order)  # A second cancellation ends this too.
            # The recorded reply came in time, so it is handed over if this hold has run a deadline out.
            if self._unexpected_expiries == expiries_before:
                raise
        if self._expected.has_order:
            yield from self._head_start.give()

    def _extends(self, deadline: Deadline, began: int) -> bool:
        """Whether a deadline that is due gets a little longer. If not, it has now run out."""
        if self._expected.is_early(deadline):
            return True
        self._head_start.note_reply()
        self.log.expiries.note_expiry(deadline, (began, self.log.number_event()))
        if not self._expected.note_expiry(deadline):
            self._unexpected_expiries += 1
        return False
