"""Handing a run's jobs to its executor, one round after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..cassettes.files.bundles import tidy_shared
from ..cassettes.files.renewal import Renewal, is_renewed
from ..config import Mode
from .executors import Executor, RunOptions, open_executor
from .job import Job
from .results import UNDECIDED, Attempt, Shard


class Watcher:
    """Is told how a run is going. This one does nothing with that."""

    def round_begins(self, jobs: int) -> None:
        """So many more attempts are about to run."""

    def attempt_ends(self, made: Attempt) -> None:
        """One attempt of the round has ended."""

    def baseline_needs(self, samples: int, calls: int, cost: float | None) -> None:
        """The run is about to pay for further samples that only the baseline needs."""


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
