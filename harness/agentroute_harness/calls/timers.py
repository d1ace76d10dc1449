"""The hooks that show a cassette the deadlines of the code under test, and when they run out.

A deadline is a wait with a time limit: asyncio's `timeout`, `wait_for`, `wait` and `call_later`, or a
`timeout=` on a future, a queue, an event or a thread. So are an alarm, a `threading.Timer` and a task that
only sleeps, which exist to race something. Any other of the project's sleeps in a task is `Work`.
"""

from __future__ import annotations

import itertools
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..libraries import is_built_in, is_installed, is_library, place_of
from . import current
from .deadlines import Deadline, latest_series
from .starters import current_asker, waiting
from .unwatched import Unwatched
from .work_hooks import begin_work

__tracebackhide__ = True

# Their frames lie between the code that sets a deadline and the hook.
_TIMER_PACKAGES = (
    "anyio",
    "async_timeout",
    "asyncio",
    "concurrent",
    "contextlib",
    "multiprocessing",
    "queue",
    "threading",
)
_HOOK_MODULES = (__name__, "agentroute_harness.calls.permits", "agentroute_harness.http.hooks")
_FUTURE_MODULES = ("_asyncio", "asyncio.futures", "asyncio.tasks", "concurrent.futures._base")
_EXTENSION = 0.05
_MOST_STEPS = 128
"""Of an event loop: enough for several replies that arrived together to reach the code one by one."""
_ALARM_LEAD = 0.02


class _Setter(NamedTuple):
    """What the stack shows of a `Deadline`, under the same names."""

    place: str
    is_in_library: bool
    subject: int
    sleeps_at: tuple[int, ...] | None = None
    """For a sleep, which is work and no deadline: how far each function on the stack has got."""


_serials: WeakKeyDictionary[object, int] = WeakKeyDictionary()
_next_serial = itertools.count(1)

_alarm_cleared = threading.Event()

_unwatched: Unwatched[Deadline] = Unwatched()


def take_unwatched() -> list[Deadline]:
    """The deadlines that are pending under no cassette, for one that opens now."""
    return [each for each in _unwatched.take() if each.due > time.monotonic()]


def call_at(
    original: Any, loop: Any, when: float, callback: Callable[..., Any], *args: Any, **options: Any
) -> Any:
    """Stands in for the event loop's `call_at`, through which each of asyncio's timers is set."""
    asyncio = sys.modules["asyncio"]
    is_valid = callable(callback) and isinstance(when, int | float) and loop.is_running()
    setter = _setter(sys._getframe(), asyncio.current_task(loop)) if is_valid else None
    if setter is None or setter.sleeps_at is not None:
        if setter and args and asyncio.isfuture(args[0]) and current.may_use_cassette():
            begin_work(f"sleep in {setter.place}", setter.sleeps_at, is_busy=True).end_with(args[0])
        return original(loop, when, callback, *args, **options)
    deadline = _begin(when - loop.time(), setter)

    def expire(*arguments: Any, steps_left: int = _MOST_STEPS) -> None:
        if not deadline.is_pending:  # It was met during an extension.
            return
        # A reply that came first must also reach the code first, as it will in a replay.
        if steps_left and deadline.is_behind_a_reply and deadline.is_behind_a_reply():
            loop.call_soon(partial(expire, *arguments, steps_left=steps_left - 1))
        elif deadline.is_extended():
            original(loop, loop.time() + _EXTENSION, expire, *arguments)
        else:
            callback(*arguments)

    deadline.timer = original(loop, when, expire, *args, **options)
    return deadline.timer


def wait(original: Any, condition: Any, timeout: float | None = None) -> Any:
    """Stands in for `Condition.wait`, on which futures, queues and events all wait."""
    return _watch_wait(condition, timeout, lambda seconds: original(condition, seconds))


def get(original: Any, simple_queue: Any, block: bool = True, timeout: float | None = None) -> Any:
    """Stands in for `SimpleQueue.get`, which is written in C and so waits on no condition."""
    if not block:
        return original(simple_queue, block, timeout)
    items = []

    def has_item(seconds: float | None) -> bool:
        with suppress(queue.Empty):
            items.append(original(simple_queue, block, seconds))
        return bool(items)

    if not _watch_wait(simple_queue, timeout, has_item):
        raise queue.Empty
    return items.pop()


def join(original: Any, thread: Any, timeout: float | None = None) -> None:
    """Stands in for `Thread.join`."""

    def has_ended(seconds: float | None) -> bool:
        original(thread, seconds)
        return not thread.is_alive()

    _watch_wait(thread, timeout, has_ended)


