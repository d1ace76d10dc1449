"""Giving each test its cassette, and failing the ones that missed."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from ..calls import current
from ..cassettes.runner import CassetteRunner
from .leaked_threads import LeakedThreads
from .scopes import CassetteScope

if TYPE_CHECKING:
    from ..calls.chain import Handler
    from ..cassettes.cassette import Cassette
    from ..cassettes.policy import CassettePolicy, CassetteResult
    from ..config import Config
    from .factory import CassetteFactory

__tracebackhide__ = True


class PytestRunner(CassetteRunner):
    """The pytest hooks that open a scope for each test, and close its cassette once it has been reported.

    There is one for each pytest process, from configuration to the end. It is the process's `current.runner`
    meanwhile, so a call that is in no `use_cassette` block gets the cassette of the running test, on any
    thread. Only pytest's own thread changes it.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.scopes: list[CassetteScope] = []
        """The current test's, then that of any wide fixture that it is setting up or tearing down."""
        self.tallies: list[dict[str, Any]] = []
        """What each cassette did that was closed since the last report. The summary adds them up."""
        self.collected: list[pytest.Item] = []
        self.leaked_threads = LeakedThreads()
        self.is_importing_suites = False
        self.is_recording = False
        self.started = time.time()
        """When the run began. `--rerecord` does not pay again for what was recorded since."""
        self._covered_http: set[str] = set()
        self._failed_tests: set[str] = set()
        self._is_collecting = False
        self._outer_runner, current.runner = current.runner, self

    @cached_property
    def factory(self) -> CassetteFactory:
        from .factory import CassetteFactory

        return CassetteFactory(self.config, self.started, self.collected, self._failed_tests, self._tally)

    def cassette(self, *, may_open: bool) -> Cassette | None:
        if test := self.leaked_threads.origin_of_this_thread():
            if may_open or test in self._covered_http:
                raise current.NoActiveBlock(
                    f"This thread has outlived {test}, which started it. "
                    "Join it in that test or, if it serves many tests, start it in a wider fixture."
                )
            return None
        scope = self.scopes[-1] if self.scopes else None
        if scope is None and may_open:
            raise current.NoActiveBlock(
                "No test is running, so there is no cassette. Move the run into a test or fixture."
            )
        if scope is None or scope.is_live:
            return None
        if may_open and not scope.opened and scope.pid != os.getpid():
            from ..calls.errors import FORKED

            raise current.NoActiveBlock(FORKED)
        return scope.cassette() if may_open else scope.opened

    def opening_lock(self) -> AbstractContextManager[object]:
        unopened = [scope for scope in self.scopes[-1:] if not scope.opened and scope.pid == os.getpid()]
        return unopened[0].lock if unopened else nullcontext()

    def open_if_kept(self) -> None:
        scope = self.scopes[-1] if self.scopes else None
        if scope and not (scope.opened or scope.is_live or current.cassettes.everywhere()):
            scope.open_if_kept()

    def handlers(self) -> Sequence[Handler]:
        if not self.scopes:
            return ()
        scope = self.scopes[-1]
        is_capped = self.config.option.agentroute_max_spend is not None
        # A `use_cassette` block keeps the cap itself.
        if scope.is_live and is_capped and not current.cassettes.everywhere():
            return [*scope.handlers, *self.factory.live_handlers]
        return scope.handlers

    def note_fake(self, fake: Handler) -> None:
        if self.scopes:
            self.scopes[0].latest_fake = fake

    def scrubs_reports(self) -> bool:
        return True

    def covers_model_calls(self) -> bool:
        return not (self.scopes and self.scopes[-1].is_live)

    def record_hosts(self) -> Sequence[str]:
        return self._settings.record_hosts if self._settings else ()

    def covers_subprocesses(self) -> bool:
        # Before collection and between tests, pytest's plugins start processes such as xdist's workers.
        if not self.scopes:
            return self._is_collecting
        return not (self.scopes[-1].is_live or self.scopes[-1].serves_only_live_tests)

    def uses_cassettes(self) -> bool:
        return self.is_recording or self._has_cassette_folder or any(scope.opened for scope in self.scopes)

    @cached_property
    def _has_cassette_folder(self) -> bool:
        return bool(self._settings and self._settings.cassettes.is_dir())

    def is_in_shared_setup(self) -> bool:
        return self.scopes[-1].serves_cassettes if self.scopes else self.is_importing_suites

    @cached_property
    def _settings(self) -> Config | None:
        """Read without the factory, which a test that only connects to its database should not load."""
        from ..config import load_config

        try:
            return load_config(self.config.rootpath)
        except ValueError:  # It is reported when a cassette is opened.
            return None

    def block_defaults(self) -> tuple[Config, CassettePolicy]:
        if not self.scopes:
            return self.factory.config, self.factory.policy(None)
        scope = self.scopes[-1]
        return self.factory.config, replace(
            self.factory.policy(self.scopes[0].node),
            block_ending=scope.block_ending,
            # A block that a wide fixture holds open also serves the tests that are not selected today.
            is_shared=not isinstance(scope.node, pytest.Item),
        )

    def close(self, scope: CassetteScope) -> CassetteResult | None:
        """End a scope, and close its cassette if it made one."""
        try:
            if scope.opened is None:
                return None
            result = scope.opened.close(scope.ending)
            if result.is_saved:
                self.factory.predecessors.finish_adoption(result.path)
            return result
        finally:
            self.scopes.remove(scope)

    def _tally(self, result: CassetteResult) -> None:
        from .tallies import tally_of

        if not (self.scopes and self.scopes[-1].is_live):
            self.tallies.append(tally_of(result, self.scopes[0].node.nodeid if self.scopes else ""))

    def pytest_collectstart(self) -> None:
        self._is_collecting = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.collected += (node for node in report.result if isinstance(node, pytest.Item))

    def pytest_collection_finish(self) -> None:
        self._is_collecting = False
        self.leaked_threads.allow_running()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        self.scopes.append(CassetteScope(item, lambda: self.factory.for_test(item)))
        return (yield)

    @pytest.hookimpl(trylast=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_marked(self) -> None:
        self.scopes[0].open_if_asked_for()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None]:
        scopes = self.scopes[:1]
        for scope in scopes:
            scope.is_in_test_body = True
        try:
            return (yield)
        finally:
            for scope in scopes:
                scope.is_in_test_body = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not self.scopes or self.scopes[0].node is not item:
            return report
        scope = self.scopes[0]
        if scope.opened or (call.excinfo and "agentroute_harness.calls.errors" in sys.modules):
            from .failures import amend_report

            amend_report(report, call, scope)
        scope.take_report(report)
        if call.when == "teardown":
            self._end_test(item, scope, report)
        return report

    def _end_test(self, item: pytest.Item, scope: CassetteScope, report: pytest.TestReport) -> None:
        self.leaked_threads.end_test(item.nodeid)
        if scope.opened and scope.opened.covers_http:
            self._covered_http.add(item.nodeid)
        result = self.close(scope)
        if scope.has_failed:
            self._failed_tests.add(item.nodeid)
        else:
            # A miss that the test expected, in a block of its own, does not make it stale.
            self.tallies = [tally | {"cause": None} for tally in self.tallies]
            if result and result.error:
                report.outcome, report.longrepr = "failed", f"{type(result.error).__name__}: {result.error}"
        if self.tallies:
            report.agentroute, self.tallies = self.tallies, []  # type: ignore[attr-defined]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        for scope in self.scopes[::-1]:  # Only an interruption leaves any.
            scope.ending = "stopped"
            self.close(scope)

    def pytest_unconfigure(self) -> None:
        current.runner = self._outer_runner
