"""The hooks that show a cassette when the project's own tasks and pools' jobs end.

Such work may race a call, as a database lookup does a model. Its end takes a place in the order of events
just as a deadline's does, so it is watched as a `Deadline`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from types import CodeType, CoroutineType
from typing import Any

from ..libraries import is_library
from . import current
from .deadlines import Deadline, Unwatched, enclosing_work, place_of

__tracebackhide__ = True

unwatched_work = Unwatched()
"""Only a test's cassette takes this, since what began before a block is no part of it."""


def create_task(original: Any, loop: Any, coro: Any, *args: Any, **options: Any) -> Any:
    """Stands in for the event loop's `create_task`."""
    code = _projects_coroutine(coro) if current.may_use_cassette() else None
    if code is None:
        return original(loop, coro, *args, **options)
    work = begin_work(code)
    task = as_part_of(work, lambda: original(loop, coro, *args, **options))  # It copies that context.
    end_with(task, work)
    return task


def begin_work(code: CodeType) -> Deadline:
    """Have the current cassette watch a task or a job that is to run `code`."""
    work = Deadline(place_of(code), is_in_library=False, seconds=0, subject=0, is_work=True)
    with suppress(current.NoActiveBlock):
        blocks = current.cassettes.entered_here()  # Not another thread's block, even the only one.
        if cassette := blocks[-1] if blocks else current.runner.cassette(may_open=False):
            cassette.watch(work)
        else:
            unwatched_work.add(work)
    return work


def as_part_of(work: Deadline, function: Callable[[], Any]) -> Any:
    token = enclosing_work.set((*(each for each in enclosing_work.get() if each.is_pending), work))
    try:
        return function()
    finally:
        enclosing_work.reset(token)


def end_with(future: Any, work: Deadline) -> None:
    def end(future: Any) -> None:
        if not future.cancelled():
            work.is_extended()  # Work never is, so this only tells the cassette.
        work.is_over = True

    future.add_done_callback(end)


def _projects_coroutine(coroutine: object) -> CodeType | None:
    """The code of a coroutine of the project's, or of `asyncio.to_thread`."""
    if not isinstance(coroutine, CoroutineType) or coroutine.cr_frame is None:
        return None
    module, code = coroutine.cr_frame.f_globals.get("__name__", ""), coroutine.cr_code
    return code if module == "asyncio.threads" or not is_library(module, code.co_filename) else None
