"""Running a plan's jobs, here or through another backend, and gathering the result."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agentroute.blocking import run_blocking

from ..calls.spend import SpendCap
from ..cassettes.files.renewal import Renewal, is_renewed, note_renewed
from ..cassettes.policy import CassettePolicy
from ..config import Config, Mode
from .attempt import attempt
from .gate import decide
from .plan import Job, Plan
from .results import FORMAT, UNDECIDED, Attempt, RunResult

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
    config = options.config
    command = f"{options.record_command} {plan.shard and (plan.shard.index, plan.shard.count)}"
    renewal = Renewal(config.cassettes, command) if config.record == "all" else None

    def mode_for(job: Job) -> Mode:
        return (
            "missing"
            if renewal and is_renewed(job.cassette(config.cassettes), renewal.began)
            else config.record
        )

    def done(job: Job, made: Attempt) -> None:
        attempts[job] = made
        if renewal and backend and made.status not in UNDECIDED:  # It may have been saved on another machine.
            note_renewed(job.cassette(config.cassettes))
        if on_done:
            on_done(job, made)

    jobs = plan.jobs
    (backend if backend and jobs else run_here)([(job, mode_for(job)) for job in jobs], options, done)
    if renewal and not any(made.status in UNDECIDED for made in attempts.values()):
        renewal.finish()
    suites = [section.result(attempts) for section in plan.sections] + list(plan.abandoned.values())
    return decide(RunResult(FORMAT, suites, options.record_command, plan.shard))


def run_here(work: Work, options: RunOptions, done: Done) -> None:
    """The backend that uses this process."""
    config = options.config
    terms = CassettePolicy(
        command=options.record_command, spend=SpendCap(config.max_spend), max_age=config.max_age
    )
    run_blocking(lambda: run_jobs(work, config, terms, done))


async def run_jobs(work: Work, config: Config, terms: CassettePolicy, done: Done) -> None:
    queue = iter(work)

    async def take_jobs() -> None:
        for job, mode in queue:
            # A task of its own keeps what one case sets in its context from the next.
            done(job, await asyncio.create_task(attempt(job, config, mode, terms)))

    await asyncio.gather(*(take_jobs() for _ in range(min(config.concurrency, len(work)))))
