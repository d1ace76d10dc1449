"""The default executor: several jobs at once, on one event loop in this process."""

from __future__ import annotations

import asyncio

from agentroute.blocking import run_blocking

from ...cassettes.policy import CassettePolicy
from ...config import Config
from ..attempt import run_attempt
from ..errors import ErrorSuite
from .interface import Done, Work


class InProcess:
    """Runs `config.concurrency` jobs at a time. All rounds share `policy`, and so its spend cap."""

    def __init__(self, config: Config, policy: CassettePolicy) -> None:
        self._config = config
        self._policy = policy

    def run(self, work: Work, done: Done) -> None:
        run_blocking(lambda: self._run(work, done))

    async def _run(self, work: Work, done: Done) -> None:
        waiting = iter(work)
        refusals: list[ErrorSuite] = []

        async def take_jobs() -> None:
            while not refusals and (next_work := next(waiting, None)):
                job, mode = next_work
                try:
                    # A task of its own keeps what one case sets in its context from the next.
                    done(job, await asyncio.create_task(run_attempt(job, self._config, mode, self._policy)))
                except ErrorSuite as error:  # The cases under way finish first: their calls are paid for.
                    refusals.append(error)

        await asyncio.gather(*(take_jobs() for _ in range(min(self._config.concurrency, len(work)))))
        if refusals:
            raise refusals[0]
