"""The hooks that remember in which blocks, and in which order, threads and a pool's jobs were started.

A framework's thread has no context of its own. Without these, it could belong to any of the open blocks.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..libraries import projects_code
from . import current
from .jobs import Job
from .timers import watch_work

__tracebackhide__ = True


def start_thread(original: Any, thread: threading.Thread) -> Any:
    """Stands in for `Thread.start`."""
    if blocks := _blocks_here():
        current.inherited[thread] = blocks
    target = getattr(thread, "_target", None)
    if target and (code := projects_code(target)):
        job = Job(id(code))
        job.line_up()
        thread._target = job.running()(target)  # type: ignore[attr-defined]
    return original(thread)


def submit(original: Any, pool: Any, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Stands in for `ThreadPoolExecutor.submit`. A pool's thread may serve another block with each job."""
    if any(kind.__name__ == "InterpreterPoolExecutor" for kind in type(pool).__mro__):  # It pickles its jobs.
        return original(pool, function, *args, **options)
    blocks, job = _blocks_here(), Job(id(pool))

    def work() -> Any:
        if blocks:
            current.inherited[threading.current_thread()] = blocks
        try:
            with job.running():
                return function(*args, **options)
        finally:
            if blocks:
                del current.inherited[threading.current_thread()]

    job.line_up()
    try:
        future = original(pool, work)
    except BaseException:
        job.step_aside()
        raise
    future.add_done_callback(lambda _: job.step_aside())  # It may be cancelled before it runs.
    watch_work(future, projects_code(function))
    return future


def _blocks_here() -> list[object]:
    blocks: list[object] = []
    for kind in (current.cassettes, current.scripts, current.faults):
        with suppress(current.NoActiveBlock):
            blocks += kind.here()
    return blocks
