"""Whether other threads and tasks are still getting on with something, as far as Python can show."""

from __future__ import annotations

import asyncio
import sys
import threading
from typing import Any

# A thread whose innermost frame is in one of these waits for a lock, a job or the network.
_WAITING_MODULES = {
    "agentroute.workers",
    "agentroute_harness.calls.timers",  # It stands in for a queue that is written in C.
    "concurrent.futures.thread",
    "execnet.gateway_base",  # A worker of pytest-xdist reads its orders there.
    "queue",
    "selectors",
    "socket",
    "ssl",
    "threading",
}

Caller = tuple[int, int]
"""A thread, and the `id` of its task. The task itself would keep its whole result alive."""


def current_task() -> asyncio.Task[Any] | None:
    """Like asyncio's own, but None where no loop runs."""
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


def is_in_loop() -> bool:
    """Whether an event loop is running on this thread."""
    return asyncio._get_running_loop() is not None


def current_caller() -> Caller:
    return threading.get_ident(), id(current_task())


def has_ready_callbacks() -> bool:
    """Whether this task's loop has anything else to run at once. True for a loop that does not show it."""
    return bool(getattr(asyncio.get_running_loop(), "_ready", True))


def busy_threads() -> set[int]:
    """The other threads that are computing or sleeping, rather than waiting for somebody else."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return {thread for thread, top in frames.items() if top.f_globals.get("__name__") not in _WAITING_MODULES}


def is_any_task_asleep() -> bool:
    """Whether a task of this thread's loop is in `asyncio.sleep`, and so will go on by itself."""
    for task in asyncio.all_tasks() if current_task() else ():
        awaited: Any = task.get_coro()
        while hasattr(awaited, "cr_code"):
            if awaited.cr_code is asyncio.sleep.__code__:
                return True
            awaited = awaited.cr_await
    return False
