"""Handing jobs to workers so that each is reported once, whatever becomes of the workers."""

from __future__ import annotations

import pickle
import signal
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Protocol

from agentroute.usage import Usage

from ...cassettes.errors import ErrorCassette
from ..errors import ErrorSuite
from ..executors import Done, ErrorWorkers, Work
from ..results import Attempt
from . import messages as said
from .messages import Setup, Task, name_of, pack
from .process import GRACE_SECONDS
from .project import Project
from .recordings import Original

_TICK_SECONDS = 0.5
_MAX_READ_AHEAD = 64
_LOSSES_BEFORE_ALONE = 2
_MAX_FALSE_STARTS = 3


class Link(Protocol):
    """The way to one worker."""

    def send(self, frame: bytes) -> None: ...

    def stop(self) -> None: ...


class Pool(Protocol):
    size: int
    inbox: SimpleQueue[tuple[Link, bytes]]

    def tend(self, *, refill: bool) -> None:
        """Called often. With `refill`, it starts workers until there are `size` of them."""


@dataclass
class _Worker:
    is_ready: bool = False
    jobs: dict[int, Original | None] = field(default_factory=dict)


class Coordinator:
    """`project` is given when the workers cannot see this disk."""

    def __init__(self, pool: Pool, setup: Setup, work: Work, done: Done, project: Project | None = None):
        self._pool, self._work, self._done, self._project = pool, work, done, project
        self._config, self._setup = setup.options.config, pack(setup)
        self._waiting = deque(range(len(work)))
        self._left = len(work)
        self._workers: dict[Link, _Worker] = {}
        self._losses: Counter[int] = Counter()
        self._charges: defaultdict[int, Usage] = defaultdict(Usage)
        self._spent = Usage()
        self._false_starts = 0
        self._began = time.time()

    def run(self) -> None:
        try:
            while self._left:
                self._pool.tend(refill=bool(self._waiting))
                for link, message in self._receive():
                    self._handle(link, message)
                for link, worker in self._workers.items():
                    if worker.is_ready and (tasks := self._tasks_for(worker)):
                        link.send(pack(tasks))
        finally:
            self._wind_down()

    def _receive(self) -> Iterator[tuple[Link, object]]:
        """One at a time, so that an interruption leaves the rest for `_wind_down`."""
        inbox = self._pool.inbox
        with suppress(Empty):
            for _ in range(max(1, inbox.qsize())):
                link, frame = inbox.get(timeout=_TICK_SECONDS)
                yield link, pickle.loads(frame)

    def _handle(self, link: Link, message: object) -> None:
        if isinstance(message, said.Started):
            self._workers[link] = _Worker()
            link.send(self._setup)
        if (worker := self._workers.get(link)) is None:
            return  # It was given up for lost, and its jobs are another's now.
        match message:
            case said.Ready():
                worker.is_ready, self._false_starts = True, 0
            case said.Refused(reason):
                raise ErrorSuite(f"In a worker: {reason}")
            case said.AskSpent():
                link.send(pack(said.Answer(self._spent)))
            case said.AskFiles(path, extent) if self._project:
                link.send(pack(said.Answer(self._project.files(path, extent))))
            case said.Ended(code):
                del self._workers[link]
                self._take_back(worker, code)
            case _:
                self._keep(worker, message)

    def _keep(self, worker: _Worker, message: object) -> None:
        """Take in what a worker has paid for or finished."""
        match message:
            case said.Charged(number, usage):
                self._spent.add(usage)
                self._charges[number].add(usage)
            case said.Recorded(number, changes) if original := worker.jobs.get(number):
                original.update(changes)
            case said.Finished(number, made, changes):
                if original := worker.jobs[number]:
                    original.update(changes)
                    original.release()
                del worker.jobs[number]
                self._finish(number, made)

    def _finish(self, number: int, made: Attempt) -> None:
        made.spent = self._charges.pop(number, made.spent)  # With what its lost attempts spent.
        self._left -= 1
        self._done(self._work[number][0], made)

    def _tasks_for(self, worker: _Worker) -> list[Task]:
        room = self._config.concurrency
        if self._config.record == "none":
            # A replay is quicker than a message, so a worker holds more than it runs at once.
            room += min(_MAX_READ_AHEAD, len(self._waiting) // (2 * self._pool.size))
        tasks = []
        while self._waiting and len(worker.jobs) < room:
            if worker.jobs and any(map(self._runs_alone, (self._waiting[0], next(iter(worker.jobs))))):
                break
            if task := self._assign(self._waiting.popleft(), worker):
                tasks.append(task)
        return tasks

    def _runs_alone(self, number: int) -> bool:
        """Only then can a crash be pinned on it."""
        return self._losses[number] >= _LOSSES_BEFORE_ALONE

    def _assign(self, number: int, worker: _Worker) -> Task | None:
        job, mode = self._work[number]
        original = None
        if self._project:
            try:
                original = Original(job.cassette(self._config.cassettes), is_recording=mode != "none")
            except ErrorCassette as error:
                self._finish(number, Attempt("outage", error=str(error)))
                return None
        worker.jobs[number] = original
        # A worker on this disk may have saved the cassette just before it died.
        renewed_after = self._began if self._losses[number] and not original else None
        recordings = original.contents() if original else []
        return Task(number, name_of(job), job.case.fingerprint, mode, renewed_after, recordings)

    def _take_back(self, worker: _Worker, code: int | None) -> None:
        _release(worker)
        if not worker.is_ready:
            self._false_starts += 1
            if self._false_starts >= _MAX_FALSE_STARTS * self._pool.size:
                raise ErrorWorkers(f"The workers keep dying as they import the suites ({_ending(code)}).")
        for number in reversed(worker.jobs):
            if not self._runs_alone(number):
                self._losses[number] += 1
                self._waiting.appendleft(number)
            elif code is None:
                name = self._work[number][0].case.id
                raise ErrorWorkers(f"The cluster lost a worker each time that it ran case {name}.")
            else:
                error = f"The case ended its worker's process, also when run alone ({_ending(code)})."
                self._finish(number, Attempt("error", error=error))
        if worker.jobs:
            print(f"A worker died ({_ending(code)}). Its unfinished cases go to another.", file=sys.stderr)

    def _wind_down(self) -> None:
        """Stop the workers, and keep whatever they still send."""
        try:
            for link in self._workers:
                link.stop()
            deadline = time.monotonic() + GRACE_SECONDS
            while any(worker.is_ready for worker in self._workers.values()) and time.monotonic() < deadline:
                for link, message in self._receive():
                    if link in self._workers and isinstance(message, said.Ended):
                        _release(self._workers.pop(link))
                    elif link in self._workers:
                        self._keep(self._workers[link], message)
        finally:
            for worker in self._workers.values():
                _release(worker)


def _release(worker: _Worker) -> None:
    for original in filter(None, worker.jobs.values()):
        original.release()


def _ending(code: int | None) -> str:
    if code is None:
        return "contact was lost"
    return f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
