"""The project's own work, which may race a call as a database lookup does a model.

Work is a task, a thread, a pool's job or a sleep. Its end takes a place in a cassette's order of events.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType, CoroutineType
from typing import Any

from ..libraries import is_library, place_of
from . import current
from .unwatched import Unwatched

__tracebackhide__ = True


@dataclass(slots=True, weakref_slot=True, eq=False)
class Work:
    """One piece of work. `begin_work` makes it, and gives it to the current cassette to watch."""

    place: str
    """The name of its function."""
    began_at: float = field(default_factory=time.monotonic)
    is_pending: bool = True
    open_calls: set[int] = field(default_factory=set)
    """The numbers of the calls that it waits for."""
    when_over: Callable[[bool], None] | None = None
    """Tells the cassette, and whether the end is to have a place in the order."""

    def end(self, *, is_event: bool = True) -> None:
        self.is_pending = False
        if self.when_over:
            self.when_over(is_event)

    def end_with(self, future: Any) -> None:
        future.add_done_callback(lambda done: self.end(is_event=not done.cancelled()))


enclosing_work: ContextVar[Work | None] = ContextVar("enclosing_work", default=None)
"""The innermost task, thread or job of the project's that the calling code is a part of."""
unwatched_work: Unwatched[Work] = Unwatched()
"""Only a test's cassette takes this, since what began before a block is no part of it."""


def begin_work(place: str) -> Work:
    work = Work(place)
    with suppress(current.NoActiveBlock):
        blocks = current.cassettes.entered_here()  # Not another thread's block, even the only one.
        if cassette := blocks[-1] if blocks else current.runner.cassette(may_open=False):
            cassette.watch_work(work)
        else:
            unwatched_work.add(work)
    return work


def as_part_of(work: Work, function: Callable[[], Any]) -> Any:
    token = enclosing_work.set(work)
    try:
        return function()
    finally:
        enclosing_work.reset(token)


def create_task(original: Any, loop: Any, coro: Any, *args: Any, **options: Any) -> Any:
    """Stands in for the event loop's `create_task`."""
    code = _projects_coroutine(coro) if current.may_use_cassette() else None
    if code is None:
        return original(loop, coro, *args, **options)
    work = begin_work(place_of(code))
    task = as_part_of(work, lambda: original(loop, coro, *args, **options))  # It copies that context.
    work.end_with(task)
    return task


def _projects_coroutine(coroutine: object) -> CodeType | None:
    """The code of a coroutine of the project's, or of `asyncio.to_thread`."""
    if not isinstance(coroutine, CoroutineType) or coroutine.cr_frame is None:
        return None
    module, code = coroutine.cr_frame.f_globals.get("__name__", ""), coroutine.cr_code
    return code if module == "asyncio.threads" or not is_library(module, code.co_filename) else None
