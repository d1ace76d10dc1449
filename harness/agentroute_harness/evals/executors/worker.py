"""The program that a worker process runs: import the suites, then run the jobs that the command sends."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
from contextvars import ContextVar
from dataclasses import replace

from agentroute.blocking import run_blocking
from agentroute.usage import Usage
from agentroute.workers import in_thread

from ...calls.ctrl_c import LandingCtrlC
from ...calls.sigterm import Terminated
from ...calls.spend import SpendCap
from ...cassettes.errors import ErrorCassette, ErrorCassetteWrite
from ...secrets import output_scrubber, printing_to_scrubbed_stderr
from ..attempt import run_attempt
from ..discovery import find_suites
from ..errors import ErrorSuite
from ..job import Job
from ..results import Attempt
from ..row_data import column_use
from ..strays import no_stray_calls
from ..suite import Suite
from .messages import (
    AskSpent,
    Charged,
    Finished,
    Land,
    Landed,
    Ready,
    Refused,
    StopPaying,
    Task,
)
from .process import Channel
from .workplace import Begin

_POLL_SECONDS = 0.02

_task_number: ContextVar[int | None] = ContextVar("task_number", default=None)


class _RunsCap(SpendCap):
    """The run's spend cap, whose total the command keeps for all its workers."""

    def __init__(self, limit: float | None, processes: int, channel: Channel) -> None:
        super().__init__(limit, processes)
        self._channel = channel

    def admit(self) -> None:
        # It asks even with no limit: the answer shows that the command is there, and has every earlier reply.
        if not self.is_forked:
            self._spent = self._channel.ask(AskSpent())
        super().admit()

    def charge(self, usage: Usage) -> None:
        self._channel.send(Charged(_task_number.get(), usage))
        super().charge(usage)

    def stop(self, error: ErrorCassette) -> None:
        if isinstance(error, ErrorCassetteWrite):  # Any other reason is this process's alone.
            self._channel.send(StopPaying(error))
        super().stop(error)


class Worker:
    """Runs `concurrency` jobs at a time on one event loop, as the command would, until it is told to stop.

    A worker process makes one, which lasts as long as the process.
    """

    def __init__(self, channel: Channel, begin: Begin) -> None:
        config, workers = begin.options.config, begin.options.workers
        assert workers
        self._channel = channel
        self._workplace = begin.enter(workers, channel)
        local = self._workplace.local_path
        self._config = replace(config, root=local(config.root), cassettes=local(config.cassettes))
        self._paths = [local(workers.absolute(path)) for path in workers.paths]
        spend = _RunsCap(config.max_spend, begin.processes, channel)
        self._policy = self._workplace.adapt(begin.options.policy(spend))
        self._cases: dict[tuple[str, str], tuple[Suite, int]] = {}
        """By the names of a suite and a case, that suite and the case's position in it."""

    def serve(self) -> None:
        try:
            # What a suite records as it is imported, the command has just paid for.
            with no_stray_calls(replace(self._config, record="none")):
                for suite in find_suites(self._paths, self._config.root):
                    for position, case in enumerate(suite.loaded_cases):
                        self._cases[suite.name, case.id] = suite, position
            with no_stray_calls(self._config), LandingCtrlC(self._policy.spend, lambda notice: None):
                run_blocking(self._take_tasks)
        except* (ErrorSuite, ErrorCassette, OSError) as errors:
            self._refuse(errors.exceptions[0])

    def _refuse(self, error: Exception) -> None:
        reason = self._workplace.with_original_paths(str(error))
        self._channel.send(Refused(output_scrubber()(reason)))

    async def _take_tasks(self) -> None:
        slots = asyncio.Semaphore(self._config.concurrency)
        running: set[asyncio.Task[None]] = set()
        self._channel.send(Ready())
        async with asyncio.TaskGroup() as group:
            while order := await in_thread(self._channel.orders.get):
                running = {each for each in running if not each.done()}
                if isinstance(order, Land):
                    running.add(group.create_task(self._land()))
                else:
                    running.update(group.create_task(self._run(task, slots)) for task in order)
            self._policy.spend.stop(ErrorCassette("The run was stopped."))
            for each in running:
                each.cancel()

    async def _land(self) -> None:
        cap = self._policy.spend
        cap.is_held = True
        while cap.has_calls_in_flight:
            await asyncio.sleep(_POLL_SECONDS)
        self._channel.send(Landed())

    async def _run(self, task: Task, slots: asyncio.Semaphore) -> None:
        async with slots:
            _task_number.set(task.number)
            self._workplace.receive(task.files)
            try:
                job = self._job(task)
                attempt = await run_attempt(job, self._config, task.mode, self._policy)
            except ErrorSuite as error:
                # To raise it would cancel the other cases' calls, which are paid for.
                self._refuse(error)
                return
            attempt.columns_read = [name for name, is_read in column_use(job.case.data).items() if is_read]
            self._restore_paths(attempt)
            self._channel.send(Finished(task.number, attempt))

    def _job(self, task: Task) -> Job:
        if found := self._cases.get((task.suite, task.case_id)):
            job = task.job(*found)
            if job.case.whole_digest == task.case_digest:
                return job
        raise ErrorSuite(
            f"Suite {task.suite}: case {task.case_id} is not the same in every process. Each worker imports "
            "the suite anew, so its cases must not depend on chance, the time or the machine."
        )

    def _restore_paths(self, attempt: Attempt) -> None:
        restored = self._workplace.with_original_paths
        attempt.error = attempt.error and restored(attempt.error)
        if attempt.cause:
            attempt.cause = replace(attempt.cause, what=restored(attempt.cause.what))
        for check in attempt.checks:
            check.reason = restored(check.reason)


def main() -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # On Windows, a console's Ctrl-C comes here too.
    gc.set_threshold(50_000)  # As in the command: a collection walks every case of every suite.
    channel = Channel()
    if begin := channel.orders.get():
        try:
            with printing_to_scrubbed_stderr():
                Worker(channel, begin).serve()
        except Terminated:  # Its calls have landed. asyncio would print the exception as Python ends.
            os._exit(Terminated.STATUS)


if __name__ == "__main__":
    main()
