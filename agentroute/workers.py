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
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

__tracebackhide__ = True

T = TypeVar("T")
_Outcome = tuple[Any, BaseException | None]
_Job = tuple[Callable[[], Any], contextvars.Context, "asyncio.Future[_Outcome]"]

_IDLE_SECONDS = 30
_idle: list[SimpleQueue[_Job]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


async def in_thread(function: Callable[[], T]) -> T:
    """Run `function` on a daemon thread, in a copy of the current context."""
    done: asyncio.Future[_Outcome] = asyncio.get_running_loop().create_future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="agentroute-worker", daemon=True).start()
    inbox.put((function, contextvars.copy_context(), done))
    value: T
    value, error = await done
    if error is not None:
        raise error
    return value


async def call_any(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    value = await in_thread(lambda: function(*args, **kwargs))
    return await value if inspect.isawaitable(value) else value


def _serve(inbox: SimpleQueue[_Job]) -> None:
    while True:
        try:
            _work(inbox, *inbox.get(timeout=_IDLE_SECONDS))
        except Empty:
            # An inbox that has left the idle list was just taken, and its job is on the way.
            with suppress(ValueError):
                _idle.remove(inbox)
                return


def _work(
    inbox: SimpleQueue[_Job],
    function: Callable[[], Any],
    context: contextvars.Context,
    done: asyncio.Future[_Outcome],
) -> None:
    outcome: _Outcome
    try:
        outcome = context.run(function), None
    except BaseException as error:
        outcome = None, error
    _idle.append(inbox)
    with suppress(RuntimeError):  # The loop closed while an abandoned call was still running.
        done.get_loop().call_soon_threadsafe(_deliver, done, outcome)


def _deliver(done: asyncio.Future[_Outcome], outcome: _Outcome) -> None:
    if not done.done():
        done.set_result(outcome)
