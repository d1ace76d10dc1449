"""The transcript of a failing test."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from .fake_fixtures import FAKES
from .met_secrets import MetSecrets
from .runner import PytestRunner
from .scopes import CassetteScope

if TYPE_CHECKING:
    from ..transcript.trace import Trace
    from .examples import ReportedExample

__tracebackhide__ = True

_TITLE = "Agent transcript"
_MOST_LINES = 200
_LONGEST_LINE = 500


class Transcripts:
    """The hooks that add the transcript to a failed test's report."""

    def __init__(self, runner: PytestRunner, secrets: MetSecrets) -> None:
        self._runner, self._secrets = runner, secrets
        self._examples: pytest.StashKey[ReportedExample] = pytest.StashKey()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if getattr(getattr(item, "obj", None), "is_hypothesis_test", False) and self._runner.scopes:
            from .examples import ReportedExample

            scope = self._runner.scopes[0]
            item.stash[self._examples] = example = ReportedExample(scope)
            scope.handlers.append(example)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        # Taken first, since the runner lets go of it as the test ends.
        scope = self._runner.scopes[0] if self._runner.scopes else None
        report = yield
        if scope is None or scope.node is not item:
            return report
        trace = self._trace(item, scope) if report.failed else None
        if call.excinfo and "agentroute.errors" in sys.modules:
            from agentroute.errors import ErrorAgent

            if isinstance(call.excinfo.value, ErrorAgent):
                self._secrets.note_error(str(call.excinfo.value))
        # A report that is plain text, as that of a miss is, says all there is to say.
        if trace and trace.runs and not isinstance(report.longrepr, str):
            report.sections.append((_TITLE, _shortened(repr(trace))))
            if scope.opened and (unchanged := scope.opened.session.deps_watch.describe_left_unchanged()):
                report.sections.append(("Changes that a replay does not make", unchanged))
        return report

    def _trace(self, item: pytest.Item, scope: CassetteScope) -> Trace | None:
        if example := item.stash.get(self._examples, None):
            return example.trace()
        if scope.opened:
            return scope.opened.trace
        # A scripted test may have no cassette, but its script has a trace.
        fakes = [*item.stash.get(FAKES, []), scope.latest_fake]
        return next(filter(None, (getattr(fake, "trace", None) for fake in fakes)), None)


def _shortened(transcript: str) -> str:
    lines = [
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in transcript.split("\n")
    ]
    if len(lines) > _MOST_LINES:
        half = _MOST_LINES // 2
        lines[half:-half] = [f"  … {len(lines) - 2 * half:,} more lines …"]
    return "\n".join(lines)
