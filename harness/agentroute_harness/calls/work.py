"""The project's own work, which may race a call as a database lookup does a model.

Work is a task, a thread, a pool's job or a sleep. Its end takes a place in a cassette's order of events.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True, weakref_slot=True, eq=False)
class Work:
    """One piece of work. `begin_work` makes it, and gives it to the current cassette to watch."""

    place: str
    """The name of its function."""
    began_at: float = field(default_factory=time.monotonic)
    is_pending: bool = True
    open_calls: set[int] = field(default_factory=set)
    """The numbers of the calls that it waits for."""
    when_over: Callable[[bool], None] | None = None
    """Tells the cassette, and whether the end is to have a place in the order."""

    def end(self, *, is_event: bool = True) -> None:
        self.is_pending = False
        if self.when_over:
            self.when_over(is_event)

    def end_with(self, future: Any) -> None:
        future.add_done_callback(lambda done: self.end(is_event=not done.cancelled()))


enclosing_work: ContextVar[Work | None] = ContextVar("enclosing_work", default=None)
"""The innermost task, thread or job of the project's that the calling code is a part of."""
