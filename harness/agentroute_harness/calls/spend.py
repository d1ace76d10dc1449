"""Money spent on recording, and its cap."""

from __future__ import annotations

import asyncio
import os
import threading
import time

from agentroute import intercept
from agentroute.intercept import Layer
from agentroute.run import ToolCall
from agentroute.usage import Usage

from ..text import count, money
from .callers import Caller
from .chain import Call, Flow, Handler, Proceed, Response, Wait, in_live_call
from .cost_estimates import CostEstimates
from .errors import ErrorCassette, ErrorSpendCap
from .forks import fork_ledger

__tracebackhide__ = True

_POLL_SECONDS = 0.02
_DEAR_CALL = 0.25
_CALLS_IN_THE_DARK = 4
"""How many calls may be broken off or left unread under a cap while nothing shows what one costs."""


class SpendCap:
    """The money that one command has spent, and the most that it may. All its cassettes share one.

    A call's cost is known only once it is paid. So a call waits while those in flight would reach the cap
    with the longest replies that they may get, and the total can pass it by about one call a process.
    To keep the total where other processes see it, override `spent`, `charge` and `admit`. Each may be
    called on any thread. The lock guards the total and the calls in flight.
    """

    def __init__(self, limit: float | None = None, processes: int = 1) -> None:
        self.limit = limit
        self.is_held = False
        """Set after a Ctrl-C: no new call or tool begins, while the calls in flight land."""
        self._processes = processes
        self._pid = os.getpid()
        self._spent = Usage()
        self._estimates = CostEstimates()
        self._has_guessed = False
        self._unpriced_model = "MODEL"
        self._stopped_by: ErrorCassette | None = None
        self._in_flight: set[Caller] = set()
        self._lock = threading.Lock()

    @property
    def has_calls_in_flight(self) -> bool:
        return bool(self._in_flight)

    @property
    def is_forked(self) -> bool:
        """Whether this is a copy in a forked child, whose spending the command learns of only later."""
        return os.getpid() != self._pid

    def spent(self) -> Usage:
        return self._spent

    def charge(self, usage: Usage) -> None:
        with self._lock:
            self._spent.add(usage)

    def settle(self, call: Call, response: Response) -> None:
        """Charge what a call cost. If its bill never arrived, charge what it may well have cost."""
        paid = response.paid or Usage()
        if paid == Usage():
            return
        fork_ledger.note(paid)
        if paid.unpriced_calls and response.may_be_billed:
            if self.limit is not None:
                self._has_guessed = True
                self.charge(Usage(total_cost_usd=self._guess(call, self.limit), model_calls=1))
            return
        if paid.unpriced_calls:
            self._unpriced_model = call.model
        with self._lock:
            self._estimates.note_bill(call, paid)
        self.charge(paid)

    def admit(self) -> None:
        """Raise `ErrorSpendCap` unless one more call may be paid for."""
        if self.limit is None:
            return
        spent = self.spent()
        if spent.total_cost_usd >= self.limit:
            guessed = (
                ", with an estimate for calls that were cancelled or timed out" if self._has_guessed else ""
            )
            raise ErrorSpendCap(
                f"Recording stopped at the spend cap of {money(self.limit)}{guessed}. "
                "Run the same command again to carry on: what was paid for is kept."
            )
        if spent.unpriced_calls:
            raise ErrorSpendCap(
                "The spend cap cannot be kept, because the cost of a call is unknown. "
                f'Set a price under [tool.agentroute.prices], as in "{self._unpriced_model}" = [3, 15]: '
                "USD per million input tokens, and per million output tokens."
            )

    def stop(self, error: ErrorCassette) -> None:
        """Refuse every further live call with `error`, whatever the limit."""
        self._stopped_by = self._stopped_by or error

    def raise_if_stopped(self) -> None:
        if error := self._stopped_by:
            raise type(error)(*error.args)
        if self.limit is not None and self.is_forked:
            raise ErrorSpendCap("The spend cap cannot be kept in a forked process. Use threads, or no cap.")

    def take_room(self, caller: Caller) -> bool:
        """Count a call as in flight, unless it should wait for those that may use up the cap.

        Raises `ErrorSpendCap` if streams that nobody is reading may do so, since to wait would not help.
        """
        spent = Usage() if self.limit is None else self.spent()
        with self._lock:
            if self.is_held:
                # A stream that this caller has yet to read cannot land while it waits.
                self._in_flight = {other for other in self._in_flight if not other.is_stalled_by(caller)}
                return False
            if self.limit is not None and self._may_be_used_up(self.limit, spent, caller):
                if self._is_worth_waiting(caller):
                    return False
                self._refuse_if_taken_by_streams(self.limit, spent)
            caller.sent_at = time.monotonic()
            self._in_flight.add(caller)
            return True

    def can_others_land(self, caller: Caller) -> bool:
        """Whether some call in flight can end while `caller` waits. After a Ctrl-C, none is waited for."""
        with self._lock:
            return not (self.is_held or self.is_forked) and self._is_worth_waiting(caller)

    def release_room(self, caller: Caller) -> None:
        with self._lock:
            self._in_flight.discard(caller)

    def _guess(self, call: Call, limit: float) -> float:
        """What a call may well cost, whose bill has not arrived."""
        likely = self._estimates.likely(call)
        return limit / _CALLS_IN_THE_DARK if likely is None else likely

    def _guess_of_open(self, stream: Call, limit: float) -> float:
        """Its bill is yet to come. So with nothing to go by, a high cap has room for more than a few."""
        return self._guess(stream, min(limit, _DEAR_CALL * _CALLS_IN_THE_DARK))

    def _may_be_used_up(self, limit: float, spent: Usage, caller: Caller) -> bool:
        has_unread_stream = any(other.has_unread_stream(caller) for other in self._in_flight)
        in_flight = 0.0
        for other in self._in_flight:
            if (cost := self._estimates.worst(other.call.model, *other.most_tokens)) is not None:
                in_flight += cost
            elif other.call.model != caller.call.model and other.worst_listed_cost is not None:
                in_flight += other.worst_listed_cost
            elif has_unread_stream:
                in_flight += self._guess_of_open(other.call, limit)
            else:
                return True  # A model's first call goes alone, to show what one costs.
        # The other processes are taken to have as many calls in flight as this one.
        return spent.total_cost_usd + in_flight * self._processes >= limit

    def _refuse_if_taken_by_streams(self, limit: float, spent: Usage) -> None:
        streams = [each.call for each in self._in_flight if each.call.seconds_unread() is not None]
        expected = sum(self._guess_of_open(stream, limit) for stream in streams)
        if spent.total_cost_usd < limit <= spent.total_cost_usd + expected:
            raise ErrorSpendCap(
                f"Recording stopped at the spend cap of {money(limit)}, with an estimate for "
                f"{count(len(streams), 'stream')} that the code has opened and not read to the end. "
                "Read each before the next begins, raise the cap, or set a price under "
                "[tool.agentroute.prices]."
            )

    def _is_worth_waiting(self, caller: Caller) -> bool:
        """Whether some call in flight can end while `caller` waits."""
        return any(not (other.is_stalled_by(caller) or other.is_stuck()) for other in self._in_flight)


