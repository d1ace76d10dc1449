"""A deadline of the code under test: a wait with a time limit."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from .work import Work, name_of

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
    owner: Work | None = None
    """The task, thread or tool that set it."""
    due: float = 0.0
    """When it runs out, by `time.monotonic`."""
    timer: Any = None
    """asyncio's handle, which is cancelled if the deadline is met."""
    is_over: bool = False
    when_due: Callable[[], bool] | None = None
    """The cassette's say when the time is up: whether to give it a little longer."""
    is_behind_a_reply: Callable[[], bool] | None = None
    """Whether a reply that has arrived is still on its way through this event loop to the code."""

    def __post_init__(self) -> None:
        self.due = time.monotonic() + self.seconds

    @property
    def series(self) -> Series:
        return self.place, self.subject

    @property
    def place_and_owner(self) -> str:
        """What tells it from those that other tasks or threads set in the same function."""
        return f"{self.place} for {name_of(self.owner)}" if self.owner else self.place

    @property
    def is_pending(self) -> bool:
        return not (self.is_over or (self.timer and self.timer.cancelled()))

    def is_extended(self) -> bool:
        """Call this when it is due. If it is not given longer, it has run out."""
        self.is_over = not (self.when_due and self.when_due())
        return not self.is_over


latest_series: ContextVar[Series | None] = ContextVar("latest_series", default=None)
"""That of the project's last deadline in this task or thread, or in the one that started it."""
