"""Runs in progress, whether of our `Agent` or of another SDK, and where each stands among the others."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from agentroute.models.base import Message

from ..transcript.model import RequestConfig, RequestDelta, Role, RunRecord
from ..transcript.repeats import MessagePool
from .jobs import Job, current_job, passed_to_jobs

Place = tuple[int, int]
"""A moment in a run: the number of a turn, from 1, and the position of a tool call in its reply."""

AFTER_THE_RUN: Place = (1 << 30, 0)

_numbers = itertools.count(1)
_role: ContextVar[Role] = ContextVar("agentroute_role", default="agent")
_name: ContextVar[str] = ContextVar("agentroute_run_name", default="")
_blocking_call: ContextVar[BlockingCall | None] = ContextVar("agentroute_blocking_call", default=None)
_per_thread = threading.local()
passed_to_jobs.extend([_role, _name])
_follows: ContextVar[tuple[int, Place]] = ContextVar("agentroute_follows", default=(0, AFTER_THE_RUN))
_led_by_job: ContextVar[Job | None] = ContextVar("agentroute_led_by_job", default=None)
"""The job in which a run last set `_follows`."""


@contextmanager
def acting_as(role: Role) -> Iterator[None]:
    """Mark the runs that begin in this block as not under test, such as a judge's.

    They are recorded like any other, but stay out of `cassette.trace` and keep their own model.
    """
    token = _role.set(role)
    try:
        yield
    finally:
        _role.reset(token)


def current_role() -> Role:
    return _role.get()


@contextmanager
def named(name: str) -> Iterator[None]:
    """Give this name to the runs that another SDK begins in the block, in place of the name of its API.

    Traces, reports, scripts and faults know a run by its name. It plays no part in matching.

    Example:
        with named("researcher"):
            graph.invoke({"messages": [question]})
        assert cassette.trace.runs[0].agent == "researcher"
    """
    if not (isinstance(name, str) and name.strip()):
        raise ValueError(f"A run's name is some text, not {name!r}.")
    token = _name.set(name)
    try:
        yield
    finally:
        _name.reset(token)


def current_name() -> str:
    """The name that `named` has given, or "" outside such a block."""
    return _name.get()


def _leading_run() -> tuple[int, Place]:
    """A pool's thread keeps its context from job to job, and which jobs share one is left to chance."""
    job = _led_by_job.get()
    is_earlier_job = job and job is not current_job() and job.thread_id == threading.get_ident()
    return (0, AFTER_THE_RUN) if is_earlier_job else _follows.get()


class Conversation:
    """The messages of one run so far, against which each new request is cut down to what it adds."""

    __slots__ = ("_later", "_opening", "pool")

    def __init__(self, pool: MessagePool | None = None) -> None:
        self.pool = pool
        """Where the runs under one cassette share their copies of a history."""
        self._opening: RequestDelta | None = None
        """The first request. A list of its messages in each run would be much of a long chat's memory."""
        self._later: list[Message] = []

    @property
    def messages(self) -> list[Message]:
        return (self._opening.added if self._opening else []) + self._later

    def delta(self, config: RequestConfig, messages: list[Message]) -> RequestDelta:
        earlier = self.messages
        known, keep = len(earlier), None
        if messages[:known] != earlier:
            pairs = enumerate(zip(messages, earlier, strict=False))
            known = keep = next((position for position, (new, old) in pairs if new != old), len(messages))
        # The messages are copied, so that a later edit to one is seen as a change.
        added = messages[known:]
        if self.pool and len(added) > 2:  # It may hold a history.
            return self.pool.request(config, added, keep)
        return RequestDelta(config, [message.copy() for message in added], keep)

    def advance(self, request: RequestDelta, reply: Message | None) -> None:
        if request.keep is not None:
            self._opening, self._later = None, self.messages[: request.keep]
        if self._opening or self._later:
            self._later += request.added
        else:
            self._opening = request
        if reply is not None:
            self._later.append(reply.copy())


def this_thread() -> object:
    """A token for the calling thread. The `Thread` itself would keep its cassette alive for ever."""
    return vars(_per_thread).setdefault("token", object())


@dataclass(frozen=True, slots=True, eq=False)
class BlockingCall:
    """One wait of a thread for work that it has handed to others, such as a test client's request."""

    thread: object = field(default_factory=this_thread)


@contextmanager
def blocking_call() -> Iterator[None]:
    """Surround such a wait, so that the runs which come of it keep their place among the thread's own."""
    token = _blocking_call.set(_blocking_call.get() or BlockingCall())
    try:
        yield
    finally:
        _blocking_call.reset(token)


@dataclass(slots=True, eq=False)
class ActiveRun:
    """A run that has begun in this process, and its `record` so far.

    An adapter makes one as a run begins, in the run's own task or thread, and hands it to each handler's
    `begin`. It lives as long as a `RunLog` lists it. Only the run's own task adds turns, so it needs no lock.
    """

    record: RunRecord
    parent: ActiveRun | None = None
    """The run that was waiting on its tools, or a validator, when this one began."""
    session_id: str = ""
    deps: object = None
    api_keys: Sequence[str] = ()
    conversation: Conversation = field(default_factory=Conversation)
    running_tools: list[str] = field(default_factory=list)
    is_faulted: bool = False
    """Whether faults lie over this run, so that it may go another way than it was recorded."""
    number: int = field(default_factory=_numbers.__next__)
    follows: tuple[int, Place] = field(default_factory=_leading_run)
    """The number of the run that led to this one, and at which moment of it this one began."""
    thread: object = field(default_factory=this_thread)
    awaited_in: BlockingCall | None = field(default_factory=_blocking_call.get)
    job: Job | None = field(default_factory=current_job)

    def lineage(self) -> Iterator[ActiveRun]:
        """This run, its parent, and so on upwards."""
        run: ActiveRun | None = self
        while run:
            yield run
            run = run.parent

    def lead_from(self, place: Place) -> None:
        """Have the runs that the current task starts from now on follow this one, at `place`."""
        _follows.set((self.number, place))
        _led_by_job.set(self.job)


@contextmanager
def running_tool(run: ActiveRun, name: str, position: int) -> Iterator[None]:
    """Surround a tool call of `run`'s latest turn, so that the runs which it starts are placed under it."""
    token = _follows.set((run.number, (len(run.record.turns), position)))
    run.running_tools.append(name)
    try:
        yield
    finally:
        run.running_tools.remove(name)
        _follows.reset(token)
