"""The recorded events that a replay has yet to reach, and the replies that wait for them."""

from __future__ import annotations

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future

from ..calls.chain import Flow, Wait
from ..calls.deadlines import Deadline
from ..calls.starters import current_asker
from ..calls.work import Work, is_of_a_lock, is_of_a_queue
from ..transcript.model import Order, Transcript
from .activity import busy_threads, is_any_task_asleep
from .deadlines import ExpectedDeadlines
from .head_start import put_off, wake
from .order import Event
from .shared_locks import LockClaims
from .work import ExpectedWork

__tracebackhide__ = True

_CHECK_SECONDS = 0.1
"""How often the watcher looks for signs of life."""
_STALL_SECONDS = 1.0
"""After so long with none, the order is given up."""
_UNTIL_WOKEN = 60.0
_LOOKS_FOR_A_DEADLINE = 40
_LOOK_SECONDS = 0.005
_TIME_TO_BEGIN = 0.05
"""How long a reply waits for work that it came after, and that is not under way."""


class ExpectedEvents:
    """Ticks off a recording's events as they happen again, and wakes each held reply in its turn.

    A timeline has one. If the code has changed so that an awaited event never comes, the order is given up,
    once and for all. The lock guards all of its state. Nothing waits while holding it.
    """

    def __init__(self, has_running_tools: Callable[[], bool]) -> None:
        self.has_stalled = False
        """Whether the code was found not to overlap its calls as it did when recorded."""
        self._has_running_tools = has_running_tools
        self._lock = threading.Lock()
        self._to_come: dict[int, deque[int]] = {}
        """For each batch, the numbers of its events from the first that has not happened yet."""
        self._happened: dict[Event, int] = {}
        """Each with its time, in nanoseconds."""
        self._waiters: dict[tuple[int, int], Future[None]] = {}
        """The held replies, by the batch and the number of their end."""
        self._watcher: Order | None = None
        """The one held reply that looks for signs of life. The others sleep until their turn."""
        self._skipped_seconds = 0.0
        self._awaiting_cancellation: set[Future[None]] = set()
        self._deadlines = ExpectedDeadlines()
        self._work = ExpectedWork()
        self._claims = LockClaims(lambda: self.has_order)
        self._is_closed = False

    @property
    def has_order(self) -> bool:
        """Whether the recording has an order, which has not been given up."""
        return bool(self._to_come)

    def expect(self, numbers: Mapping[int, Iterable[int]], stored: Transcript) -> None:
        """Take the numbers of each batch's events, and the deadlines and work that are among them."""
        with self._lock:
            self._deadlines.expect(stored.deadlines)
            self._work.expect(stored.work)
            self._to_come = {batch: deque(sorted(events)) for batch, events in numbers.items()}

    def note(self, batch: int, number: int, *, skipped_seconds: float = 0.0) -> None:
        """Note that an event has happened. One that begins a call says how much latency the replay saves."""
        with self._lock:
            self._skipped_seconds += skipped_seconds
            self._happen(batch, number)

    def note_deadline(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.add(deadline)

    def note_expiry(self, deadline: Deadline) -> bool:
        """Note that a deadline has run out, and say whether the recording has that."""
        with self._lock:
            events = self._deadlines.note_expiry(deadline)
            for event in events:
                self._happen(*event)
        return bool(events)

    def note_work(self, work: Work) -> None:
        with self._lock:
            self._work.note_begin(work)

    def note_end_of(self, work: Work, *, is_event: bool) -> None:
        with self._lock:
            for event in self._work.note_end(work, is_event=is_event):
                self._happen(*event)
            if self._watcher:
                self._look_for_absent_work(self._watcher)

    def expects_cancellation(self, job: Work, *, is_in_time: bool) -> bool:
        with self._lock:
            return self.has_order and self._work.expects_cancellation(job, is_in_time=is_in_time)

    def is_early(self, deadline: Deadline) -> bool:
        """Whether a deadline is due only because a reply is being held."""
        with self._lock:
            if self._waiters:
                self._deadlines.note_hold()
            next_events = [(batch, numbers[0]) for batch, numbers in self._to_come.items() if numbers]
            return self._deadlines.is_early(deadline, next_events, self._skipped_seconds)

    def wait_for_turn(self, order: Order) -> Flow[None]:
        """Wait until all has happened that came before the end of `order`."""
        quiet_checks, asker = 0, current_asker()
        waited: defaultdict[Event, float] = defaultdict(float)
        try:
            while signal := self._signal_for(order, asker):
                if self._watcher is not order:
                    yield Wait(_UNTIL_WOKEN, signal)
                    continue
                if absent := self._absent_work(order.batch):
                    # In short looks, since a garbage collection holds up the work for as long as it takes.
                    since = time.monotonic()
                    yield Wait(_LOOK_SECONDS, signal)
                    waited[absent] += min(time.monotonic() - since, _LOOK_SECONDS)
                    if waited[absent] >= _TIME_TO_BEGIN and self._absent_work(order.batch) == absent:
                        self._pass_over(order.batch)
                    continue
                happened, since = len(self._happened), time.monotonic()
                yield Wait(_CHECK_SECONDS, signal)
                was_woken = time.monotonic() - since < _CHECK_SECONDS / 2
                quiet_checks = 0 if was_woken or len(self._happened) > happened else quiet_checks + 1
                if quiet_checks and self._holds_a_free_lock(order.batch) and not busy_threads():
                    self._let_permits_go()  # Workers may have shared out their items in another way.
                elif quiet_checks and self._is_stalled(order.batch, quiet_checks * _CHECK_SECONDS):
                    self.has_stalled, quiet_checks = True, 0
                    if not (self._pass_over(order.batch) or self._let_permits_go()):
                        self.give_up()
        finally:
            self._stop_waiting(order)

    def wait_for_permit(self, permit: Work) -> Flow[None]:
        """Wait until it is the turn of a permit. One that was never given comes after all that were."""
        is_lock = is_of_a_lock(permit.place)
        if not (is_lock or is_of_a_queue(permit.place)):  # Only a semaphore can be split between replays.
            yield from self._claims.claim(permit)
        with self._lock:
            event = self._work.end_of(permit)
        if event:
            yield from self._wait_for_recorded_permit(Order(event[0], 0, event[1]))
        if event or is_lock:  # No thread gives up waiting for a lock.
            return
        patient_until = time.monotonic() + _STALL_SECONDS
        while self.has_permits_to_come(permit.place):
            yield Wait(_TIME_TO_BEGIN)
            if not self._waiters and time.monotonic() > patient_until:
                with self._lock:  # It is to take another's, so the rest cannot be kept to either.
                    self._drop(self._work.pass_over_family(permit.place))

    def has_permits_to_come(self, place: str) -> bool:
        """It takes no lock, since a finalizer may ask for a lock of the project's at any moment."""
        return self.has_order and self._work.has_family_to_come(place)

    def leave_lead(self, reply: Order) -> Flow[None]:
        """If other work was going on when this reply came, wait until that has run as long again."""
        if self.has_order and (since := self._happened.get((reply.batch, reply.lead_since))):
            seconds = reply.lead_milliseconds / 1e3 - (time.monotonic_ns() - since) / 1e9
            if seconds > 0:
                yield from self.wait_until_closed(seconds)

    def use_up_deadline(self, reply: Order) -> Flow[None]:
        """If a deadline ran out after this reply, wait until it has only the time left that it had then."""
        # A thread that has handed a call to another may set its deadline a moment after that call begins.
        for _ in range(_LOOKS_FOR_A_DEADLINE):
            with self._lock:
                seconds = self._deadlines.hold_for(reply)
            if seconds is not None:
                if seconds:
                    yield from self.wait_until_closed(seconds)
                return
            yield Wait(_LOOK_SECONDS)
        self._deadlines.stop_holding()

    def wait_until_closed(self, seconds: float) -> Flow[None]:
        """Wait for `seconds`, or until the session ends."""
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
        self._claims.release_all()
        with self._lock:
            self._is_closed = True
            for signal in self._awaiting_cancellation:
                wake(signal)

    def _wait_for_recorded_permit(self, order: Order) -> Flow[None]:
        try:
            yield from self.wait_for_turn(order)
        except asyncio.CancelledError as error:
            # When recorded the permit came before the cancellation, since a semaphore wakes a task sooner.
            yield from self.wait_for_turn(order)
            if self.has_stalled or not self.has_order:
                raise
            put_off(error)

    def _absent_work(self, batch: int) -> Event | None:
        """The awaited end, if its work is not under way. It need not come again, as when it is now cached."""
        with self._lock:
            awaited = self._next_event(batch)
            return awaited if self._work.is_absent(awaited) else None

    def _holds_a_free_lock(self, batch: int) -> bool:
        with self._lock:
            return (
                self._work.holds_a_free_lock(self._next_event(batch)) and not self._deadlines.is_any_running()
            )

    def _is_stalled(self, batch: int, quiet_seconds: float) -> bool:
        return (
            quiet_seconds >= _STALL_SECONDS
            and self.has_order
            and not self._may_yet_come(batch, quiet_seconds)
        )

    def _pass_over(self, batch: int) -> bool:
        """If a batch waits for a deadline or for work, which the code no longer has, go on without it."""
        with self._lock:
            awaited = self._next_event(batch)
            return self._drop(self._deadlines.pass_over(awaited) + self._work.pass_over(awaited))

    def _let_permits_go(self) -> bool:
        """Stop holding those who ask for permits, since the awaited call may be one of theirs."""
        with self._lock:
            return self._drop(self._work.pass_over_pending_permits())

    def _drop(self, events: list[Event]) -> bool:
        for event in events:
            self._happen(*event)
            if signal := self._waiters.pop(event, None):  # A permit, whose asker now need not wait.
                wake(signal)
        return bool(events)

    def _signal_for(self, order: Order, asker: Work | None) -> Future[None] | None:
        """What will be set when it is the turn of `order`'s end. None if it is so already."""
        with self._lock:
            to_come = self._to_come.get(order.batch)
            if not to_come or to_come[0] >= order.ended or (order.batch, order.ended) in self._happened:
                return None
            self._work.held[order.batch, order.ended] = asker
            if self._watcher and self._watcher is not order:
                self._look_for_absent_work(self._watcher)
            self._watcher = self._watcher or order
            signal = self._waiters[order.batch, order.ended] = Future()
            return signal

    def _stop_waiting(self, order: Order) -> None:
        with self._lock:
            self._waiters.pop((order.batch, order.ended), None)
            self._work.held.pop((order.batch, order.ended), None)
            if self._watcher is order:
                self._watcher = None
            if self._watcher is None and self._waiters:
                wake(self._waiters.popitem()[1])  # It will wait again, as the watcher.

    def _may_yet_come(self, batch: int, quiet_seconds: float) -> bool:
        """Whether the next event may be waiting for something that takes real time, like a slow tool."""
        with self._lock:
            if self._awaiting_cancellation or self._deadlines.is_any_running() or self._claims.is_waiting:
                return True
            is_working = self._work.is_under_way(self._next_event(batch))
        # When recorded, it came before this reply did. So it cannot be later than the latency that was saved.
        is_in_time = quiet_seconds - _STALL_SECONDS < self._skipped_seconds
        return is_in_time and (
            is_working or self._has_running_tools() or is_any_task_asleep() or bool(busy_threads())
        )

    def _happen(self, batch: int, number: int) -> None:
        self._happened[batch, number] = time.monotonic_ns()
        self._claims.note_event()
        to_come = self._to_come.get(batch)
        while to_come and (batch, to_come[0]) in self._happened:
            to_come.popleft()
        if to_come and (signal := self._waiters.pop((batch, to_come[0]), None)):
            self._deadlines.note_hold()
            wake(signal)
        elif self._watcher:
            self._look_for_absent_work(self._watcher)

    def _next_event(self, batch: int) -> Event:
        """What a batch waits for. Position 0, which no event has, if it is over."""
        to_come = self._to_come.get(batch)
        return batch, to_come[0] if to_come else 0

    def _look_for_absent_work(self, watcher: Order) -> None:
        """Wake the watcher if what it waits for is not under way, so that it waits only a moment more."""
        is_absent = self._work.is_absent(self._next_event(watcher.batch))
        if is_absent and (signal := self._waiters.pop((watcher.batch, watcher.ended), None)):
            wake(signal)
