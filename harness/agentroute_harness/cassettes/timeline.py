"""Giving replayed replies in the order in which they arrived, without waiting out their latency.

While recording, each beginning and each end of a call takes the next number. In a replay, a reply is held
until everything with a lower number has happened again. So two calls that overlapped overlap again, and the
one that answered first answers first. The pieces of a stream that arrive with no other event between them
take one number too.
"""

from __future__ import annotations

import asyncio
import itertools
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from ..calls.chain import Flow, Pause, Wait
from ..calls.deadlines import Deadline, enclosing_work
from ..transcript.model import DeadlineRecord, Order, RunRecord, Transcript, Turn
from .activity import busy_threads, current_task, is_any_task_asleep
from .deadlines import ExpectedDeadlines
from .expiries import ExpiryLog
from .head_start import HeadStart, wake
from .order import Arrivals, Part, Ticks, is_call, order_of, parts_of
from .spans import Span, usable_arrivals

__tracebackhide__ = True

_CANCELLATION_GRACE = 0.5
_CHECK_SECONDS = 0.5
"""How often the watcher looks for signs of life. After two looks with none, the order is given up."""
_UNTIL_WOKEN = 60.0
_UNKNOWN_LATENCY = 5.0
_LOOKS_FOR_A_DEADLINE = 40
_LOOK_SECONDS = 0.005
_TIME_TO_BEGIN = 0.05
"""How long a reply waits for work that it came after, and that is not under way."""


