"""A deadline of the code under test: a wait with a time limit."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType
from typing import Any
from weakref import ref

Series = tuple[str, int]
"""The place and subject that the deadlines of one loop have in common."""


@dataclass(slots=True, weakref_slot=True, eq=False)
class Deadline:
    """One wait with a time limit. A hook makes it, and gives it to the current cassette to watch."""

    place: str
    """The name of the function that set it."""
    is_in_library: bool
    seconds: float
    subject: int
    """A number for who waits and for what. A loop that polls has the same each time."""
    is_work: bool = False
    """Whether it is no wait, but a task or a job of the project's. It runs out when that is done."""
    has_called: bool = False
    """For work: whether it has made a call."""
    due: float = 0.0
    """When it runs out, by `time.monotonic`."""
    timer: Any = None
    """asyncio's handle, which is cancelled if the deadline is met."""
    is_over: bool = False
    when_due: Callable[[], bool] | None = None
    """The cassette's say when the time is up: whether to give it a little longer."""

    def __post_init__(self) -> None:
        self.due = time.monotonic() + self.seconds

    @property
    def series(self) -> Series:
        return self.place, self.subject

    @property
    def is_pending(self) -> bool:
        return not (self.is_over or (self.timer and self.timer.cancelled()))

    def is_extended(self) -> bool:
        """Call this when it is due. If it is not given longer, it has run out."""
        self.is_over = not (self.when_due and self.when_due())
        return not self.is_over


class Unwatched:
    """Deadlines that were set under no cassette. A test's opens only at its first model call.

    They are held weakly, since an asyncio timer keeps alive all that its task's context refers to.
    """

    def __init__(self) -> None:
        self._deadlines: deque[ref[Deadline]] = deque(maxlen=1000)

    def add(self, deadline: Deadline) -> None:
        self._deadlines.append(ref(deadline))

    def take(self) -> list[Deadline]:
        """Those that are still pending, for a cassette that opens now."""
        taken = []
        with suppress(IndexError):
            while True:
                taken.append(self._deadlines.popleft()())
        return [each for each in taken if each and each.is_pending]


def place_of(code: CodeType) -> str:
    return code.co_qualname.rpartition("<locals>.")[2]


latest_series: ContextVar[Series | None] = ContextVar("latest_series", default=None)
"""That of the project's last deadline in this task or thread, or in the one that started it."""
enclosing_work: ContextVar[tuple[Deadline, ...]] = ContextVar("enclosing_work", default=())
"""The project's tasks and jobs that the calling code is a part of."""