class SpendGuard(Handler):
    """Holds back or refuses a call that is about to be paid for, and charges what it cost."""

    layer = Layer.RECORD

    def __init__(self, cap: SpendCap) -> None:
        self._cap = cap

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        if call.is_offline:
            return (yield from proceed(call))
        if call.run.record.role == "unread" and self._cap.limit is not None:
            raise ErrorSpendCap(
                f"The spend cap cannot be kept, because a call to {call.model or 'a model'} is in an API "
                "that agentroute cannot read. Use one in docs/other-sdks.md, or record with no cap."
            )
        caller = Caller(call)
        try:
            yield from self._enter(caller)
        except ErrorCassette:
            # The refusal may well cancel the caller's other calls, whose replies are being paid for.
            while not in_live_call.get() and self._cap.can_others_land(caller):
                yield Wait(_POLL_SECONDS)
            raise
        try:
            response = yield from proceed(call)
            self._cap.settle(call, response)
            return response
        finally:
            self._cap.release_room(caller)

    def _enter(self, caller: Caller) -> Flow[None]:
        """Wait until the call may be paid for, and count it as in flight. Or else raise."""
        while True:
            self._cap.raise_if_stopped()
            # A custom model that runs an agent of its own must not wait for itself.
            if in_live_call.get() or self._cap.take_room(caller):
                break
            yield Wait(_POLL_SECONDS)
        try:
            self._cap.admit()
        except BaseException:
            self._cap.release_room(caller)
            raise

    async def tool(self, call: ToolCall, proceed: intercept.Proceed[ToolCall, str]) -> str:
        # Whoever pressed Ctrl-C does not want the agent to act on the replies that land afterwards.
        while self._cap.is_held and not in_live_call.get():
            self._cap.raise_if_stopped()
            await asyncio.sleep(_POLL_SECONDS)
        return await proceed(call)
