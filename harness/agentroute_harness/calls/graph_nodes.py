"""The hooks that see each run of a LangGraph node as a piece of `Work`.

A node is the project's code, but LangGraph runs it in a task or a job of its own, which the other hooks
leave alone. Parallel nodes are streamed in the order in which they end.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import current
from .work import enclosing_work
from .work_hooks import begin_work

__tracebackhide__ = True


def run_node(original: Any, task: Any, *args: Any, **options: Any) -> Any:
    with _as_work(task):
        return original(task, *args, **options)


async def run_node_async(original: Any, task: Any, *args: Any, **options: Any) -> Any:
    with _as_work(task):
        return await original(task, *args, **options)


@contextmanager
def _as_work(task: Any) -> Iterator[None]:
    if not current.may_use_cassette():
        yield
        return
    work = begin_work(f"node {task.name}")
    token = enclosing_work.set(work)
    try:
        yield
    except asyncio.CancelledError:
        work.end(is_event=False)
        raise
    finally:
        work.end()
        with suppress(ValueError):  # An abandoned coroutine is closed in another context than it ran in.
            enclosing_work.reset(token)
