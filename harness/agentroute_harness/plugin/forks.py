"""Adding what a test's forked processes have paid for to the summary."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from ..calls.forks import fork_ledger
from .runner import PytestRunner


class ForkedSpend:
    """The hooks that put the ledger of forks among the tallies, before the runner sends those on."""

    def __init__(self, runner: PytestRunner) -> None:
        self._runner = runner
        fork_ledger.count_here()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        fork_ledger.count_here()  # A plugin may run each test in a fork.
        self._tally()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        try:
            return (yield)
        finally:
            if item.get_closest_marker("live"):  # The summary leaves out its own cassettes too.
                fork_ledger.take()
            self._tally()

    def pytest_sessionfinish(self) -> None:
        self._tally()

    def _tally(self) -> None:
        if spent := fork_ledger.take():
            from .tallies import tally_of_forks

            self._runner.tallies.append(tally_of_forks(spent))
