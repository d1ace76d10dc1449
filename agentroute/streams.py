"""Turning a run that emits events into a stream that yields them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from .events import Event, EventResult
from .result import Result

__tracebackhide__ = True

Emit = Callable[[Event], None]


async def events_of(start: Callable[[Emit], Coroutine[Any, Any, Result[Any]]]) -> AsyncGenerator[Event, None]:
    """Run `start(emit)` as a task, and yield what it emits and then its result. Closing cancels the task."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    task = asyncio.create_task(start(events.put_nowait))

    def end_stream(_: object) -> None:
        if not task.cancelled():
            task.exception()  # If the reader has left, asyncio need not log an error that nobody wants.
        events.put_nowait(None)

    task.add_done_callback(end_stream)
    try:
        while event := await events.get():
            yield event
        yield EventResult(task.result())
    finally:
        if task.cancel():
            # Unlike awaiting the task, this lets it finish its clean-up if the reader is cancelled again.
            await asyncio.wait([task])
