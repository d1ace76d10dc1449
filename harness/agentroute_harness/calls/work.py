"""The project's own work, which may race a call as a database lookup does a model.

Work is a task, a thread, a pool's job or a sleep. Its end takes a place in a cassette's order of events.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic_ns  # A test that mocks the clock counts on each call to `monotonic`.
from typing import Any
from weakref import WeakKeyDictionary


@dataclass(slots=True, weakref_slot=True, eq=False)
class Work:
    """One piece of work. `begin_work` makes it, and gives it to the current cassette to watch."""

    place: str
    """The name of its function."""
    detail: Hashable = None
    """What tells it from other work of that function in straight code, and not in a loop: a sleep's stack."""
    is_pending: bool = True
    led_to_a_call: bool = False
    """Whether it made a call, or what started it did before it started the same again."""
    open_calls: set[int] = field(default_factory=set)
    """The numbers of the calls that it waits for."""
    when_over: list[Callable[[bool], None]] = field(default_factory=list)
    """Each is told whether the end is to have a place in the order."""
    _began_at: int = field(default_factory=monotonic_ns)

    @property
    def seconds(self) -> float:
        """Since it began."""
        return (monotonic_ns() - self._began_at) / 1e9

    def end(self, *, is_event: bool = True) -> None:
        self.is_pending = False
        while self.when_over:
            self.when_over.pop()(is_event)

    def end_with(self, future: Any) -> None:
        future.add_done_callback(lambda done: self.end(is_event=not done.cancelled()))


enclosing_work: ContextVar[Work | None] = ContextVar("enclosing_work", default=None)
"""The innermost task or job of the project's that the calling code is a part of."""
work_of_thread: WeakKeyDictionary[threading.Thread, Work] = WeakKeyDictionary()


def current_work() -> Work | None:
    """The project's task, job or thread that the calling code is a part of."""
    return enclosing_work.get() or work_of_thread.get(threading.current_thread())
