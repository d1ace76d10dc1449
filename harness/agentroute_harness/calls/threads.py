"""The hooks that remember in which blocks, and in which order, threads and a pool's jobs were started.

A framework's thread has no context of its own. Without these, it could belong to any of the open blocks.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from functools import partial
from types import BuiltinMethodType
from typing import Any

from ..libraries import projects_code
from . import current, jobs
from .work import as_part_of, begin_work, end_with

__tracebackhide__ = True


def start_thread(original: Any, thread: threading.Thread) -> Any:
    """Stands in for `Thread.start`."""
    if blocks := _blocks_here():
        current.inherited[thread] = blocks
    if code := projects_code(getattr(thread, "_target", None)):
        jobs.by_thread[thread] = jobs.Job(id(code))
    return original(thread)


def submit(original: Any, pool: Any, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Stands in for `ThreadPoolExecutor.submit`. A pool's thread may serve another block with each job."""
    blocks = _blocks_here()
    pickles_its_jobs = any(kind.__name__ == "InterpreterPoolExecutor" for kind in type(pool).__mro__)
    if pickles_its_jobs or not (blocks or current.may_use_cassette()):
        return original(pool, function, *args, **options)
    job = jobs.Job((id(pool), id(projects_code(_without_context(function)))))
    call: Callable[[], Any] = partial(function, *args, **options)
    work = begin_work(code) if (code := projects_code(function)) else None
    jobs.pending.add(job)
    try:
        future = original(pool, partial(_run, job, blocks, partial(as_part_of, work, call) if work else call))
    except BaseException:
        jobs.pending.discard(job)
        raise
    future.add_done_callback(lambda _: jobs.pending.discard(job))
    if work:
        end_with(future, work)
    return future


def _run(job: jobs.Job, blocks: list[object], call: Callable[[], Any]) -> Any:
    thread = threading.current_thread()
    job.thread_id, jobs.by_thread[thread] = thread.ident, job
    if blocks:
        current.inherited[thread] = blocks
    try:
        return call()
    finally:
        jobs.by_thread.pop(thread, None)
        if blocks:
            del current.inherited[thread]


def _without_context(function: object) -> object:
    """The function that `asyncio.to_thread` was given, if this is what it made of one."""
    if isinstance(function, partial) and isinstance(function.func, BuiltinMethodType) and function.args:
        return function.args[0] if isinstance(function.func.__self__, Context) else function
    return function


def _blocks_here() -> list[object]:
    blocks: list[object] = []
    for kind in (current.cassettes, current.scripts, current.faults):
        with suppress(current.NoActiveBlock):
            blocks += kind.here()
    return blocks
