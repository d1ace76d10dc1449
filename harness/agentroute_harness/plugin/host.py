"""Giving each test its cassette, and failing the ones that missed."""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Generator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from agentroute.intercept import Interceptor

from ..cassettes import scope
from .slot import Slot
from .stragglers import Stragglers

if TYPE_CHECKING:
    from ..cassettes.cassette import Cassette
    from ..cassettes.files.renewal import Renewal
    from ..cassettes.policy import CassettePolicy
    from ..config import Config
    from .library import Library

__tracebackhide__ = True


class PytestHost:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.slots: list[Slot] = []
        """The current test's, then that of any wide fixture it is setting up or tearing down."""
        self.tallies: list[dict[str, Any]] = []
        """Of the cassettes closed since the last report, for the summary."""
        self._started = getattr(config, "workerinput", {}).get("agentroute_started") or time.time()
        self.renewal: Renewal | None = None
        self.collected: list[pytest.Item] = []
        self.stragglers = Stragglers()
        self._covered_http: set[str] = set()
        self._ledger_folder: tempfile.TemporaryDirectory[str] | None = None
        self._outer_host, scope.host = scope.host, self

    @cached_property
    def library(self) -> Library:
        from .library import Library

        return Library(self.config, self._started, self.collected, self._note)

    def cassette(self) -> Cassette | None:
        if test := self.stragglers.origin_of_this_thread():
            raise _outlived(test)
        if not self.slots:
            raise scope.Homeless(
                "No test is running, so there is no cassette. Move the run into a test or fixture."
            )
        slot = self.slots[-1]
        return None if slot.is_live else slot.cassette()

    def opened(self) -> Cassette | None:
        if test := self.stragglers.origin_of_this_thread():
            if test in self._covered_http:
                raise _outlived(test)
            return None
        slot = self.slots[-1] if self.slots else None
        return slot.opened if slot and not slot.is_live else None

    def extras(self) -> Sequence[Interceptor]:
        return self.slots[-1].extras if self.slots else ()

    def defaults(self) -> tuple[Config, CassettePolicy]:
        slot = self.slots[-1] if self.slots else None
        terms = self.library.terms(self.slots[0].node if slot else None)
        if slot:
            terms.has_failed = lambda: not slot.passed
            # A block that a wide fixture holds open also serves the tests that are not selected today.
            terms.is_shared = not isinstance(slot.node, pytest.Item)
        return self.library.config, terms

    def _note(self, cassette: Cassette) -> None:
        from .tally import tally

        if not (self.slots and self.slots[-1].is_live):
            self.tallies.append(tally(cassette, self.slots[0].node.nodeid if self.slots else ""))

    def pytest_sessionstart(self) -> None:
        flags = self.config.option
        given = flags.agentroute_record or flags.agentroute_max_age or os.environ.get("AGENTROUTE_RECORD")
        if given in (None, "", "none") and flags.agentroute_max_spend is None:
            return
        try:
            config = self.library.config
        except ValueError as error:
            raise pytest.UsageError(str(error)) from None
        if config.record == "all" and not hasattr(self.config, "workerinput"):
            from ..cassettes.files.renewal import Renewal

            self.renewal = Renewal(config.cassettes, repr((self.config.args, flags.keyword, flags.markexpr)))
            self._started = self.library.started = self.renewal.began

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Give xdist's workers one clock and one spending ledger."""
        self._ledger_folder = self._ledger_folder or tempfile.TemporaryDirectory()
        ledger = str(Path(self._ledger_folder.name, "spent"))
        node.workerinput.update(agentroute_started=self._started, agentroute_ledger=ledger)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.collected += (node for node in report.result if isinstance(node, pytest.Item))

    def pytest_collection_finish(self) -> None:
        self.stragglers.allow_running()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        self.slots.append(Slot(item, lambda: self.library.for_test(item)))
        return (yield)

    @pytest.hookimpl(trylast=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_marked(self) -> None:
        self.slots[0].open_if_asked_for()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not self.slots or self.slots[0].node is not item:
            return report
        slot = self.slots[0]
        if slot.opened or (call.excinfo and "agentroute_harness.cassettes.errors" in sys.modules):
            from .failures import amend_report

            amend_report(report, call, slot)
        # A test that is expected to fail has run to its end, and needs its cassette to fail the same way.
        slot.passed &= report.passed or (call.when == "call" and hasattr(report, "wasxfail"))
        if call.when == "teardown":
            self.stragglers.end_test(item.nodeid)
            if slot.opened and slot.opened.covers_http:
                self._covered_http.add(item.nodeid)
            if error := self.close(slot):
                report.outcome, report.longrepr = "failed", f"{type(error).__name__}: {error}"
            if slot.passed:  # A miss that the test expected does not make it stale.
                self.tallies = [tally | {"cause": None} for tally in self.tallies]
            if self.tallies:
                report.agentroute, self.tallies = self.tallies, []  # type: ignore[attr-defined]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        for slot in self.slots[::-1]:  # Only an interruption leaves any.
            slot.passed, slot.interrupted = False, True
            self.close(slot)

    def pytest_unconfigure(self) -> None:
        if self._ledger_folder:
            self._ledger_folder.cleanup()
        scope.host = self._outer_host

    def close(self, slot: Slot) -> Exception | None:
        """End a slot, and return the error if its cassette could not be saved."""
        try:
            if cassette := slot.opened:
                from ..cassettes.errors import ErrorCassette

                try:
                    cassette.close(passed=slot.passed, interrupted=slot.interrupted)
                except ErrorCassette as error:
                    return error
                self.library.finish_adoption(cassette.path)
            return None
        finally:
            self.slots.remove(slot)


def _outlived(test: str) -> scope.Homeless:
    return scope.Homeless(
        f"This thread has outlived {test}, which started it. "
        "Join it in that test or, if it serves many tests, start it in a wider fixture."
    )
