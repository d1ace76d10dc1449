"""The executor for `--workers` and `--scheduler`: jobs go to worker processes, and each is reported once."""

from __future__ import annotations

import math
import pickle
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from agentroute.usage import Usage

from ...calls.ctrl_c import PatientCtrlC
from ...cassettes.errors import ErrorCassette, ErrorFileLimit
from ...cassettes.files.renewal import is_renewed
from ...config import Mode
from ..errors import ErrorSuite
from ..job import Job
from ..results import Attempt
from ..strays import spent_at_import
from . import messages
from .interface import Done, ErrorWorkers, RunOptions, Work, Workers
from .messages import Answer, Files, Task, pack
from .process import GRACE_SECONDS, Channel, WorkerProcess
from .workplace import Begin, Workplace

_MAX_READ_AHEAD = 128
_GATHER_SECONDS = 0.01
_CRASHES_BEFORE_ALONE = 2
_MAX_FALSE_STARTS = 3


class Connection(Protocol):
    """The way to one worker, on this machine or on a Dask cluster. Only `exchange` runs on another thread."""

    def exchange(self, orders: bytes, gather_seconds: float) -> list[bytes]:
        """Send packed messages, and return what the worker says in `gather_seconds`, or else soon after."""

    def files_for(self, cassette: Path) -> Files:
        """What has to go with a job. Raises `ErrorCassette` if that cannot be read."""

    def serve_files(self, message: object) -> Answer | None:
        """Act on a message about files. Raises OSError if what the worker has recorded cannot be written."""

    def close(self) -> None: ...


class LocalConnection(WorkerProcess):
    """The way to a worker on this machine, which reads and writes the project's files for itself."""

    def files_for(self, cassette: Path) -> Files:
        return {}

    def serve_files(self, message: object) -> None:
        return None


@dataclass(eq=False)
class _Pending:
    """A job that has no result yet."""

    number: int
    job: Job
    mode: Mode
    crashes: int = 0
    spent: Usage = field(default_factory=Usage)
    """By the worker that has it now."""
    spent_before: Usage = field(default_factory=Usage)
    """By workers that died."""

    @property
    def runs_alone(self) -> bool:
        """Whether it has been near so many crashes that the next should be pinned on it."""
        return self.crashes >= _CRASHES_BEFORE_ALONE


@dataclass(eq=False)
class _Worker:
    """What the pool knows of one worker process."""

    connection: Connection
    unsent: list[object]
    """The messages for it that wait for the next exchange."""
    is_ready: bool = False
    """Whether it has imported the suites."""
    jobs: dict[int, _Pending] = field(default_factory=dict)

    @property
    def is_recording(self) -> bool:
        return any(pending.mode != "none" for pending in self.jobs.values())


