"""The hooks that give a semaphore's or a lock's permits in their recorded order.

Whoever has the permit makes the next call, so a replay can keep to the order of calls only if it keeps to
this one. To get a permit is a piece of `Work`, which first waits for its turn.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from ..libraries import is_library_frame, place_of, projects_caller
from . import current
from .starters import is_in_loop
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
    with _ending(permit):
        _wait_for_turn(permit)
        return original(semaphore)


def acquire_lock(lock: Any, caller: FrameType | None) -> Any:
    """Take a `threading.Lock` or `RLock` of the project's, for the code that runs in `caller`."""
    permit = _begin_lock_permit(lock, caller) if caller else None
    if permit is None:
        return lock.acquire()
    with _ending(permit):
        _wait_for_turn(permit)
        return lock.acquire()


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
    if not (asker and (code := projects_caller(_GO_BETWEENS)) and _count_permit(asker, code)):
        return None
    note_wait()
    current.runner.open_if_kept()  # The first permits are given before the first call.
    return begin_work(permit_place(place_of(code), asker), detail=id(lock))


def _begin_lock_permit(lock: Any, caller: FrameType) -> Work | None:
    """Likewise. None too for a thread that has the lock already, or whose event loop a wait would stop."""
    asker, code = current_work(), caller.f_code
    if not (asker and _count_permit(asker, code)) or is_in_loop():
        return None
    is_held = hasattr(lock, "_is_owned") and lock._is_owned()
    if is_held or is_library_frame(caller):
        return None
    current.runner.open_if_kept()
    place = permit_place(f"lock of {place_of(code)}", asker)  # Apart from a semaphore's in that function.
    return begin_work(place, detail=caller.f_lasti, is_of_a_lock=True)


def _count_permit(asker: Work, function: CodeType) -> bool:
    """Count one more that is asked for in `function`, and say whether it is still to be watched."""
    counts, name = asker.permits_since_a_call, function.co_qualname
    counts[name] = count = counts.get(name, 0) + 1
    return count <= _MOST_WITHOUT_A_CALL


def _wait_for_turn(permit: Work) -> None:
    if permit.wait_for_turn:
        from .drivers import drive

        drive(permit.wait_for_turn())


@contextmanager
def _ending(permit: Work) -> Iterator[None]:
    try:
        yield
    except BaseException:
        permit.end(is_event=False)
        raise
    permit.end()
