"""What a thread does by itself while the threads and jobs that it started are running.

It may sleep, query a database or try a lock with a time limit, and no hook sees any of those. So each
stretch from one of its waits to the next is a piece of `Work`, if it lasts long enough to race a call.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .work import Work, current_work, enclosing_inline_work
from .work_hooks import begin_work

__tracebackhide__ = True

_PLACE = "between two waits"
STARTER = "starter"
"""The place of the work that stands for a thread like the main one. It ends with its cassette."""
_SHORTEST_STRETCH = 0.015


class _Starter(threading.local):
    """One thread's state. Other threads only take their work out of `started`."""

    def __init__(self) -> None:
        self.started: set[Work] = set()
        self.own_work: Work | None = None
        """What stands for a thread that is no work of the project's, such as the main one."""
        self.stretch: Work | None = None
        self.is_waiting = False

    def begin_own_work(self) -> None:
        """From the first work that it starts under a cassette, the thread has rivals for its locks."""
        if not self.current_own_work():
            if self.own_work:
                self.own_work.end(is_event=False)
            self.own_work = begin_work(STARTER)

    def current_own_work(self) -> Work | None:
        """None if it is left from an earlier test. A test's cassette may not have opened yet."""
        own = self.own_work
        return own if own and own.is_pending and (own.watcher or self.started) else None

    def begin_stretch(self, after: object = None) -> None:
        if self.started and self.stretch is None:
            self.stretch = begin_work(_PLACE, detail=id(after), is_busy=True)

    def end_stretch(self, *, may_be_event: bool) -> None:
        stretch, self.stretch = self.stretch, None
        if stretch:
            stretch.end(is_event=may_be_event and stretch.seconds >= _SHORTEST_STRETCH)


_starter = _Starter()


def current_asker() -> Work | None:
    """The work in whose name the calling code asks for permits."""
    work, inline = current_work(), enclosing_inline_work.get()
    if inline and inline.outer is work:
        return inline
    return work or _starter.current_own_work()


def note_started(work: Work) -> None:
    """Note that the calling thread hands `work` to another."""
    if is_in_loop():  # A loop's waits are not seen, but its tasks are.
        return
    started = _starter.started
    if not started:  # Any stretch is left from earlier work, perhaps another test's.
        _starter.end_stretch(may_be_event=False)
    if work.outer is None:
        _starter.begin_own_work()
    started.add(work)
    work.when_over.append(lambda _: started.discard(work))
    _starter.begin_stretch()


def note_reply() -> None:
    """Note that a call of the calling thread has ended. The time that it took is no work of the thread's."""
    if not _starter.is_waiting:
        _starter.end_stretch(may_be_event=False)
        _starter.begin_stretch()


@contextmanager
def waiting(subject: object, *, is_for_a_reply: bool = False, is_idle: bool = True) -> Iterator[None]:
    """Surrounds a wait of the calling thread for `subject`. Without `is_idle`, it may not have to wait."""
    if is_idle and (work := current_work()) and not is_in_loop():  # A loop waits only for a thread to start.
        work.is_busy = False
    if _starter.is_waiting:  # The inner wait holds a lock which the end of a stretch may need.
        yield
        return
    _starter.is_waiting = True
    try:
        _starter.end_stretch(may_be_event=not is_for_a_reply)
        yield
    finally:
        _starter.is_waiting = False
        if not is_for_a_reply:  # Or else a held reply would take this for the stretch that it waits for.
            _starter.begin_stretch(after=subject)


def is_in_loop() -> bool:
    asyncio = sys.modules.get("asyncio.events")
    return bool(asyncio and asyncio._get_running_loop())
