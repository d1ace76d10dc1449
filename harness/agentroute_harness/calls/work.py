"""The project's own work, which may race a call as a database lookup does a model.

Work is a task, a thread, a pool's job, a tool, a sleep or the wait for a permit. Its end takes a place in a
cassette's order of events.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic_ns  # A test that mocks the clock counts on each call to `monotonic`.
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from .chain import Flow

_PERMIT = "permit in "
_CANCELLATION = "cancellation for "
# In a permit's place, these come before the function. A semaphore and a task's lock have nothing there.
OF_A_LOCK = "lock of "
OF_A_QUEUE = "queue of "


class JobWatcher(Protocol):
    """A cassette's timeline, as far as the hooks on cancelling a pool's job need to know it.

    A cancellation is in time if the job has not started, and so never does.
    """

    def note_cancellation(self, job: Work, *, is_in_time: bool) -> None:
        """Note that the code has tried to cancel `job`."""

    def expects_cancellation(self, job: Work, *, is_in_time: bool) -> bool:
        """Whether the recording has such a cancellation of `job`, which is not long overdue."""


@dataclass(slots=True, weakref_slot=True, eq=False)
class Work:
    """One piece of work. `begin_work` makes it, and gives it to the current cassette to watch."""

    place: str
    """The name of its function."""
    detail: Hashable = None
    """What tells it from other work of that function outside a loop: a sleep's stack, or a lock's `id`."""
    is_busy: bool = False
    """Whether it takes its time by itself, as a sleep or a job does, and waits for nothing that we see."""
    outer: Work | None = None
    """The work that started it, or that asks for it."""
    number: int = 0
    """Its place among the work of its function and `branch` that the cassette has seen begin, from 1."""
    branch: str = ""
    """Such as "2." for what the second job of a function starts at once, in a race with the first job."""
    is_pending: bool = True
    has_effect: bool = False
    """Whether it made a call or fed a queue, or what started it did before it started the same again."""
    last_waited: int = 0
    """When it last took from a queue or asked for a permit, in nanoseconds."""
    last_blocked: int = 0
    """When it last began to wait for another thread with no time limit. A loop that polls has one."""
    permits_since_a_call: dict[int | str, int] = field(default_factory=dict)
    """By lock and by function, how many it has asked for since it, or work that it started, made a call."""
    wait_for_turn: Callable[[], Flow[None]] | None = None
    """For a permit in a replay, what to wait for before asking for it."""
    watcher: JobWatcher | None = None
    """That of the cassette which has seen it begin, until it ends."""
    open_calls: set[int] = field(default_factory=set)
    """The numbers of the calls that it waits for."""
    when_over: list[Callable[[bool], None]] = field(default_factory=list)
    """Each is told whether the end is to have a place in the order."""
    began_at: int = field(default_factory=monotonic_ns)
    ended_at: int = 0

    @property
    def seconds(self) -> float:
        """Since it began."""
        return (monotonic_ns() - self.began_at) / 1e9

    @property
    def serial(self) -> str:
        """What tells it from other work of its function, and is the same in a replay."""
        return f"{self.branch}{self.number}"

    def end(self, *, is_event: bool = True) -> None:
        self.is_pending, self.watcher, self.ended_at = False, None, self.ended_at or monotonic_ns()
        while self.when_over:
            self.when_over.pop()(is_event)

    def end_with(self, future: Any) -> None:
        future.add_done_callback(lambda done: self.end(is_event=not done.cancelled()))


enclosing_work: ContextVar[Work | None] = ContextVar("enclosing_work", default=None)
"""The innermost task or job of the project's that the calling code is a part of."""
enclosing_inline_work: ContextVar[Work | None] = ContextVar("enclosing_inline_work", default=None)
"""Likewise, the innermost tool or node. Its calls belong to the task or job, and only its permits to it."""
latest_work: ContextVar[Mapping[Hashable, Work]] = ContextVar("latest_work", default=MappingProxyType({}))
"""The latest work of each kind that this task or thread has started, or the one that started it."""
work_of_thread: WeakKeyDictionary[threading.Thread, Work] = WeakKeyDictionary()


def current_work() -> Work | None:
    """The project's task, job or thread that the calling code is a part of."""
    return enclosing_work.get() or work_of_thread.get(threading.current_thread())


def lineage(work: Work | None) -> Iterator[Work]:
    """`work`, the work that started it, and so on."""
    while work:
        yield work
        work = work.outer


def note_effect() -> None:
    """Note that the calling code does what others may depend on, so that what led to it is no heartbeat."""
    for work in filter(None, (current_work(), *latest_work.get().values())):
        work.has_effect = True


def note_wait() -> None:
    """Note that the calling code takes from a queue or asks for a permit, and so may wait for others."""
    if work := current_work():
        work.last_waited = monotonic_ns()


def permit_place(function: str, asker: Work) -> str:
    """The name by which a cassette knows the permits that `asker` gets in `function`."""
    return f"{_PERMIT}{function} for {name_of(asker)}"


def name_of(asker: Work) -> str:
    return f"{asker.place} {asker.serial}"


def asker_of(permit_place: str) -> str:
    return permit_place.partition(" for ")[2]


def is_permit(place: str) -> bool:
    return place.startswith(_PERMIT)


def is_of_a_lock(place: str) -> bool:
    """Whether it is the permit of a thread's lock. Most of those guard a few lines, and no call."""
    return place.startswith(_PERMIT + OF_A_LOCK)


def is_of_a_queue(place: str) -> bool:
    return place.startswith(_PERMIT + OF_A_QUEUE)


def cancellation_place(job: Work, *, is_in_time: bool) -> str:
    """The name by which a cassette knows the code's attempt to cancel a pool's job."""
    return f"{_CANCELLATION}{'queued' if is_in_time else 'running'} {job.place} {job.serial}"


def is_cancellation(place: str) -> bool:
    return place.startswith(_CANCELLATION)


def family_of(place: str) -> str:
    """What all the permits or deadlines of one function share, or all cancellations. Else the place."""
    return place.partition(" for ")[0]
