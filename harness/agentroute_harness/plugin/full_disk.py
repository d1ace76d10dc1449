"""Ending a pytest run whose recordings cannot be written, as on a full disk."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress

import pytest

NO_VERDICT = 3
"""The exit code, as for `agentroute eval`. A 1 would say that the code under test is at fault."""


class FullDisk:
    """The hooks that stop the run after the first test whose cassette could not be written, and say so."""

    def __init__(self) -> None:
        self._session: pytest.Session | None = None
        self._failure: str | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for tally in getattr(report, "agentroute", ()):
            if tally["write_failure"] and self._session:
                self._failure = self._failure or tally["write_failure"]
                self._session.shouldfail = "A recording could not be written."

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        if self._failure is None:
            return (yield)
        with suppress(OSError, pytest.PytestCacheWarning):  # pytest's cache meets the same full disk.
            yield
        session.exitstatus = NO_VERDICT

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._failure:
            terminalreporter.line(f"Recording has stopped, and nothing more was paid for: {self._failure}")
            terminalreporter.line("Make room on the disk, and the same command carries on.")
