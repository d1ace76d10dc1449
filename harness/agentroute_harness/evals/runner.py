"""An eval run: run the jobs through an executor, sample where there is doubt, and decide."""

from __future__ import annotations

from collections.abc import Sequence

from ..cassettes.files.bundles import tidy_shared
from ..cassettes.files.renewal import Renewal, is_renewed
from ..config import Mode
from .accept import accept, why_not_acceptable
from .executors import Executor, RunOptions, open_executor
from .gate.decision import decide
from .plan import Job, Plan
from .results import FORMAT, UNDECIDED, Attempt, RunResult
from .sampling import Sampler, sample, sample_for_verdict


class Watcher:
    """Is told how a run is going. This one does nothing with that."""

    def round_begins(self, jobs: int) -> None:
        """So many more attempts are about to run."""

    def attempt_ends(self, made: Attempt) -> None:
        """One attempt of the round has ended."""

    def baseline_needs(self, samples: int, calls: int, cost: float | None) -> None:
        """The run is about to pay for further samples that only the baseline needs."""


def run_plan(plan: Plan, options: RunOptions, watcher: Watcher, *, to_accept: bool = False) -> RunResult:
    """Run and gate `plan`. With `to_accept`, make it the baseline too, unless that is refused."""
    config = options.config
    is_recording = config.record != "none"
    command = f"{options.record_command} {plan.shard and (plan.shard.index, plan.shard.count)}"
    renewal = Renewal(config.cassettes, command) if config.record == "all" else None
    with open_executor(options) as executor:
        rounds = _Rounds(executor, options, renewal, watcher)
        first = rounds.run(plan.jobs, True)
        samplers = [
            Sampler(section, first, config.cassettes, config.record, is_shard=plan.shard is not None)
            for section in plan.sections
        ]
        sample_for_verdict(samplers, rounds.run)
        suites = [*(sampler.result for sampler in samplers), *plan.abandoned.values()]
        run = decide(RunResult(FORMAT, suites, options.record_command, plan.shard))
        if to_accept and is_recording and not why_not_acceptable(run):
            _fill_baseline(samplers, rounds, watcher)
            decide(run)
    if to_accept and not why_not_acceptable(run):
        accept(plan, run)
    if rounds.is_finished:
        if run.accepted or is_recording:
            for sampler in samplers:
                sampler.delete_further_samples(keep_needed=not run.accepted)
            tidy_shared(config.cassettes)
        if renewal:
            renewal.finish()
    if run.accepted:
        plan.move_renamed_cassettes(config.cassettes)
    return run


def _fill_baseline(samplers: Sequence[Sampler], rounds: _Rounds, watcher: Watcher) -> None:
    prices = [sampler.price_of(job) for sampler in samplers for job in sampler.jobs_for_baseline()]
    if prices:
        costs = [cost for _, cost in prices if cost is not None]
        cost = sum(costs) if len(costs) == len(prices) else None
        watcher.baseline_needs(len(prices), sum(calls for calls, _ in prices), cost)
        sample(samplers, Sampler.jobs_for_baseline, rounds.run)


class _Rounds:
    """Hands one round of jobs after another to the executor, each job in the mode that it needs."""

    def __init__(
        self, executor: Executor, options: RunOptions, renewal: Renewal | None, watcher: Watcher
    ) -> None:
        self._executor = executor
        self._config = options.config
        self._renewal = renewal
        self._watcher = watcher
        self.is_finished = True
        """False once a job has ended with no verdict, so that the same command has more to do."""

    def run(self, jobs: Sequence[Job], may_record: bool) -> dict[Job, Attempt]:
        attempts: dict[Job, Attempt] = {}

        def done(job: Job, made: Attempt) -> None:
            attempts[job] = made
            self._watcher.attempt_ends(made)

        self._watcher.round_begins(len(jobs))
        self._executor.run([(job, self._mode(job) if may_record else "none") for job in jobs], done)
        if may_record and any(made.status in UNDECIDED for made in attempts.values()):
            self.is_finished = False
        return attempts

    def _mode(self, job: Job) -> Mode:
        """A --rerecord that carries on does not pay again for what it has renewed."""
        if self._renewal and is_renewed(job.cassette(self._config.cassettes), self._renewal.began):
            return "missing"
        return self._config.record