def alarm(original: Any, seconds: int, /) -> Any:
    """Stands in for `signal.alarm`."""
    left = original(seconds)
    _follow_alarm(seconds)
    return left


def set_interval_timer(original: Any, which: int, seconds: float, interval: float = 0.0, /) -> Any:
    """Stands in for `signal.setitimer`."""
    before = original(which, seconds, interval)
    if which == sys.modules["signal"].ITIMER_REAL:
        _follow_alarm(0 if interval else seconds)
    return before


def _follow_alarm(seconds: float) -> None:
    """Take note of the process's one alarm, in place of any earlier one. 0 seconds is for none.

    A signal's handler may interrupt code that holds a cassette's lock, so a thread says when it is due.
    """
    global _alarm_cleared
    _alarm_cleared.set()
    setter = _setter(sys._getframe(), None) if seconds else None
    if setter is None:
        return
    deadline = _begin(seconds, setter)
    cleared = _alarm_cleared = threading.Event()

    def follow() -> None:
        # A moment early, since the cassette may close as soon as the alarm has rung.
        if not cleared.wait(deadline.due - _ALARM_LEAD - time.monotonic()):
            deadline.is_extended()  # The system's alarm rings whatever the answer.
        deadline.is_over = True

    threading.Thread(target=follow, name="agentroute-alarm", daemon=True).start()


def _watch_wait(subject: object, timeout: float | None, wait_for: Callable[[float | None], bool]) -> bool:
    """Block in `wait_for`, which says whether `subject` came within so many seconds."""
    if timeout is None and (asker := current_asker()):
        asker.last_blocked = time.monotonic_ns()
    with waiting(subject):
        if isinstance(timeout, int | float) and (setter := _setter(sys._getframe(), subject)):
            return _wait_under(_begin(timeout, setter), wait_for)
        return wait_for(timeout)


def _wait_under(deadline: Deadline, wait_for: Callable[[float], bool]) -> bool:
    timeout = deadline.seconds
    try:
        while not wait_for(timeout):
            if not deadline.is_extended():
                return False
            timeout = _EXTENSION
        return True
    finally:
        deadline.is_over = True


def _begin(seconds: float, setter: _Setter) -> Deadline:
    """Have the current cassette watch a deadline that is being set."""
    deadline = Deadline(setter.place, setter.is_in_library, max(seconds, 0), setter.subject, current_asker())
    with suppress(current.NoActiveBlock):
        if cassette := current.cassette(may_open=False):
            cassette.watch_deadline(deadline)
        else:
            _unwatched.add(deadline)
        if not deadline.is_in_library:
            latest_series.set(deadline.series)
    return deadline


def _setter(frame: FrameType | None, subject: object) -> _Setter | None:
    """Who is setting a timer, found by going up the stack from the hook. None if it is not watched."""
    called = ""
    while frame:
        module: str = frame.f_globals.get("__name__", "")
        package, code = module.partition(".")[0], frame.f_code
        if module == "asyncio.events":  # The loop itself: the timer is set by a task's outermost function.
            return _Setter(called, False, id(subject)) if called in ("sleep", "wait", "wait_for") else None
        if code is threading.Timer.run.__code__:
            return _timers_function(frame.f_locals["self"].function)
        if module == "concurrent.futures._base" and code.co_name == "wait":
            subject = None  # It makes a new event each time.
        if module not in _HOOK_MODULES and package not in _TIMER_PACKAGES:
            if is_built_in(module):
                return None
            place = place_of(code)
            if is_library(module, code.co_filename):
                return None if called == "sleep" else _Setter(place, True, id(subject))
            if called == "sleep":
                return _Setter(
                    place, False, id(subject), sleeps_at=tuple(each.f_lasti for each, _ in walk_stack(frame))
                )
            # A loop over several futures has another in a variable each time, and one that polls has not.
            futures = filter(_is_future, list(frame.f_locals.values()))
            return _Setter(place, False, hash(tuple(map(_serial_of, (subject, *futures)))))
        called, frame = code.co_name, frame.f_back
    return None


def _timers_function(function: object) -> _Setter:
    """A `threading.Timer` waits on a thread of its own, so the function that it will call stands for it."""
    code = getattr(function, "__code__", None)
    return _Setter("Timer", code is not None and is_installed(code.co_filename), id(code))


def _is_future(value: object) -> bool:
    return type(value).__module__ in _FUTURE_MODULES and hasattr(value, "add_done_callback")


def _serial_of(value: object) -> int:
    """A number for `value` alone. Its `id` may pass to the next future as soon as it is gone."""
    return 0 if value is None else _serials.setdefault(value, next(_next_serial))
