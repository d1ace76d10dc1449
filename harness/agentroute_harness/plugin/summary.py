"""The closing summary: calls, money, stale tests by cause, and what is no longer used."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .options import record_flag
from .recording import RecordingRun
from .runner import PytestRunner

_MOST_LISTED = 5


class Summary:
    """The hooks that collect each cassette's tally from the reports, and print the closing section."""

    def __init__(self, runner: PytestRunner, recording: RecordingRun) -> None:
        self._runner = runner
        self._recording = recording
        self._tallies: list[dict[str, Any]] = []
        self._passed: set[str] = set()
        self._is_cut_short = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._tallies += getattr(report, "agentroute", ())
        if report.when == "call" and report.passed:
            self._passed.add(report.nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._tallies += self._runner.tallies
        stopped = exitstatus == pytest.ExitCode.INTERRUPTED or session.shouldfail or session.shouldstop
        self._is_cut_short = bool(stopped) or any(tally["is_cut_short"] for tally in self._tallies)
        if self._recording.renewal and not self._is_cut_short:
            self._recording.renewal.finish()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if any(
            tally["replayed"] or any(tally["spent"].values()) or tally["cause"] or tally["unplayed"]
            for tally in self._tallies
        ):
            terminalreporter.section("agentroute")
            for line in (*self._totals(), *self._leftovers(), *self._stale()):
                terminalreporter.line(line)

    def _totals(self) -> Iterator[str]:
        from agentroute.usage import Usage

        from ..text import count, money_spent

        replayed, recorded = (
            sum(tally[name] for tally in self._tallies) for name in ("replayed", "recorded")
        )
        spent = Usage.total(Usage(**tally["spent"]) for tally in self._tallies)
        yield f"{count(replayed, 'call')} replayed, {recorded:,} recorded, {money_spent(spent)} spent"
        has_lost_a_reply = any(tally["has_lost_reply"] for tally in self._tallies)
        if recorded and self._is_cut_short and not has_lost_a_reply:
            yield "What was paid for is kept, and the same command carries on."

    def _leftovers(self) -> Iterator[str]:
        from ..cassettes.files.owners import Owners
        from ..files import shown
        from ..text import count

        config = self._runner.factory.config
        in_use = {tally["path"] for tally in self._tallies}
        unplayed = [
            f"{shown(Path(tally['path']))} ({count(tally['unplayed'], 'call')})"
            for tally in self._tallies
            if tally["unplayed"]
        ]
        owners = Owners(config.root, config.cassettes, in_use=in_use)
        idle = [shown(path) for path, owner in owners.by_cassette.items() if owner in self._passed]
        # An orphan may be a stale test's own under an old name, so pruning is advised only after recording.
        is_stale = any(tally["cause"] for tally in self._tallies)
        unused = [] if is_stale else [shown(path) for path in owners.orphans()]
        flag = record_flag(self._runner.config)
        for paths, heading in (
            (
                unplayed,
                f"{count(len(unplayed), 'cassette')} with unplayed calls, which `pytest {flag}` drops:",
            ),
            (idle, f"{count(len(idle), 'cassette')} whose test passed without calling a model:"),
            (unused, f"{count(len(unused), 'unused cassette')}, which `agentroute cassette prune` deletes:"),
        ):
            if paths:
                yield heading
                yield from (f"  {path}" for path in paths[:_MOST_LISTED])
                if len(paths) > _MOST_LISTED:
                    yield f"  and {len(paths) - _MOST_LISTED:,} more"

    def _stale(self) -> Iterator[str]:
        from ..cassettes.causes import Cause, group_causes
        from ..text import count, forecast

        misses = [Cause(**tally["cause"]) for tally in self._tallies if tally["cause"]]
        causes = group_causes(misses)
        for cause in causes[:_MOST_LISTED]:
            yield f"{count(len(cause.affected), 'stale test')}: {cause.what}{':' if cause.diff else ''}"
            if cause.diff:
                yield f"    {cause.diff}"
        if len(causes) > _MOST_LISTED:
            yield f"and {count(len(causes) - _MOST_LISTED, 'more cause')}"
        if causes:
            calls = sum(cause.calls for cause in causes)
            priced = [miss.cost for miss in misses if miss.cost is not None]
            words = forecast(calls, sum(priced) if priced else None)
            if 0 < len(priced) < len(misses):
                words += f", plus {count(len(misses) - len(priced), 'test')} of unknown cost"
            estimate = f"   ({words})" if calls else ""
            yield f"If that is intended: pytest {record_flag(self._runner.config)}{estimate}"
