"""Who waits for a call in flight, and whether that call can end while another waits for it."""

from __future__ import annotations

import asyncio
import threading
import time
from contextlib import suppress
from functools import cached_property

from .chain import Call
from .cost_estimates import listed_cost, most_output_tokens, prompt_tokens

_STUCK_SECONDS = 30
"""A call whose stream or event loop has not moved for this long may never end."""
_LOST_SECONDS = 600
"""SDKs give up on a reply after this long, so one that has not begun by then may never come."""
_UNREAD_SECONDS = 1
"""A stream that has not moved for this long may not be read until other calls have begun."""


class Caller:
    """Who waits for the reply to `call`: a thread that blocks on it, or one task of that thread.

    The spend cap has one for each call that is in flight or waits its turn. Any thread may look at it.
    """

    def __init__(self, call: Call) -> None:
        self.call = call
        self.thread = threading.get_ident()
        self.sent_at = time.monotonic()
        """When the spend cap let the call go."""
        self._task = None if call.blocks_thread else asyncio.current_task()
        self._loop_asked_at: float | None = None
        """When the task's loop was asked for a sign of life that it has yet to give."""

    @cached_property
    def most_tokens(self) -> tuple[int, int]:
        """What the model reads, and the most that it may write."""
        return prompt_tokens(self.call), most_output_tokens(self.call)

    @cached_property
    def worst_listed_cost(self) -> float | None:
        return listed_cost(self.call, *self.most_tokens)

    def is_stalled_by(self, waiter: Caller) -> bool:
        """Whether this caller can make no progress while `waiter` waits."""
        is_other_task = self._task and waiter._task and self._task is not waiter._task
        return self.thread == waiter.thread and not is_other_task

    def has_unread_stream(self, waiter: Caller) -> bool:
        """Whether its reply has begun as a stream, which may well stay open for as long as `waiter` waits."""
        idle = self.call.seconds_unread()
        return idle is not None and (idle > _UNREAD_SECONDS or self.is_stalled_by(waiter))

    def is_stuck(self) -> bool:
        """Whether its reply seems lost, or nobody seems to take it. A slow model does not count."""
        idle = self.call.seconds_unread()
        if idle is None:
            is_lost = time.monotonic() - self.sent_at > _LOST_SECONDS
            return is_lost or self._seconds_without_loop() > _STUCK_SECONDS
        is_handed_on = self._task is not None and self._task.done()
        return idle > (_UNREAD_SECONDS if is_handed_on else _STUCK_SECONDS)

    def _seconds_without_loop(self) -> float:
        """How long the task's event loop is known to have been blocked or stopped."""
        if self._task is None:
            return 0
        if (asked_at := self._loop_asked_at) is None:
            asked_at = self._loop_asked_at = time.monotonic()
            with suppress(RuntimeError):  # A closed loop never answers.
                self._task.get_loop().call_soon_threadsafe(self._note_loop_runs)
        return time.monotonic() - asked_at

    def _note_loop_runs(self) -> None:
        self._loop_asked_at = None
