"""The hooks that remember in which blocks, and in which order, threads and a pool's jobs were started.

A framework's thread has no context of its own. Without these, it could belong to any of the open blocks.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, ContextVar
from functools import partial
from types import BuiltinMethodType
from typing import Any

from ..libraries import place_of, projects_caller, projects_code
from . import cancellations, current, jobs
from .inherited import inherited_here
from .starters import note_started
from .work import Work, enclosing_work, work_of_thread
from .work_hooks import begin_work

__tracebackhide__ = True

# Their frames lie between the hook and a coroutine that hands a function to a thread.
_GO_BETWEENS = (__name__, "agentroute_harness.http.hooks", "asyncio.base_events", "asyncio.threads")


def start_thread(original: Any, thread: threading.Thread) -> Any:
    """Stands in for `Thread.start`."""
    if blocks := _blocks_here():
        current.inherited[thread] = blocks
    code = projects_code(getattr(thread, "_target", None)) or projects_code(thread.run)
    if code and not thread.ident:
        jobs.by_thread[thread] = jobs.Job(id(code), starters_values=inherited_here())
        if current.may_use_cassette():
            work_of_thread[thread] = _hand_over(place_of(code))
    return original(thread)


def end_thread(original: Any, thread: threading.Thread) -> None:
    """Stands in for the method that a thread calls last. To wrap its `run` would show in each stack."""
    try:
        if work := work_of_thread.pop(thread, None):
            work.end()
    finally:
        original(thread)


def submit(original: Any, pool: Any, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Stands in for `ThreadPoolExecutor.submit`. A pool's thread may serve another block with each job."""
    blocks = _blocks_here()
    pickles_its_jobs = any(kind.__name__ == "InterpreterPoolExecutor" for kind in type(pool).__mro__)
    if pickles_its_jobs or not (blocks or current.may_use_cassette()):
        return original(pool, function, *args, **options)
    code = projects_code(_without_context(function))
    job = jobs.Job((id(pool), id(code)))
    place = place_of(code) if code else _place_of_library_job()
    work = _hand_over(place, is_busy=True) if place else None
    values = {variable: variable.get() for variable in jobs.passed_to_jobs}
    values |= inherited_here() | {enclosing_work: work}
    run = partial(_run_job, job, blocks, values, partial(function, *args, **options))
    jobs.pending.add(job)
    try:
        with cancellations.submitting(pool, work):
            future = original(pool, run)
    except BaseException:
        jobs.pending.discard(job)
        if work:
            work.end(is_event=False)
        raise
    future.add_done_callback(lambda _: jobs.pending.discard(job))
    if work:
        work.end_with(future)
    return future


def _place_of_library_job() -> str | None:
    """A library's function, such as a database query, is known by the project's that hands it over."""
    code = projects_caller(_GO_BETWEENS)
    return code and f"job of {place_of(code)}"


def _hand_over(place: str, *, is_busy: bool = False) -> Work:
    work = begin_work(place, is_busy=is_busy)
    note_started(work)
    return work


def _run_job(
    job: jobs.Job, blocks: list[object], values: dict[ContextVar[Any], Any], call: Callable[[], Any]
) -> Any:
    thread = threading.current_thread()
    job.thread_id, jobs.by_thread[thread] = thread.ident, job
    if blocks:
        current.inherited[thread] = blocks
    tokens = [variable.set(value) for variable, value in values.items()]
    try:
        return call()
    finally:
        for token in tokens:
            token.var.reset(token)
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
