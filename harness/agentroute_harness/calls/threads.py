"""The hooks that remember in which blocks a thread, or a job for a thread pool, was started.

A framework's thread has no context of its own. Without these, it could belong to any of the open blocks.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import current

__tracebackhide__ = True


def start_thread(original: Any, thread: threading.Thread) -> Any:
    """Stands in for `Thread.start`."""
    if blocks := _blocks_here():
        current.inherited[thread] = blocks
    return original(thread)


def submit(original: Any, pool: Any, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Stands in for `ThreadPoolExecutor.submit`. A pool's thread may serve another block with each job."""
    blocks = _blocks_here()

    def job() -> Any:
        current.inherited[threading.current_thread()] = blocks
        try:
            return function(*args, **options)
        finally:
            del current.inherited[threading.current_thread()]

    return original(pool, job) if blocks else original(pool, function, *args, **options)


def _blocks_here() -> list[object]:
    blocks: list[object] = []
    for kind in (current.cassettes, current.scripts, current.faults):
        with suppress(current.NoActiveBlock):
            blocks += kind.here()
    return blocks
