"""Running a plan's jobs through an executor, and gathering the result."""

from __future__ import annotations

from ..cassettes.files.renewal import Renewal, is_renewed, note_renewed
from ..config import Mode
from .executors import Done, RunOptions, open_executor
from .gate import decide
from .plan import Job, Plan
from .results import FORMAT, UNDECIDED, Attempt, RunResult


def run_plan(plan: Plan, options: RunOptions, on_done: Done | None = None) -> RunResult:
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
        if renewal and options.workers and made.status not in UNDECIDED:  # Perhaps saved on another machine.
            note_renewed(job.cassette(config.cassettes))
        if on_done:
            on_done(job, made)

    with open_executor(options) as executor:
        executor.run([(job, mode_for(job)) for job in plan.jobs], done)
    if renewal and not any(made.status in UNDECIDED for made in attempts.values()):
        renewal.finish()
    suites = [section.result(attempts) for section in plan.sections] + list(plan.abandoned.values())
    return decide(RunResult(FORMAT, suites, options.record_command, plan.shard))
