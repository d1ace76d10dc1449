"""The order in which work was handed to threads, which tells apart runs that are alike in all else.

Four threads that each ask for a sample of one prompt start in no fixed order. Their jobs do have one, so
their runs are stored in it, and take their recordings in it.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic_ns
from typing import Any
from weakref import WeakKeyDictionary

_numbers = itertools.count(1)

passed_to_jobs: list[ContextVar[Any]] = []
"""What a pool's job takes from the code that submits it, though a pool passes on no context."""


@dataclass(slots=True, eq=False)
class Job:
    """A function that was given to a pool of threads, or to a thread of its own."""

    batch: Hashable
    """The same for the jobs that run one function, in one pool. Only those have an order."""
    number: int = field(default_factory=_numbers.__next__)
    began_at: int = field(default_factory=monotonic_ns)
    """When it was handed over."""
    thread_id: int | None = None
    """That of a pool's thread, once the job has begun there."""
    is_in_line: bool = True
    """Whether later jobs wait for it, since it may yet make its first call."""
    is_waiting: bool = False
    """Whether it has come to that call, and waits for earlier jobs itself."""
    starters_values: dict[ContextVar[Any], Any] = field(default_factory=dict)
    """For a thread of its own: what each `Inherited` held where it was started."""

    def ahead(self) -> list[Job]:
        """The earlier jobs of its batch that are still in line."""
        others = [*pending, *filter(None, map(by_thread.get, threading.enumerate()))]
        return [
            job for job in others if job.is_in_line and job.batch == self.batch and job.number < self.number
        ]


# Each change to these is one operation, so there is no lock.
pending: set[Job] = set()
"""The pools' jobs that have not ended."""
by_thread: WeakKeyDictionary[threading.Thread, Job] = WeakKeyDictionary()
parallel_branch: ContextVar[Job | None] = ContextVar("agentroute_parallel_branch", default=None)
"""Stands for the task in which LangChain runs a parallel branch, where sync code would have a job."""


def current_job() -> Job | None:
    return by_thread.get(threading.current_thread())
