"""The hooks that give a semaphore's or an asyncio lock's permits in their recorded order.

Whoever has the permit makes the next call, so a replay can keep to the order of calls only if it keeps to
this one. To get a permit is a piece of `Work`, which first waits for its turn.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..libraries import place_of, projects_caller
from . import current
from .work import Work, current_work, note_wait, permit_place
from .work_hooks import begin_work

__tracebackhide__ = True

# Their frames lie between the code that asks for a permit and the hook.
_GO_BETWEENS = (__name__, "agentroute_harness.http.hooks", "asyncio.locks", "contextlib")
_MOST_WITHOUT_A_CALL = 100
"""More permits than this guard a busy loop, which to watch would slow many times over."""


def acquire(original: Any, semaphore: object, *args: Any, **options: Any) -> Any:
    """Stands in for `threading.Semaphore.acquire`. With any argument, its caller may not wait for long."""
    permit = None if args or options else _begin_permit(semaphore)
    if permit is None:
        return original(semaphore, *args, **options)

    from .drivers import drive

    with _ending(permit):
        if permit.wait_for_turn:
            drive(permit.wait_for_turn())
        return original(semaphore)


async def acquire_async(original: Any, lock: object) -> Any:
    """Stands in for the `acquire` of asyncio's `Semaphore` and `Lock`."""
    permit = _begin_permit(lock)
    if permit is None:
        return await original(lock)

    from .drivers import drive_async

    with _ending(permit):
        if permit.wait_for_turn:
            await drive_async(permit.wait_for_turn())
        return await original(lock)


def start_in_order(original: Any, awaitables: Any, **options: Any) -> Any:
    """Stands in for `asyncio.as_completed`, which starts coroutines in an order that is new each time."""
    asyncio = sys.modules["asyncio"]
    is_one = asyncio.isfuture(awaitables) or asyncio.iscoroutine(awaitables)
    if current.may_use_cassette() and asyncio._get_running_loop() and not is_one:
        awaitables = [asyncio.ensure_future(each) for each in dict.fromkeys(awaitables)]
    return original(awaitables, **options)


def _begin_permit(lock: object) -> Work | None:
    """None unless the project's own code asks for it, in a task, a thread or a job of its own."""
    asker = current_work()
    if not asker or asker.permits_since_a_call >= _MOST_WITHOUT_A_CALL:
        return None
    if not (code := projects_caller(_GO_BETWEENS)):
        return None
    asker.permits_since_a_call += 1
    note_wait()
    current.runner.open_if_kept()  # The first permits are given before the first call.
    return begin_work(permit_place(place_of(code), asker), detail=id(lock))


@contextmanager
def _ending(permit: Work) -> Iterator[None]:
    try:
        yield
    except BaseException:
        permit.end(is_event=False)
        raise
    permit.end()
