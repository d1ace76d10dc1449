"""The hooks that give the permits of semaphores and locks, and a queue's items, in their recorded order.

Whoever has the permit makes the next call, so a replay can keep to the order of calls only if it keeps to
this one. To get a permit is a piece of `Work`, which first waits for its turn. An item counts as a permit.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ..libraries import place_of, projects_caller
from . import current, timers
from .starters import current_asker, is_in_loop, waiting
from .work import OF_A_LOCK, OF_A_QUEUE, Work, note_wait, permit_place
from .work_hooks import begin_work

__tracebackhide__ = True

# Their frames lie between the code that asks for a permit and the hook.
_GO_BETWEENS = {
    __name__,
    "agentroute_harness.calls.locks",
    "agentroute_harness.http.hooks",
    "anyio._backends._asyncio",
    "anyio._core._synchronization",
    "asyncio.locks",
    "contextlib",
    "queue",
    "threading",
}
_MOST_WITHOUT_A_CALL = 100
"""More permits than this guard a busy loop, which to watch would slow many times over."""


def acquire(original: Any, semaphore: object, *args: Any, **options: Any) -> Any:
    """Stands in for `threading.Semaphore.acquire`. With any argument, its caller may not wait for long."""
    if args or options:
        return original(semaphore, *args, **options)
    return _take(semaphore, "", partial(original, semaphore))


def acquire_lock(lock: Any) -> Any:
    """Take a `threading.Lock` or `RLock` of the project's."""
    return _take(lock, OF_A_LOCK, lock.acquire)


def get(original: Any, queue: object, *args: Any, **options: Any) -> Any:
    """Stands in for `queue.Queue.get`."""
    return _take(queue, OF_A_QUEUE, partial(original, queue, *args, **options))


def get_simple(original: Any, queue: object, *args: Any, **options: Any) -> Any:
    """Stands in for `SimpleQueue.get`."""
    return get(partial(timers.get, original), queue, *args, **options)


async def acquire_async(original: Any, lock: object) -> Any:
    """Stands in for the `acquire` of asyncio's and anyio's semaphores and locks."""
    return await _take_async(lock, "", partial(original, lock))


async def get_async(original: Any, queue: object) -> Any:
    """Stands in for `asyncio.Queue.get`."""
    return await _take_async(queue, OF_A_QUEUE, partial(original, queue))


def start_in_order(original: Any, awaitables: Any, **options: Any) -> Any:
    """Stands in for `asyncio.as_completed`, which starts coroutines in an order that is new each time."""
    asyncio = sys.modules["asyncio"]
    is_one = asyncio.isfuture(awaitables) or asyncio.iscoroutine(awaitables)
    if current.may_use_cassette() and asyncio._get_running_loop() and not is_one:
        awaitables = [asyncio.ensure_future(each) for each in dict.fromkeys(awaitables)]
    return original(awaitables, **options)


def _begin_permit(source: Any, kind: str, *, can_await: bool = False) -> Work | None:
    """None unless the project's own code asks for it, in a task, a thread or a tool."""
    asker = current_asker()
    # The first count saves a busy loop from looking for its function.
    if not (asker and _count_permit(asker, id(source))):
        return None
    code = projects_caller(_GO_BETWEENS)
    if not (code and _count_permit(asker, code.co_qualname)):
        return None
    if not can_await and is_in_loop():  # To wait for its turn would stop the loop.
        return None
    if kind != OF_A_LOCK:
        note_wait()
    elif hasattr(source, "_is_owned") and source._is_owned():
        return None
    current.runner.open_if_kept()  # The first permits are given before the first call.
    return begin_work(permit_place(kind + place_of(code), asker), id(source), outer=asker)


def _count_permit(asker: Work, source_or_function: int | str) -> bool:
    """Count one more that `asker` asks for, and say whether it is still to be watched."""
    counts = asker.permits_since_a_call
    counts[source_or_function] = count = counts.get(source_or_function, 0) + 1
    return count <= _MOST_WITHOUT_A_CALL


def _take(source: object, kind: str, take: Callable[[], Any]) -> Any:
    permit = _begin_permit(source, kind)
    if permit is None:
        return take()
    with waiting(source, is_idle=False), _ending(permit):
        if permit.wait_for_turn:
            from .drivers import drive

            drive(permit.wait_for_turn())
        return take()


async def _take_async(source: object, kind: str, take: Callable[[], Any]) -> Any:
    permit = _begin_permit(source, kind, can_await=True)
    if permit is None:
        return await take()
    with _ending(permit):
        if permit.wait_for_turn:
            from .drivers import drive_async

            await drive_async(permit.wait_for_turn())
        return await take()


@contextmanager
def _ending(permit: Work) -> Iterator[None]:
    try:
        yield
    except BaseException:
        permit.end(is_event=False)
        raise
    permit.end()
