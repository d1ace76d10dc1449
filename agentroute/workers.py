"""Threads for sync tools and other blocking work.

The loop's default executor has a handful of threads, which throttles a fan-out of blocking tools,
and it is joined at exit, so one tool that hangs past its timeout would keep the process alive.
These are daemon threads, made on demand, and each ends once it has been idle for a while.
"""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

__tracebackhide__ = True

T = TypeVar("T")

_IDLE_SECONDS = 30

# The inbox of each thread that is waiting for work. A forked child has none of those threads.
_idle: list[SimpleQueue[_Job[Any]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


async def in_thread(function: Callable[[], T]) -> T:
    """Run `function` on a daemon thread, in a copy of the current context."""
    job = _Job(function)
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="agentroute-worker", daemon=True).start()
    inbox.put(job)
    await job.finished
    if job.error is not None:
        raise job.error
    return job.value


async def call_sync(function: Callable[[], Any]) -> Any:
    """Like `in_thread`, for a function that may turn out to be a wrapper of an async one."""
    value = await in_thread(function)
    return await value if inspect.isawaitable(value) else value


async def call_any(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    return await call_sync(partial(function, *args, **kwargs))


class _Job(Generic[T]):
    """One call of a function, made on the loop's thread and run on a worker.

    `finished` resolves once `value` or `error` is set. The error is not put on the future itself,
    because a future refuses to carry a `StopIteration`.
    """

    value: T
    error: BaseException | None = None

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._context = contextvars.copy_context()
        self.finished: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def run(self) -> None:
        try:
            self.value = self._context.run(self._function)
        except BaseException as error:
            self.error = error

    def wake_the_caller(self) -> None:
        with suppress(RuntimeError):  # The loop closed while an abandoned call was still running.
            self.finished.get_loop().call_soon_threadsafe(self._resolve)

    def _resolve(self) -> None:
        if not self.finished.cancelled():
            self.finished.set_result(None)


def _serve(inbox: SimpleQueue[_Job[Any]]) -> None:
    """The life of one worker thread."""
    while True:
        try:
            _work(inbox, inbox.get(timeout=_IDLE_SECONDS))
        except Empty:
            # An inbox that has left the idle list was just taken, and its job is on the way.
            with suppress(ValueError):
                _idle.remove(inbox)
                return


def _work(inbox: SimpleQueue[_Job[Any]], job: _Job[Any]) -> None:
    job.run()
    # This thread is listed as idle first, so that the caller's next job finds it.
    _idle.append(inbox)
    job.wake_the_caller()
