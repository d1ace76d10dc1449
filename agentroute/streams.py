"""Turning a run that emits events into a stream that yields them."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from .events import Event, EventResult
from .result import Result

__tracebackhide__ = True


class EventQueue:
    """The events on their way from a run to its reader. `events_of` makes one for each stream.

    A reader that leaves with a bare `break` gives no sign of it. So the run begins no tool or model call
    until the reader has taken every event and come back for more.
    """

    def __init__(self) -> None:
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._may_go_on = asyncio.Event()
        self._thread = threading.get_ident()

    def emit(self, event: Event) -> None:
        self._may_go_on.clear()
        self._events.put_nowait(event)

    def end(self) -> None:
        self._events.put_nowait(None)
        self._may_go_on.set()  # A task that a tool started may outlive the run.

    async def take(self) -> Event | None:
        """The next event, or None when the run has ended."""
        if self._events.empty():
            self._may_go_on.set()
        return await self._events.get()

    async def wait_for_reader(self) -> None:
        # On another thread this is part of a sync tool, which nothing stops once it has begun.
        while threading.get_ident() == self._thread and not self._may_go_on.is_set():
            await self._may_go_on.wait()


async def events_of(
    start: Callable[[EventQueue], Coroutine[Any, Any, Result[Any]]],
) -> AsyncGenerator[Event, None]:
    """Run `start` as a task, and yield what it emits and then its result. Closing cancels the task."""
    events = EventQueue()
    task = asyncio.create_task(start(events))

    def end_stream(_: object) -> None:
        if not task.cancelled():
            task.exception()  # If the reader has left, asyncio need not log an error that nobody wants.
        events.end()

    task.add_done_callback(end_stream)
    try:
        while event := await events.take():
            yield event
        yield EventResult(task.result())
    finally:
        if task.cancel():
            # Unlike awaiting the task, this lets it finish its clean-up if the reader is cancelled again.
            await asyncio.wait([task])
