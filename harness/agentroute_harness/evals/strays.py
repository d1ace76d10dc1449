"""Refusing model calls that belong to no eval case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from agentroute.usage import Usage

from ..calls import current
from ..calls.forks import fork_ledger
from ..calls.spend import SpendCap
from ..cassettes.cassette import Cassette
from ..cassettes.policy import CassettePolicy
from ..cassettes.runner import CassetteRunner
from ..config import Config


@contextmanager
def no_stray_calls(config: Config) -> Iterator[None]:
    """Refuse model calls that belong to no case, such as those made while a suite is imported."""
    fork_ledger.count_here()
    outer, current.runner = current.runner, _EvalRunner(config)
    try:
        yield
    finally:
        current.runner = outer


def spent_at_import() -> Usage:
    """What the suites have paid for outside their cases. It counts towards the run's cap."""
    return current.runner.spend.spent().copy() if isinstance(current.runner, _EvalRunner) else Usage()


class _EvalRunner(CassetteRunner):
    """The process's runner during an eval. Each case has its own cassette, so it gives none."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.spend = SpendCap(config.max_spend)
        """For what a suite records with `use_cassette` as it is imported."""

    def cassette(self, *, may_open: bool) -> NoReturn:
        raise current.NoActiveBlock(
            "No eval case is running, so there is no cassette. Move the run into the target.",
            only_model_calls=True,
        )

    def record_hosts(self) -> Sequence[str]:
        return self._config.record_hosts

    def block_defaults(self) -> tuple[Config, CassettePolicy]:
        """A `use_cassette` block in a target keeps to its case's cap, and counts as the case's spending."""
        case = None
        with suppress(current.NoActiveBlock):
            case = current.cassette()
        if not isinstance(case, Cassette):
            return self._config, CassettePolicy(spend=self.spend, max_age=self._config.max_age)
        session, policy = case.session, case.session.policy
        return self._config, CassettePolicy(
            command=policy.command,
            spend=policy.spend,
            max_age=policy.max_age,
            around_recording=policy.around_recording,
            on_journal=policy.on_journal,
            on_close=lambda inner: session.count_spent(inner.spent),
        )