class Pool:
    """Keeps up to `size` workers busy, and replaces those that die. It lives for all the rounds of a run.

    Each busy worker has one exchange of messages under way, as a future. Everything else, which includes the
    run's spending and every write to this disk, happens on the thread that calls `run`.
    """

    def __init__(
        self,
        options: RunOptions,
        size: int,
        connect: Callable[[], Connection],
        enter: Callable[[Workers, Channel], Workplace] = Workplace,
    ) -> None:
        self._config, self._size, self._connect = options.config, size, connect
        self._begin = Begin(options, size, enter)
        self._threads = ThreadPoolExecutor(size, "agentroute-exchange")
        self._workers: list[_Worker] = []
        self._exchanges: dict[_Worker, Future[list[bytes]]] = {}
        self._waiting: deque[_Pending] = deque()
        self._finished: list[tuple[Job, Attempt]] = []
        self._spent = spent_at_import()
        self._refusal: ErrorCassette | None = None
        """Why no more calls may be paid for."""
        self._cut_short_by: BaseException | None = None
        """What ends the run, once the calls in flight have landed."""
        self._false_starts = 0
        """How many workers in a row have died before they were ready."""
        self._began = time.time()

    def run(self, work: Work, done: Done) -> None:
        self._waiting.extend(_Pending(number, job, mode) for number, (job, mode) in enumerate(work))
        with PatientCtrlC(self._take_ctrl_c) as ctrl_c:
            self._run_round(len(work), done)
            if self._cut_short_by:
                self._let_calls_land()
                ctrl_c.interrupt_if_owed()
                raise self._cut_short_by

    def _run_round(self, left: int, done: Done) -> None:
        while left and not self._cut_short_by:
            while self._waiting and len(self._workers) < min(self._size, left):
                self._workers.append(_Worker(self._connect(), [self._begin]))
            for worker in self._workers:
                if worker.is_ready:
                    self._give_jobs(worker, fair_share=math.ceil(left / len(self._workers)))
            for worker, message in self._exchange():
                self._handle(worker, message)
            while self._finished:
                left -= 1
                done(*self._finished.pop())

    def _take_ctrl_c(self) -> bool:
        if not any(worker.is_recording for worker in self._workers):
            return False
        self._cut_short_by = KeyboardInterrupt()
        return True

    def _let_calls_land(self) -> None:
        landing = {worker for worker in self._workers if worker.is_recording}
        for worker in landing:
            worker.unsent.append(messages.Land())
        while landing:
            for worker, message in self._exchange(with_idle=True):
                if isinstance(message, messages.Landed | messages.Ended):
                    landing.discard(worker)
                self._handle(worker, message)

    def close(self) -> None:
        """Stop the workers, and keep what they record as they stop."""
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            for worker in self._workers:
                worker.unsent.append(None)
            while any(worker.is_ready for worker in self._workers) and time.monotonic() < deadline:
                for worker, message in self._exchange(with_idle=True):
                    if isinstance(message, messages.Ended):
                        self._remove(worker)
                    elif isinstance(message, messages.Wrote):
                        self._serve_files(worker, message)
        finally:
            for worker in list(self._workers):
                self._remove(worker)
            self._threads.shutdown(wait=False)

    def _exchange(self, *, with_idle: bool = False) -> Iterator[tuple[_Worker, object]]:
        """Send what is unsent, and yield the messages of the first workers to reply."""
        for worker in self._workers:
            is_busy = worker.jobs or worker.unsent or not worker.is_ready
            if (is_busy or with_idle) and worker not in self._exchanges:
                orders, worker.unsent = b"".join(map(pack, worker.unsent)), []
                # Results of replays are taken in batches. A worker that records is waiting for answers.
                gather = 0.0 if worker.is_recording else _GATHER_SECONDS
                self._exchanges[worker] = self._threads.submit(worker.connection.exchange, orders, gather)
        replied, _ = wait(self._exchanges.values(), GRACE_SECONDS, FIRST_COMPLETED)
        for worker in [worker for worker, future in self._exchanges.items() if future in replied]:
            for message in self._exchanges.pop(worker).result():
                if worker in self._workers:
                    yield worker, pickle.loads(message)

    def _handle(self, worker: _Worker, message: object) -> None:
        match message:
            case messages.Ready():
                worker.is_ready, self._false_starts = True, 0
            case messages.Refused(reason):
                self._cut_short_by = self._cut_short_by or ErrorSuite(f"In a worker: {reason}")
            case messages.AskSpent():
                worker.unsent.append(Answer(self._refusal or self._spent))
            case messages.StopPaying(error):
                self._refusal = self._refusal or error
            case messages.Charged(number, usage):
                self._spent.add(usage)
                if number in worker.jobs:
                    worker.jobs[number].spent.add(usage)
            case messages.Finished(number, attempt):
                self._finish(worker.jobs.pop(number), attempt)
            case messages.Ended(code):
                self._remove(worker)
                self._take_jobs_back(worker, code)
            case _:
                self._serve_files(worker, message)

    def _serve_files(self, worker: _Worker, message: object) -> None:
        try:
            if answer := worker.connection.serve_files(message):
                worker.unsent.append(answer)
        except OSError as error:
            reason = f"Recording has stopped, because a write failed: {error}."
            self._refusal, self._cut_short_by = ErrorCassette(reason), ErrorWorkers(reason)

    def _give_jobs(self, worker: _Worker, fair_share: int) -> None:
        room = self._config.concurrency
        if self._waiting and self._waiting[0].mode == "none":
            # A replay is quicker than a message, so a worker holds more than it runs at once.
            room += min(_MAX_READ_AHEAD, len(self._waiting) // (2 * self._size))
        tasks = []
        while self._waiting and len(worker.jobs) < min(room, fair_share):
            if worker.jobs and (self._waiting[0].runs_alone or next(iter(worker.jobs.values())).runs_alone):
                break
            pending = self._waiting.popleft()
            try:
                files = worker.connection.files_for(pending.job.cassette(self._config.cassettes))
                tasks.append(Task.of(pending.number, pending.job, pending.mode, files))
                worker.jobs[pending.number] = pending
            except ErrorFileLimit as error:
                self._cut_short_by = error
            except ErrorCassette as error:
                self._finish(pending, Attempt("outage", error=str(error)))
        if tasks:
            worker.unsent.append(tasks)

    def _finish(self, pending: _Pending, attempt: Attempt) -> None:
        attempt.spent.add(pending.spent_before)
        self._finished.append((pending.job, attempt))

    def _remove(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.connection.close()

    def _take_jobs_back(self, worker: _Worker, code: int | None) -> None:
        if self._cut_short_by:
            return
        if not worker.is_ready:
            self._false_starts += 1
            started_together = len(self._workers) + 1
            if self._false_starts >= _MAX_FALSE_STARTS * started_together:
                raise ErrorWorkers(f"The workers keep dying as they import the suites ({_ending(code)}).")
        if worker.jobs:
            message = f"A worker died ({_ending(code)}). Its unfinished cases go to another."
            print(message, file=sys.stderr, flush=True)
        for pending in reversed(worker.jobs.values()):
            pending.spent_before.add(pending.spent)
            pending.spent = Usage()
            if not pending.runs_alone:
                pending.crashes += 1
                cassette = pending.job.cassette(self._config.cassettes)
                if pending.mode == "all" and is_renewed(cassette, self._began):
                    pending.mode = "missing"  # The worker saved it just before it died.
                self._waiting.appendleft(pending)
            elif code is None:
                raise ErrorWorkers(f"The cluster lost a worker each time that it ran {pending.job.case.id}.")
            else:
                error = f"The case ended its worker's process, also when run alone ({_ending(code)})."
                self._finish(pending, Attempt("error", error=error))


def _ending(code: int | None) -> str:
    if code is None:
        return "contact was lost"
    return f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
