"""The program that a worker process runs: import the suites, then run the jobs that the command sends."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from agentroute.blocking import run_blocking
from agentroute.usage import Usage
from agentroute.workers import in_thread

from ...calls.spend import SpendCap
from ...cassettes.errors import ErrorCassette
from ...cassettes.policy import CassettePolicy
from ...secrets import Scrubber
from ..attempt import attempt
from ..discovery import find_suites
from ..errors import ErrorSuite
from ..job import Job
from ..results import Attempt
from ..row_data import column_use
from ..strays import no_stray_calls
from ..suite import Suite
from .lending import Borrower
from .messages import (
    AskFile,
    AskSpent,
    Charged,
    Finished,
    Land,
    Landed,
    Ready,
    Refused,
    Setup,
    StopPaying,
    Task,
)
from .process import Line
from .project_copy import ProjectCopy

_POLL_SECONDS = 0.02

_task_number: ContextVar[int | None] = ContextVar("task_number", default=None)


class _CommandsCap(SpendCap):
    """The run's spend cap, whose total the command keeps for all its workers."""

    def __init__(self, limit: float | None, processes: int, line: Line) -> None:
        super().__init__(limit, processes)
        self._line = line

    def admit(self) -> None:
        # It asks even with no limit: the answer shows that the command is there, and has every earlier reply.
        if not self.is_forked:
            self._spent = self._line.ask(AskSpent())
        super().admit()

    def charge(self, usage: Usage) -> None:
        self._line.send(Charged(_task_number.get(), usage))
        super().charge(usage)

    def stop(self, error: ErrorCassette) -> None:
        self._line.send(StopPaying(error))
        super().stop(error)


class Worker:
    """Runs `concurrency` jobs at a time on one event loop, as the command would, until it is told to stop.

    On a cluster it works in a copy of the project, made in `folder`, and borrows what it records.
    """

    def __init__(self, line: Line, setup: Setup, folder: str) -> None:
        config, workers = setup.options.config, setup.options.workers
        assert workers
        self._line, self._config = line, config
        self._paths = [Path(os.path.abspath(workers.cwd / path)) for path in workers.paths]
        self._cases: dict[tuple[str, str], tuple[Suite, int]] = {}
        self._policy = CassettePolicy(
            command=setup.options.record_command,
            spend=_CommandsCap(config.max_spend, setup.processes, line),
            max_age=config.max_age,
        )
        self._copy = None
        if setup.snapshot:
            self._copy = copy = ProjectCopy(
                Path(folder), setup.snapshot, lambda path: line.ask(AskFile(path))
            )
            copy.enter(workers.cwd)
            self._paths = [copy.here(path) for path in self._paths]
            self._config = replace(config, root=copy.here(config.root), cassettes=copy.here(config.cassettes))
            borrower = Borrower(line, copy)
            self._policy = replace(self._policy, around_recording=borrower.borrow, on_journal=borrower.report)
        else:
            os.chdir(workers.cwd)
            sys.path[:] = workers.import_path

    def serve(self) -> None:
        try:
            # What a suite records as it is imported, the command has just paid for.
            with no_stray_calls(replace(self._config, record="none")):
                for suite in find_suites(self._paths, self._config.root):
                    for position, case in enumerate(suite.loaded_cases):
                        self._cases[suite.name, case.id] = suite, position
            with no_stray_calls(self._config):
                run_blocking(self._take_tasks)
        except* (ErrorSuite, ErrorCassette, OSError) as errors:
            self._line.send(Refused(Scrubber().text(self._as_at_home(str(errors.exceptions[0])))))

    async def _take_tasks(self) -> None:
        slots = asyncio.Semaphore(self._config.concurrency)
        running: set[asyncio.Task[None]] = set()
        self._line.send(Ready())
        async with asyncio.TaskGroup() as group:
            while order := await in_thread(self._line.orders.get):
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
        self._line.send(Landed())

    async def _run(self, task: Task, slots: asyncio.Semaphore) -> None:
        async with slots:
            _task_number.set(task.number)
            if self._copy:
                self._copy.write(task.files)
            job = self._job(task)
            made = await attempt(job, self._config, task.mode, self._policy)
            made.columns_read = [name for name, is_read in column_use(job.case.data).items() if is_read]
            if self._copy:
                self._name_paths_as_at_home(made)
            self._line.send(Finished(task.number, made))

    def _job(self, task: Task) -> Job:
        if found := self._cases.get((task.suite, task.case_id)):
            suite, position = found
            model = list(suite.models)[task.model] if isinstance(task.model, int) else task.model
            job = Job(suite, model, position, **task.fields)
            if job.case.fingerprint == task.fingerprint:
                return job
        raise ErrorSuite(
            f"Suite {task.suite}: case {task.case_id} is not the same in every process. Each worker imports "
            "the suite anew, so its cases must not depend on chance, the time or the machine."
        )

    def _name_paths_as_at_home(self, made: Attempt) -> None:
        made.error = made.error and self._as_at_home(made.error)
        if made.cause:
            made.cause = replace(made.cause, what=self._as_at_home(made.cause.what))
        for check in made.checks:
            check.reason = self._as_at_home(check.reason)

    def _as_at_home(self, text: str) -> str:
        return self._copy.as_at_home(text) if self._copy else text


def main(folder: str) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # On Windows, a console's Ctrl-C comes here too.
    gc.set_threshold(50_000)  # As in the command: a collection walks every case of every suite.
    line = Line()
    if setup := line.orders.get():
        Worker(line, setup, folder).serve()


if __name__ == "__main__":
    main(sys.argv[1])
