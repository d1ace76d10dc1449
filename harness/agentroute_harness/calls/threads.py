"""The hooks that remember in which blocks, and in which order, threads and a pool's jobs were started.

A framework's thread has no context of its own. Without these, it could belong to any of the open blocks.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from ..libraries import projects_code
from . import current
from .jobs import Job
from .work import begin_work, end_with, inside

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
    blocks, job, code = _blocks_here(), Job(id(pool)), projects_code(function)
    work = begin_work(code) if code else None

    def run() -> Any:
        with _inheriting(blocks), job.running(), inside(work) if work else nullcontext():
            return function(*args, **options)

    job.line_up()
    try:
        future = original(pool, run)
    except BaseException:
        job.step_aside()
        raise
    future.add_done_callback(lambda _: job.step_aside())  # It may be cancelled before it runs.
    if work:
        end_with(future, work)
    return future


@contextmanager
def _inheriting(blocks: list[object]) -> Iterator[None]:
    thread = threading.current_thread()
    if blocks:
        current.inherited[thread] = blocks
    try:
        yield
    finally:
        if blocks:
            del current.inherited[thread]


def _blocks_here() -> list[object]:
    blocks: list[object] = []
    for kind in (current.cassettes, current.scripts, current.faults):
        with suppress(current.NoActiveBlock):
            blocks += kind.here()
    return blocks
