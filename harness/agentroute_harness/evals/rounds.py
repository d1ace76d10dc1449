"""Handing a run's jobs to its executor, one round after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..cassettes.files.bundles import tidy_shared
from ..cassettes.files.renewal import Renewal, is_renewed
from ..config import Mode
from .executors import Executor, RunOptions, Work, open_executor
from .job import Job
from .results import Attempt, Shard


class Watcher:
    """Is told how a run is going, and ignores it. The command has a subclass that shows progress."""

    def round_begins(self, jobs: int) -> None:
        """So many more attempts are about to run."""

    def attempt_ends(self, attempt: Attempt) -> None:
        """One attempt of the round has ended."""

    def baseline_needs(self, samples: int, calls: int, cost: float | None) -> None:
        """The run is about to pay for further samples that only the baseline needs."""

    def candidates_need(self, calls: int, cost: float | None) -> None:
        """A comparison is about to pay for its candidates. One pass takes so much, at today's prices."""


@contextmanager
def open_rounds(options: RunOptions, shard: Shard | None, watcher: Watcher) -> Iterator[Rounds]:
    """The rounds of one command. If all reach a verdict, a --rerecord is over when the block ends."""
    config = options.config
    command = f"{options.record_command} {shard and (shard.index, shard.count)}"
    renewal = Renewal(config.cassettes, command) if config.record == "all" else None
    with open_executor(options) as executor:
        rounds = Rounds(executor, options, renewal, watcher)
        yield rounds
    if rounds.is_finished and config.record != "none":
        tidy_shared(config.cassettes)
        if renewal:
            renewal.finish()


class Rounds:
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

    def run(self, jobs: Sequence[Job]) -> dict[Job, Attempt]:
        """Run one round in the command's mode, which may record."""
        attempts = self._execute([(job, self._mode(job)) for job in jobs])
        if not all(attempt.has_verdict for attempt in attempts.values()):
            self.is_finished = False
        return attempts

    def replay(self, jobs: Sequence[Job]) -> dict[Job, Attempt]:
        """Run one round that pays for nothing, and that the verdict can do without."""
        return self._execute([(job, "none") for job in jobs])

    def _execute(self, work: Work) -> dict[Job, Attempt]:
        attempts: dict[Job, Attempt] = {}

        def done(job: Job, attempt: Attempt) -> None:
            attempts[job] = attempt
            self._watcher.attempt_ends(attempt)

        self._watcher.round_begins(len(work))
        self._executor.run(work, done)
        return attempts

    def _mode(self, job: Job) -> Mode:
        """A --rerecord that carries on does not pay again for what it has renewed."""
        if self._renewal and is_renewed(job.cassette(self._config.cassettes), self._renewal.began):
            return "missing"
        return self._config.record
