"""Running a coroutine from sync code, on a loop that each thread keeps so its connections stay open."""

from __future__ import annotations

import asyncio
import os
import threading
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

__tracebackhide__ = True

T = TypeVar("T")

_GRACE_SECONDS = 5.0

_local = threading.local()
# A forked child shares its parent's selector and sockets, so it must neither use nor close them.
_inherited: list[asyncio.AbstractEventLoop] = []
# Collecting a task that never ended would run its clean-up in the midst of other work.
_abandoned: list[object] = []


class _KeptLoop:
    """One thread's event loop, which is closed when the thread ends and drops this object."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.pid = os.getpid()
        weakref.finalize(self, _close, self.loop, self.pid)


def run_blocking(start: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run the coroutine that `start` makes, in a copy of the current context, and leave no task behind."""
    if asyncio._get_running_loop() is not None:
        raise RuntimeError(
            "run() cannot be called while an event loop is running. Use `await agent.arun(...)` here."
        )
    loop = _this_threads_loop()
    task = loop.create_task(_outcome(start))
    try:
        value, error = loop.run_until_complete(task)
    except BaseException as interruption:
        if task.done() and not task.cancelled():
            task.exception()  # It is on its way to the caller, and need not be logged too.
        # Ctrl-C can strike inside asyncio and lose a task's wake-up, so that it would never end.
        timeout = _GRACE_SECONDS if isinstance(interruption, KeyboardInterrupt) else None
        _cancel_leftovers(loop, timeout, is_interrupted=True)
        raise
    _cancel_leftovers(loop, None, is_interrupted=False)
    if error is not None:
        raise error
    return cast(T, value)


async def _outcome(start: Callable[[], Coroutine[Any, Any, T]]) -> tuple[T | None, Exception | None]:
    """An error is handed out as a value, which keeps asyncio's frames out of its traceback."""
    try:
        return await start(), None
    except Exception as error:
        return None, error


def _cancel_leftovers(
    loop: asyncio.AbstractEventLoop, timeout: float | None, *, is_interrupted: bool
) -> None:
    """Cancel the loop's tasks and wait for them. If they outlast `timeout`, the thread gets a new loop."""
    leftovers = asyncio.all_tasks(loop)
    for task in leftovers:
        task.cancel()
    if is_interrupted:
        # One pass of the loop uses up any order to stop that the run has left, which would end the next.
        loop.stop()
        loop.run_forever()
    if leftovers:
        ended = asyncio.gather(*leftovers, return_exceptions=True)
        loop.run_until_complete(asyncio.wait([ended], timeout=timeout))
        if not ended.done():
            _abandoned.append(leftovers)
            del _local.kept


def _this_threads_loop() -> asyncio.AbstractEventLoop:
    # Only the thread may hold its _KeptLoop. A traceback's frame would put off the closing until a
    # garbage collection, when another loop may be running.
    kept: _KeptLoop | None = getattr(_local, "kept", None)
    if kept is None or kept.pid != os.getpid():
        kept = _local.kept = _KeptLoop()
    return kept.loop


def _close(loop: asyncio.AbstractEventLoop, pid: int) -> None:
    if pid != os.getpid():
        _inherited.append(loop)
    elif not loop.is_running():
        if asyncio._get_running_loop() is None:
            loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