class Timeline:
    """Numbers the events of one cassette session, and holds replayed replies to their recorded order.

    Whatever answers a call uses `begin`, then `hold` or `await_cancellation` if it replays, then `end`. If
    the code has changed so that an awaited event never comes, the order is given up, once and for all. The
    lock guards the events still to come and the waiters. Nothing waits while holding it.
    """

    def __init__(self, has_running_tools: Callable[[], bool]) -> None:
        self.ticks: dict[int, Ticks] = {}
        """When each part that was used began and ended, by its `id`."""
        self.arrivals: dict[int, Arrivals] = {}
        """Likewise, when the pieces of each stream arrived."""
        self.has_stalled = False
        """Whether the code was found not to overlap its calls as it did when recorded."""
        self._has_running_tools = has_running_tools
        self._opened = time.monotonic()
        self._numbers = itertools.count(1)
        self._latest_event = 0
        self._parts: list[Part] = []
        """Keeps the parts in `ticks` alive, so that no other object gets the same `id`."""
        self._lock = threading.Lock()
        self._orders: dict[int, Order] = {}
        self._stored_arrivals: dict[int, Arrivals] = {}
        self._to_come: dict[int, deque[int]] = {}
        """For each batch, the numbers of its events from the first that has not happened yet."""
        self._happened: set[tuple[int, int]] = set()
        self._waiters: dict[tuple[int, int], Future[None]] = {}
        """The held replies, by the batch and the number of their end."""
        self._watcher: Order | None = None
        """The one held reply that looks for signs of life. The others sleep until their turn."""
        self._head_start = HeadStart()
        self._latest_end = 0
        self._skipped_seconds = 0.0
        self._awaiting_cancellation: set[Future[None]] = set()
        self._deadlines = ExpectedDeadlines()
        self._expiries = ExpiryLog()
        self._is_closed = False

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
                # A run is matched only at its first call, and a deadline only when it runs out.
                events[order.batch] += (
                    order[2:] if isinstance(part, RunRecord | DeadlineRecord) else order[1:]
                )
                if isinstance(part, Turn) and part.arrivals:
                    self._stored_arrivals[id(part)] = usable_arrivals(part.arrivals, order, ends)
                    events[order.batch] += self._stored_arrivals[id(part)].values()
        with self._lock:
            self._deadlines.expect(stored.deadlines)
        self._to_come = {batch: deque(sorted(numbers)) for batch, numbers in events.items()}

    def begin(self, recorded: Part | None = None, seconds: float = _UNKNOWN_LATENCY) -> Span:
        """Note that a call begins. If it replays `recorded`, `seconds` is how long that took."""
        span = Span(self._number_event(), self.recorded_order(recorded))
        self._head_start.note_call()
        self._expiries.note_call()
        if span.order:
            span.to_arrive += self._stored_arrivals.get(id(recorded), {}).items()
            with self._lock:
                self._skipped_seconds += seconds
                self._happen(span.order.batch, span.order.began)
        return span

    def recorded_order(self, recorded: Part | None) -> Order | None:
        return self._orders.get(id(recorded)) if self._to_come else None

    def end(self, span: Span, kept: Part | None) -> None:
        """Note that a call has ended, and is to be saved as `kept`."""
        self._let_arrive(span)
        if kept is not None:
            self._parts.append(kept)
            self._latest_end = self._number_event()
            self.arrivals[id(kept)] = span.arrivals
            self.ticks[id(kept)] = span.began, self._latest_end
            self._expiries.note_end(self._latest_end)
        if kept is not None or span.order:
            self._head_start.note_reply()
        if span.order:
            with self._lock:
                self._happen(span.order.batch, span.order.ended)

    def note_arrival(self, span: Span, count: int) -> None:
        """Note that a call's stream has got as far as `count`."""
        if next(reversed(span.arrivals.values()), None) == self._latest_event:  # Nothing came in between.
            span.arrivals.popitem()
        span.arrivals[count] = self._number_event()

    def pauses(self, span: Span) -> list[Pause]:
        """Where a replayed stream is to wait for other events, and where those may go on after it."""
        pauses, start = [], 0
        for count, number in span.to_arrive:
            assert span.order
            hold = partial(self._hold_piece, span.order._replace(ended=number))
            pauses.append(Pause(start, hold, was_reached=True))
            # Before the last of these pieces, since its reader may wait for what comes after it.
            pauses.append(Pause(count - 1, partial(self._after_arrival, span, count)))
            start = count
        return pauses

    def watch(self, deadline: Deadline) -> None:
        """Note that the code has set a deadline. It may call this, or run out, on any thread."""
        deadline.when_due = partial(self._extends, deadline, next(self._numbers))
        self._expiries.note_deadline(deadline)
        with self._lock:
            self._deadlines.add(deadline)

    def deadlines_to_keep(self) -> list[DeadlineRecord]:
        """The records to save of the deadlines that ran out. They get their ticks too."""
        calls = [self.ticks[id(part)] for part in self._parts if is_call(part)]
        kept = self._expiries.worth_keeping(calls)
        for record, ticks in kept:
            self._parts.append(record)
            self.ticks[id(record)] = ticks
        return [record for record, _ in kept]

    def hold(self, span: Span) -> Flow[None]:
        """Wait until all has happened that came before the recorded end of a call that was answered."""
        if span.order:
            self._let_arrive(span)
            yield from self._hold(span.order)

    def hold_live(self, span: Span) -> Flow[None]:
        """Keep a live reply from overtaking one that arrived just before it, as a replay will."""
        if self._latest_end > span.began:
            yield from self._head_start.give()

    def await_cancellation(self, span: Span, seconds: float) -> Flow[None]:
        """Wait to be cancelled, as the recorded call was within `seconds`. Returns only if it is not."""
        try:
            if (task := current_task()) and task.cancelling():  # A hold has put this cancellation off.
                yield Wait(0)  # anyio knows its own by their message, and so is left to cancel once more.
                raise asyncio.CancelledError
            self._let_arrive(span)
            if span.order:
                yield from self._wait_for_turn(span.order)
            yield from self._wait_until_closed(seconds + _CANCELLATION_GRACE)
        except asyncio.CancelledError:
            # A deadline that began earlier than when recorded also runs out earlier, perhaps out of turn.
            self._let_arrive(span)
            if span.order:
                yield from self._wait_for_turn(span.order)
                yield from self._head_start.give()
            raise
        self.give_up()

    def give_up(self) -> None:
        """Hold nothing any more, because the events that are awaited will not come."""
        with self._lock:
            self._to_come = {}
            self._deadlines.stop_holding()
            while self._waiters:
                wake(self._waiters.popitem()[1])

    def close(self) -> None:
        """Release whatever still waits."""
        self.give_up()
        with self._lock:
            self._is_closed = True
            for signal in self._awaiting_cancellation:
                wake(signal)

    def _number_event(self) -> int:
        self._latest_event = number = next(self._numbers)
        return number

    def _after_arrival(self, span: Span, count: int) -> Flow[None]:
        self._head_start.note_reply()
        self._let_arrive(span, up_to=count)
        yield from ()

    def _let_arrive(self, span: Span, up_to: float = math.inf) -> None:
        """Note that a replayed stream has got as far as `up_to`. A caller may also take it all at once."""
        while span.order and span.to_arrive and span.to_arrive[0][0] <= up_to:
            count, number = span.to_arrive.popleft()
            self.note_arrival(span, count)
            with self._lock:
                self._happen(span.order.batch, number)

    def _hold_piece(self, order: Order) -> Flow[None]:
        if not current_task():  # A thread that is back for more has acted on what it had.
            self._head_start.note_call()
        yield from self._hold(order)

    def _hold(self, order: Order) -> Flow[None]:
        try:
            if current_task():
                yield Wait(0)  # As a live call does, this lets the tasks that are ready go first.
            yield from self._wait_for_turn(order)
            yield from self._use_up_deadline(order)
        except asyncio.CancelledError:
            # The recorded reply came in time, so only this hold can have run the caller's deadline out.
            # A second cancellation goes through.
            yield from self._wait_for_turn(order)
        if self._to_come:
            yield from self._head_start.give()

    def _wait_until_closed(self, seconds: float) -> Flow[None]:
        signal: Future[None] = Future()
        with self._lock:
            if self._is_closed:
                return
            self._awaiting_cancellation.add(signal)
        try:
            yield Wait(seconds, signal)
        finally:
            with self._lock:
                self._awaiting_cancellation.discard(signal)

    def _extends(self, deadline: Deadline, began: int) -> bool:
        """Whether a deadline that is due gets a little longer. If not, it has now run out."""
        with self._lock:
            if self._waiters:
                self._deadlines.note_hold()
            next_events = [(batch, numbers[0]) for batch, numbers in self._to_come.items() if numbers]
            if self._deadlines.is_early(deadline, next_events, self._skipped_seconds):
                return True
            self._head_start.note_reply()
            self._expiries.note_expiry(deadline, (began, self._number_event()))
            for event in self._deadlines.note_expiry(deadline):
                self._happen(*event)
        return False

    def _use_up_deadline(self, reply: Order) -> Flow[None]:
        """If a deadline ran out after this reply, wait until it has only the time left that it had then."""
        # A thread that has handed a call to another may set its deadline a moment after that call begins.
        for _ in range(_LOOKS_FOR_A_DEADLINE):
            with self._lock:
                seconds = self._deadlines.hold_for(reply)
            if seconds is not None:
                if seconds:
                    yield from self._wait_until_closed(seconds)
                return
            yield Wait(_LOOK_SECONDS)
        self._deadlines.stop_holding()

    def _wait_for_turn(self, order: Order) -> Flow[None]:
        quiet_checks, works = 0, enclosing_work.get()
        for work in works:
            work.held_calls += 1
        try:
            while signal := self._signal_for(order):
                if self._watcher is not order:
                    yield Wait(_UNTIL_WOKEN, signal)
                    continue
                if self._awaits_absent_work(order.batch):
                    yield Wait(_TIME_TO_BEGIN, signal)
                    if self._awaits_absent_work(order.batch):
                        self._pass_over_deadline(order.batch)
                    continue
                happened = len(self._happened)
                yield Wait(_CHECK_SECONDS, signal)
                quiet_checks = 0 if len(self._happened) > happened else quiet_checks + 1
                if quiet_checks >= 2 and self._to_come and not self._may_yet_come(quiet_checks):
                    self.has_stalled, quiet_checks = True, 0
                    if not self._pass_over_deadline(order.batch):
                        self.give_up()
        finally:
            for work in works:
                work.held_calls -= 1
            self._stop_waiting(order)

    def _awaits_absent_work(self, batch: int) -> bool:
        """Work need not come again, as when its result is now in a cache. That is no change of the code."""
        with self._lock:
            to_come = self._to_come.get(batch)
            return bool(to_come and self._deadlines.is_absent_work((batch, to_come[0])))

    def _pass_over_deadline(self, batch: int) -> bool:
        """If what a batch waits for is a deadline, which the code no longer sets, go on without it."""
        with self._lock:
            to_come = self._to_come.get(batch)
            dropped = self._deadlines.pass_over((batch, to_come[0])) if to_come else []
            for event in dropped:
                self._happen(*event)
        return bool(dropped)

    def _signal_for(self, order: Order) -> Future[None] | None:
        """What will be set when it is the turn of `order`'s end. None if it is so already."""
        with self._lock:
            to_come = self._to_come.get(order.batch)
            if not to_come or to_come[0] >= order.ended:
                return None
            self._watcher = self._watcher or order
            signal = self._waiters[order.batch, order.ended] = Future()
            return signal

    def _stop_waiting(self, order: Order) -> None:
        with self._lock:
            self._waiters.pop((order.batch, order.ended), None)
            if self._watcher is order:
                self._watcher = None
            if self._watcher is None and self._waiters:
                wake(self._waiters.popitem()[1])  # It will wait again, as the watcher.

    def _may_yet_come(self, quiet_checks: int) -> bool:
        """Whether the next event may be waiting for something that takes real time, like a slow tool."""
        with self._lock:
            if self._awaiting_cancellation or self._deadlines.is_any_running():
                return True
        # When recorded, it came before this reply did. So it cannot be later than the latency that was saved.
        is_in_time = (quiet_checks - 2) * _CHECK_SECONDS < self._skipped_seconds
        return is_in_time and (self._has_running_tools() or is_any_task_asleep() or bool(busy_threads()))

    def _happen(self, batch: int, number: int) -> None:
        self._happened.add((batch, number))
        to_come = self._to_come.get(batch)
        while to_come and (batch, to_come[0]) in self._happened:
            to_come.popleft()
        if to_come and (signal := self._waiters.pop((batch, to_come[0]), None)):
            self._deadlines.note_hold()
            wake(signal)
        elif to_come and self._watcher and self._deadlines.is_absent_work((batch, to_come[0])):
            self._wake_watcher(self._watcher)

    def _wake_watcher(self, watcher: Order) -> None:
        if signal := self._waiters.pop((watcher.batch, watcher.ended), None):
            wake(signal)
