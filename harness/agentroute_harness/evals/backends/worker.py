"""The process that runs jobs for a coordinator. On a cluster, its argument is a folder to work in."""

from __future__ import annotations

import asyncio
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from agentroute.blocking import run_blocking
from agentroute.usage import Usage
from agentroute.workers import in_thread

from ...calls.spend import SharedSpendCap, SpendCap
from ...cassettes.errors import ErrorCassette
from ...cassettes.policy import CassettePolicy
from ...secrets import Scrubber
from ..attempt import attempt
from ..discovery import find_suites
from ..errors import ErrorSuite
from ..plan import Job
from ..results import Attempt
from ..strays import no_stray_calls
from ..suite import Suite
from .messages import (
    Answer,
    AskSpent,
    Charged,
    Finished,
    Ready,
    Recorded,
    Refused,
    Setup,
    Task,
    pack,
)
from .mirror import Mirror
from .process import GRACE_SECONDS, read_frames, write_frame
from .recordings import Change, Copy

_STAYS_BEHIND = "what use_cassette records on a cluster would not come back. Record once without --scheduler."


class Channel:
    """The line to the coordinator. It takes over stdin and stdout, out of the reach of targets."""

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.orders: SimpleQueue[Any] = SimpleQueue()
        """None is the last."""
        self._answers: SimpleQueue[Answer | None] = SimpleQueue()
        self._sending, self._asking = threading.Lock(), threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: object) -> None:
        frame = pack(message)
        with self._sending:
            write_frame(self._output, frame)

    def ask(self, question: object) -> Any:
        with self._asking:
            self.send(question)
            if answer := self._answers.get():
                return answer.value
            self._answers.put(None)
        raise ErrorCassette("The run was stopped.")

    def _listen(self) -> None:
        for message in map(pickle.loads, read_frames(self._input)):
            (self._answers if isinstance(message, Answer) else self.orders).put(message)
        self.orders.put(None)
        self._answers.put(None)
        # A target that blocks must not keep the process alive, and spending, after its coordinator.
        time.sleep(GRACE_SECONDS)
        os._exit(1)


class _Account(SpendCap):
    """One job's use of the run's cap. It keeps the coordinator up to date, in case this process dies."""

    def __init__(self, number: int, channel: Channel, cap: SpendCap, copy: Copy | None) -> None:
        super().__init__(cap.limit)
        self._number, self._channel, self._cap, self._copy = number, channel, cap, copy

    def room_for_a_call(self) -> AbstractAsyncContextManager[None]:  # type: ignore[override]
        return self._cap.room_for_a_call()

    def admit(self) -> None:
        self._report()
        self._cap.admit()

    def charge(self, usage: Usage) -> None:
        self._cap.charge(usage)
        self._channel.send(Charged(self._number, usage))
        # The reply reaches the journal later in this same step of the loop.
        asyncio.get_running_loop().call_soon(self._report)

    def close(self, *, is_recording: bool) -> list[Change]:
        with self._lock:
            copy, self._copy = self._copy, None
        if not copy:
            return []
        changes = copy.changes() if is_recording else []
        copy.remove()
        return changes

    def _report(self) -> None:
        with self._lock:
            if self._copy and (changes := self._copy.changes()):
                self._channel.send(Recorded(self._number, changes))


class _CoordinatorsCap(SpendCap):
    def __init__(self, limit: float | None, channel: Channel) -> None:
        super().__init__(limit)
        self._channel = channel

    def admit(self) -> None:
        # Even with no limit: the answer shows that the coordinator is there and has all that was paid for.
        self._spent = self._channel.ask(AskSpent())
        super().admit()


class Worker:
    def __init__(self, channel: Channel, setup: Setup, folder: str | None) -> None:
        self._channel, self._source, self._command = channel, setup.source, setup.options.record_command
        self._mirror: Mirror | None = None
        self._cap: SpendCap
        self._suites: dict[str, Suite] = {}
        self.config = config = setup.options.config
        if folder and setup.shipment:
            self._mirror = mirror = Mirror(Path(folder), config, setup.shipment, channel.ask)
            self.config = replace(
                config, root=mirror.place(config.root), cassettes=mirror.place(config.cassettes)
            )
            self._source = mirror.enter(setup.source)
            self._cap = _CoordinatorsCap(config.max_spend, channel)
        else:
            assert setup.ledger
            os.chdir(setup.source.cwd)
            sys.path[:] = setup.source.import_path
            self._cap = SharedSpendCap(config.max_spend, setup.ledger)

    async def serve(self) -> None:
        slots = asyncio.Semaphore(self.config.concurrency)

        async def run(task: Task) -> None:
            async with slots:
                await self._run(task)

        self._channel.send(Ready())
        async with asyncio.TaskGroup() as group:
            running: set[asyncio.Task[None]] = set()
            while tasks := await in_thread(self._channel.orders.get):
                running = {each for each in running if not each.done()}
                running.update(group.create_task(run(task)) for task in tasks)
            for each in running:
                each.cancel()

    def load(self) -> None:
        self._suites = {suite.name: suite for suite in find_suites(self._source.paths, self.config.root)}

    def as_at_home(self, text: str) -> str:
        return self._mirror.as_at_home(text) if self._mirror else text

    async def _run(self, task: Task) -> None:
        job, config = self._job(task), self.config
        copy = Copy(job.cassette(config.cassettes), task.recordings) if self._mirror else None
        account = _Account(task.number, self._channel, self._cap, copy)
        terms = CassettePolicy(
            command=self._command,
            spend=account,
            max_age=config.max_age,
            renewed_after=task.renewed_after,
            inner_refusal=_STAYS_BEHIND if self._mirror else None,
        )
        try:
            made = await attempt(job, config, task.mode, terms)
        except BaseException:
            self._channel.send(Recorded(task.number, account.close(is_recording=task.mode != "none")))
            raise
        if self._mirror:
            self._name_paths_as_at_home(made)
        self._channel.send(Finished(task.number, made, account.close(is_recording=task.mode != "none")))

    def _job(self, task: Task) -> Job:
        name, model, _, rest = task.job
        suite, job = self._suites.get(name), None
        if suite and rest["position"] < len(suite.loaded_cases):
            job = Job(suite, list(suite.models)[model] if isinstance(model, int) else model, **rest)
        if job is None or job.case.fingerprint != task.fingerprint:
            raise ErrorSuite(
                f"Suite {task.job[0]}: case {task.job[2]} is not the same in every process. Each worker "
                "imports the suite anew, so its cases must not depend on chance, the time or the machine."
            )
        return job

    def _name_paths_as_at_home(self, made: Attempt) -> None:
        made.error = made.error and self.as_at_home(made.error)
        if made.cause:
            made.cause = replace(made.cause, what=self.as_at_home(made.cause.what))
        for check in made.checks:
            check.reason = self.as_at_home(check.reason)


def main(folder: str | None = None) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # On Windows, a console's Ctrl-C comes here too.
    channel = Channel()
    if not (setup := channel.orders.get()):
        return
    worker = Worker(channel, setup, folder)
    try:
        with no_stray_calls(worker.config):
            worker.load()
            run_blocking(worker.serve)
    except* (ErrorSuite, ErrorCassette, OSError) as errors:
        scrubber = Scrubber()
        channel.send(Refused(scrubber.text(worker.as_at_home(str(errors.exceptions[0])))))


if __name__ == "__main__":
    main(*sys.argv[1:])
