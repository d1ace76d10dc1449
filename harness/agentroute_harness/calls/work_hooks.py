"""Showing a cassette the work that the project begins, and the hooks on asyncio's tasks and queues."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from types import CodeType, CoroutineType
from typing import Any

from ..libraries import is_library, place_of
from . import current
from .jobs import Job, parallel_branch
from .unwatched import Unwatched
from .work import Work, current_work, enclosing_inline_work, enclosing_work, note_effect, note_wait

__tracebackhide__ = True

unwatched_work: Unwatched[Work] = Unwatched()
"""Only a test's cassette takes this, since what began before a block is no part of it."""


def begin_work(
    place: str, detail: Hashable = None, *, is_busy: bool = False, outer: Work | None = None
) -> Work:
    """Have the current cassette watch work that the calling task or thread starts now."""
    work = Work(place, detail, is_busy, outer or current_work())
    with suppress(current.NoActiveBlock), current.runner.opening_lock():
        blocks = current.cassettes.entered_here()  # Not another thread's block, even the only one.
        if not blocks and work.outer and work.outer.watcher:  # A job's tool may run on an older thread.
            blocks = current.cassettes.here()
        if cassette := blocks[-1] if blocks else current.runner.cassette(may_open=False):
            cassette.watch_work(work)
        else:
            unwatched_work.add(work)
    return work


@contextmanager
def inline_work(place: str | None) -> Iterator[None]:
    """Surround work that a library runs, such as a tool, in a task or on a thread that is its own.

    Its calls still belong to whatever runs the library, whose number tells alike runs apart.
    """
    if not (place and current.may_use_cassette()):
        yield
        return
    work = begin_work(place)
    token = enclosing_inline_work.set(work)
    try:
        yield
    except BaseException as error:
        work.end(is_event=isinstance(error, Exception))  # A cancellation is no event.
        raise
    finally:
        work.end()
        with suppress(ValueError):  # An abandoned coroutine is closed in another context than it ran in.
            enclosing_inline_work.reset(token)


def create_task(original: Any, loop: Any, coro: Any, *args: Any, **options: Any) -> Any:
    """Stands in for the event loop's `create_task`."""
    create = partial(original, loop, coro, *args, **options)
    if not current.may_use_cassette():
        return create()
    if code := _projects_coroutine(coro):
        work = begin_work(place_of(code), is_busy=code.co_name == "to_thread")
        task = _create_with(enclosing_work, work, create)
        work.end_with(task)
        return task
    if getattr(coro, "__qualname__", "").startswith("RunnableParallel."):
        return _create_with(parallel_branch, Job(None), create)
    return create()


def put(original: Any, queue: object, item: object) -> Any:
    """Stands in for `asyncio.Queue.put_nowait`, through which each item is added."""
    note_effect()
    return original(queue, item)


def get(original: Any, queue: object) -> Any:
    """Stands in for `asyncio.Queue.get_nowait`, through which each item is taken."""
    note_wait()
    return original(queue)


def _projects_coroutine(coroutine: object) -> CodeType | None:
    """The code of a coroutine of the project's, or of `asyncio.to_thread`."""
    if not isinstance(coroutine, CoroutineType) or coroutine.cr_frame is None:
        return None
    module, code = coroutine.cr_frame.f_globals.get("__name__", ""), coroutine.cr_code
    if module == "anyio._core._tasks":  # A task group wraps each coroutine that it is given.
        return _projects_coroutine(getattr(coroutine.cr_frame.f_locals.get("self"), "_coro", None))
    return code if module == "asyncio.threads" or not is_library(module, code.co_filename) else None


def _create_with(variable: ContextVar[Any], value: object, create: Callable[[], Any]) -> Any:
    token = variable.set(value)
    try:
        return create()  # The task copies this context.
    finally:
        variable.reset(token)
