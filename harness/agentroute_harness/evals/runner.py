"""Running a plan's jobs, here or through another backend, and gathering the result."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NoReturn

from agentroute.blocking import run_blocking
from agentroute.intercept import Interceptor

from ..config import Config, Mode
from ..files import ignored_folder
from ..replay import scope
from ..replay.deck import Terms
from ..replay.spend import SpendCap
from ..replay.storage import WORK_FOLDER
from .attempt import attempt
from .gate import decide
from .plan import Job, Plan
from .results import FORMAT, UNDECIDED, Attempt, RunResult

_RESUME_SECONDS = 24 * 3600

Work = Sequence[tuple[Job, Mode]]
Done = Callable[[Job, Attempt], None]
Backend = Callable[[Work, "RunOptions", Done], None]
"""Runs each job once, and reports each attempt from the calling thread."""


class ErrorWorkers(Exception):
    """A backend cannot go on for want of workers, so the run has no verdict. The command exits with 3."""


@dataclass(frozen=True, slots=True)
class RunOptions:
    """What every job of a run has in common."""

    config: Config
    record_command: str


def run_plan(
    plan: Plan, options: RunOptions, backend: Backend | None = None, on_done: Done | None = None
) -> RunResult:
    attempts: dict[Job, Attempt] = {}
    renewal = _Renewal(options.config)

    def done(job: Job, made: Attempt) -> None:
        attempts[job] = made
        if made.status not in UNDECIDED:
            renewal.note(job)
        if on_done:
            on_done(job, made)

    jobs = plan.jobs
    (backend if backend and jobs else run_here)([(job, renewal.mode_for(job)) for job in jobs], options, done)
    if not any(made.status in UNDECIDED for made in attempts.values()):
        renewal.finish(jobs)
    suites = [section.result(attempts) for section in plan.sections]
    return decide(RunResult(FORMAT, suites, options.record_command, plan.shard))


def run_here(work: Work, options: RunOptions, done: Done) -> None:
    """The backend that uses this process."""
    config = options.config
    terms = Terms(command=options.record_command, spend=SpendCap(config.max_spend), max_age=config.max_age)
    run_blocking(lambda: run_jobs(work, config, terms, done))


async def run_jobs(work: Work, config: Config, terms: Terms, done: Done) -> None:
    queue = iter(work)

    async def take_jobs() -> None:
        for job, mode in queue:
            # A task of its own keeps what one case sets in its context from the next.
            done(job, await asyncio.create_task(attempt(job, config, mode, terms)))

    await asyncio.gather(*(take_jobs() for _ in range(min(config.concurrency, len(work)))))


@contextmanager
def no_stray_calls(config: Config) -> Iterator[None]:
    """Refuse model calls that belong to no case, such as those made while a suite is imported."""
    outer, scope.host = scope.host, _NoStrays(config)
    try:
        yield
    finally:
        scope.host = outer


@dataclass(frozen=True)
class _NoStrays:
    config: Config

    def cassette(self) -> NoReturn:
        raise scope.Homeless(
            "No eval case is running, so there is no cassette. Move the run into the target."
        )

    def opened(self) -> None:
        return None

    def extras(self) -> Sequence[Interceptor]:
        return ()

    def defaults(self) -> tuple[Config, Terms]:
        return self.config, Terms()


class _Renewal:
    """The cases that an unfinished --rerecord has renewed, so that the same command does not pay again."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._path = config.cassettes / WORK_FOLDER / "renewed.txt"
        self._renewed: set[str] = set()
        if config.record == "all":
            with suppress(FileNotFoundError):
                if time.time() - self._path.stat().st_mtime > _RESUME_SECONDS:
                    self._path.unlink()
                self._renewed = set(self._path.read_text(encoding="utf-8").splitlines())

    def mode_for(self, job: Job) -> Mode:
        return "missing" if self._renewed and self._name(job) in self._renewed else self._config.record

    def note(self, job: Job) -> None:
        if self._config.record == "all":
            ignored_folder(self._path.parent)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{self._name(job)}\n")

    def finish(self, jobs: Sequence[Job]) -> None:
        if self._config.record != "none" and self._path.exists():
            others = set(self._path.read_text(encoding="utf-8").splitlines()) - set(map(self._name, jobs))
            self._path.write_text("".join(f"{name}\n" for name in others), encoding="utf-8")

    def _name(self, job: Job) -> str:
        return job.cassette(self._config.cassettes).relative_to(self._config.cassettes).as_posix()
