"""What a thread does by itself while the threads and jobs that it started are running.

It may sleep, query a database or try a lock with a time limit, and no hook sees any of those. So each
stretch from one of its waits to the next is a piece of `Work`, if it lasts long enough to race a call.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .work import Work, current_work
from .work_hooks import begin_work

__tracebackhide__ = True

_PLACE = "between two waits"
_SHORTEST_STRETCH = 0.015


class _Starter(threading.local):
    """One thread's state. Other threads only take their work out of `started`."""

    def __init__(self) -> None:
        self.started: set[Work] = set()
        self.stretch: Work | None = None
        self.is_waiting = False

    def begin_stretch(self, after: object = None) -> None:
        if self.started and self.stretch is None:
            self.stretch = begin_work(_PLACE, detail=id(after), is_busy=True)

    def end_stretch(self, *, may_be_event: bool) -> None:
        stretch, self.stretch = self.stretch, None
        if stretch:
            stretch.end(is_event=may_be_event and stretch.seconds >= _SHORTEST_STRETCH)


_starter = _Starter()


def note_started(work: Work) -> None:
    """Note that the calling thread hands `work` to another."""
    if is_in_loop():  # A loop's waits are not seen, but its tasks are.
        return
    started = _starter.started
    if not started:  # Any stretch is left from earlier work, perhaps another test's.
        _starter.end_stretch(may_be_event=False)
    started.add(work)
    work.when_over.append(lambda _: started.discard(work))
    _starter.begin_stretch()


def note_reply() -> None:
    """Note that a call of the calling thread has ended. The time that it took is no work of the thread's."""
    if _starter.stretch:
        _starter.end_stretch(may_be_event=False)
        _starter.begin_stretch()


@contextmanager
def waiting(subject: object, *, is_for_a_reply: bool = False) -> Iterator[None]:
    """Surrounds a wait of the calling thread for `subject`."""
    if _starter.is_waiting:  # The inner wait holds a lock which the end of a stretch may need.
        yield
        return
    _starter.is_waiting = True
    if (work := current_work()) and not is_in_loop():  # A loop waits only for a thread to start.
        work.is_busy = False
    try:
        _starter.end_stretch(may_be_event=not is_for_a_reply)
        yield
    finally:
        _starter.is_waiting = False
        _starter.begin_stretch(after=subject)


def is_in_loop() -> bool:
    asyncio = sys.modules.get("asyncio.events")
    return bool(asyncio and asyncio._get_running_loop())
