"""Threads for sync tools and other blocking work.

The loop's default executor has a handful of threads, which throttles a fan-out of blocking tools,
and it is joined at exit, so one tool that hangs past its timeout would keep the process alive.
"""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

__tracebackhide__ = True

T = TypeVar("T")

_IDLE_SECONDS = 30
_QUICK_SECONDS = 0.0005
_idle: list[SimpleQueue[_Order]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Pace:
    """Whether a function's last call was quick.

    Waking the loop from another thread takes longer than most tools do, so the loop waits for a quick
    function on the spot, for half a millisecond at most.
    """

    is_quick = True


class Job:
    """One call of a function, in a copy of the context that made it."""

    __slots__ = ("_context", "_error", "_function", "_value", "pace")

    def __init__(self, function: Callable[[], Any], pace: Pace) -> None:
        self._function, self.pace, self._context = function, pace, contextvars.copy_context()
        self._error: BaseException | None = None

    def run(self) -> None:
        started = time.perf_counter()
        try:
            self._value = self._context.run(self._function)
        except BaseException as error:
            self._error = error
        self.pace.is_quick = time.perf_counter() - started < _QUICK_SECONDS

    @property
    def has_failed(self) -> bool:
        return self._error is not None

    def result(self) -> Any:
        if self._error is not None:
            raise self._error
        return self._value


class _Order:
    __slots__ = ("finished", "future", "job")

    def __init__(self, job: Job) -> None:
        self.job = job
        self.future: asyncio.Future[None] | None = None
        self.finished = threading.Lock()
        self.finished.acquire()


async def in_thread(
    function: Callable[[], T], pace: Pace | None = None, on_moving_on: Callable[[], None] | None = None
) -> T:
    """Run `function` on a daemon thread, in a copy of the current context.

    `on_moving_on` is called as this thread stops waiting on the spot, for whatever reason.
    """
    job, is_quick = Job(function, pace or Pace()), pace is not None and pace.is_quick
    order = _Order(job)
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="agentroute-worker", daemon=True).start()
    try:
        inbox.put(order)
        is_done = is_quick and order.finished.acquire(timeout=_QUICK_SECONDS)
    finally:
        if on_moving_on:
            on_moving_on()
    if not is_done:
        # The worker finishes and then looks for a future, so one of the two sees the other's step.
        order.future = asyncio.get_running_loop().create_future()
        if order.finished.locked():
            job.pace.is_quick = False
            await order.future
    value: T = job.result()
    return value


async def call_any(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    return await call_sync(lambda: function(*args, **kwargs))


async def call_sync(function: Callable[[], Any], pace: Pace | None = None) -> Any:
    """Like `in_thread`, for a function that may turn out to be a wrapper of an async one."""
    value = await in_thread(function, pace)
    return await value if is_awaitable(value) else value


def is_awaitable(value: object) -> bool:
    return hasattr(type(value), "__await__")


def _serve(inbox: SimpleQueue[_Order]) -> None:
    while True:
        try:
            _work(inbox, inbox.get(timeout=_IDLE_SECONDS))
        except Empty:
            # An inbox that has left the idle list was just taken, and its job is on the way.
            with suppress(ValueError):
                _idle.remove(inbox)
                return


def _work(inbox: SimpleQueue[_Order], order: _Order) -> None:
    order.job.run()
    _idle.append(inbox)
    order.finished.release()
    if future := order.future:
        with suppress(RuntimeError):  # The loop closed while an abandoned call was still running.
            future.get_loop().call_soon_threadsafe(_wake, future)


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
