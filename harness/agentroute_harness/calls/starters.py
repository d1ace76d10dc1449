"""What a thread does by itself while the threads and jobs that it started are running.

It may sleep, query a database or try a lock with a time limit, and no hook sees any of those. So each
stretch from one of its waits to the next is a piece of `Work`, if it lasts long enough to race a call.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from .work import Work
from .work_hooks import begin_work

__tracebackhide__ = True

_PLACE = "between two waits"
_SHORTEST_STRETCH = 0.015


class _Starter(threading.local):
    """One thread's state. Only that thread uses it."""

    def __init__(self) -> None:
        self.started: deque[Work] = deque()
        self.stretch: Work | None = None

    def begin_stretch(self) -> None:
        while self.started and not self.started[0].is_pending:
            self.started.popleft()
        if self.started and self.stretch is None:
            self.stretch = begin_work(_PLACE)


_starter = _Starter()


def note_started(work: Work) -> None:
    """Note that the calling thread hands `work` to another."""
    if _starter.stretch and not any(each.is_pending for each in _starter.started):
        _starter.stretch.end(is_event=False)  # It is left from earlier work, perhaps another test's.
        _starter.stretch = None
    _starter.started.append(work)
    _starter.begin_stretch()


@contextmanager
def waiting() -> Iterator[None]:
    """Surrounds a wait of the calling thread for another."""
    stretch, _starter.stretch = _starter.stretch, None
    if stretch:
        stretch.end(is_event=time.monotonic() - stretch.began_at >= _SHORTEST_STRETCH)
    try:
        yield
    finally:
        _starter.begin_stretch()
