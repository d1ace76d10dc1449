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
    "queue",
    "selectors",
    "socket",
    "ssl",
    "threading",
}


def current_task() -> asyncio.Task[Any] | None:
    """Like asyncio's own, but None where no loop runs."""
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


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
