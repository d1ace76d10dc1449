"""The order in which work was handed to threads, which tells apart runs that are alike in all else.

Four threads that each ask for a sample of one prompt start in no fixed order. Their jobs do have one, so
their runs are stored in it, and take their recordings in it.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_numbers = itertools.count(1)


@dataclass(slots=True, eq=False)
class Job:
    """A function that was given to a pool of threads, or to a thread of its own."""

    batch: int
    """The `id` of the pool, or of the code that the thread runs. Only jobs of one batch have an order."""
    thread_id: int | None = None
    """That of its thread, once it has begun."""
    number: int = field(default_factory=_numbers.__next__)

    def ahead(self) -> list[Job]:
        """The earlier jobs of its batch that may yet make their first call."""
        earlier = itertools.takewhile(lambda job: job.number < self.number, list(_yet_to_call))
        return [job for job in earlier if job.batch == self.batch]

    def line_up(self) -> None:
        _yet_to_call[self] = None

    @contextmanager
    def running(self) -> Iterator[None]:
        self.thread_id = threading.get_ident()
        _by_thread[self.thread_id] = self
        try:
            yield
        finally:
            self.step_aside()
            _by_thread.pop(self.thread_id, None)

    def step_aside(self) -> None:
        """Hold no later job back any more."""
        _yet_to_call.pop(self, None)


# Each change to these is one dict operation, so there is no lock.
_yet_to_call: dict[Job, None] = {}
_by_thread: dict[int, Job] = {}


def current_job() -> Job | None:
    return _by_thread.get(threading.get_ident())
