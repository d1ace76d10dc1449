"""Keeping one reply from overtaking another on its way back to the code that waits for both."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from ..calls.chain import Flow, Wait
from .activity import Caller, busy_threads, current_caller, current_task, has_ready_callbacks

__tracebackhide__ = True

_LOOP_STEPS = 16
_MOST_ROUNDS = 8
_MOST_SECONDS = 0.2
_POLL_SECONDS = 0.001
_IDLE_CHECKS = 4
_LONGEST_IN_LINE = 2.0
_BY_ANYIO = "Cancelled via cancel scope"
"""How the message of anyio's cancellations begins. It repeats them itself until their scope is left."""


class HeadStart:
    """Lets whoever has just had a reply act on it before another task or thread gets the next.

    A timeline has one, and uses it both while recording and in a replay. So when two replies arrive at almost
    the same moment, the code sees them in the order that is written down. The lock guards the line.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_in_line: Future[None] | None = None
        self._readers: dict[Caller, float] = {}
        """Who has had a reply and may not have acted on it yet, and since when."""

    def note_reply(self) -> None:
        """Note that the calling task or thread gets a reply now."""
        self._readers[current_caller()] = time.monotonic()

    def note_call(self) -> None:
        """Note that the caller makes a new call, and so has acted on any reply that it got."""
        self._readers.pop(current_caller(), None)

    def is_reply_on_its_way(self) -> bool:
        """Whether a task of the calling thread's loop has had a reply, and may not have acted on it yet."""
        has_reader = any(thread == threading.get_ident() for thread, _ in self._other_readers())
        return has_reader and has_ready_callbacks()

    def give(self) -> Flow[None]:
        """Wait until the replies that others have just had are acted on. The caller's own comes next."""
        with self._lock:
            if self._last_in_line is None and not self._other_readers():
                self.note_reply()
                return
            mine: Future[None] = Future()
            ahead, self._last_in_line = self._last_in_line, mine
        try:
            if ahead:
                yield Wait(_LONGEST_IN_LINE, ahead)
            for _ in range(_MOST_ROUNDS):  # A live stream's piece may arrive on this loop meanwhile.
                yield from self._wait_for_readers()
                if not _is_on_this_loop(self._other_readers()):
                    break
        finally:
            self.note_reply()
            with self._lock:
                if self._last_in_line is mine:
                    self._last_in_line = None
            wake(mine)

    def _other_readers(self) -> dict[Caller, float]:
        readers, earliest = self._readers.copy(), time.monotonic() - _MOST_SECONDS
        for reader in [reader for reader, since in readers.items() if since <= earliest]:
            del readers[reader]
            self._readers.pop(reader, None)
        readers.pop(current_caller(), None)
        return readers

    def _wait_for_readers(self) -> Flow[None]:
        known, my_thread = self._readers.copy(), threading.get_ident()
        readers = self._other_readers()
        if _is_on_this_loop(readers):
            # Each task, gather or queue between a call and its reader takes a step or two of the loop.
            for _ in range(_LOOP_STEPS):
                if not has_ready_callbacks():
                    break
                yield Wait(0)
        # A loop's thread looks idle between any two of its steps, so it has to look so several times running.
        idle_checks = 0
        while idle_checks < _IDLE_CHECKS:
            # Only those from before count. A thread that keeps ending work would be waited for without end.
            unchanged = readers.items() & self._other_readers().items()
            threads = {thread for (thread, _), _ in unchanged} - {my_thread}
            if not threads:
                break
            yield Wait(_POLL_SECONDS)
            idle_checks = 0 if threads & busy_threads() else idle_checks + 1
        for reader, since in known.items():
            if self._readers.get(reader) == since:
                self._readers.pop(reader, None)


def _is_on_this_loop(readers: Iterable[Caller]) -> bool:
    return bool(current_task()) and any(thread == threading.get_ident() for thread, _ in readers)


def wake(signal: Future[None]) -> None:
    with suppress(InvalidStateError):  # Its waiter has just stopped waiting.
        signal.set_result(None)


def despite_cancellation(wait: Flow[None]) -> Flow[None]:
    """Wait for a reply's turn. If the task is cancelled meanwhile, the reply is handed over first."""
    try:
        yield from wait
    except asyncio.CancelledError as error:
        put_off(error)


def put_off(error: asyncio.CancelledError) -> None:
    """Have a cancellation strike at the task's next await, unless the task leaves its timeout before that."""
    task = current_task()
    if task is None or str(error).startswith(_BY_ANYIO):
        return
    requests = task.cancelling()

    def cancel_again() -> None:
        if task.cancelling() >= requests:
            task.uncancel()
            task.cancel(*error.args[:1])

    task.get_loop().call_soon(cancel_again)
