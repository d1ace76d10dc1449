"""The transcript of a failing test, and keeping the secrets that it hides out of the rest of the report."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from .fake_fixtures import FAKES
from .runner import PytestRunner
from .scopes import CassetteScope

if TYPE_CHECKING:
    from ..secrets import Scrubber
    from ..transcript.trace import Trace
    from .examples import ReportedExample

__tracebackhide__ = True

_TITLE = "Agent transcript"
_MOST_LINES = 200
_LONGEST_LINE = 500


class Transcripts:
    """The hooks that add the transcript to a failed test's report, and take secrets out of that report."""

    def __init__(self, runner: PytestRunner) -> None:
        self._runner = runner
        self._examples: pytest.StashKey[ReportedExample] = pytest.StashKey()
        self._scrubbers: pytest.StashKey[Scrubber] = pytest.StashKey()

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
        if report.failed and (scrubber := _scrubber(scope, call, trace)):
            item.stash[self._scrubbers] = scrubber
        # A report that is plain text, as that of a miss is, says all there is to say.
        if trace and trace.runs and not isinstance(report.longrepr, str):
            report.sections.append((_TITLE, _shortened(repr(trace))))
            if scope.opened and (unchanged := scope.opened.session.deps_watch.describe_left_unchanged()):
                report.sections.append(("Changes that a replay does not make", unchanged))
        # The teardown's report repeats what the failed test printed and logged.
        if self._scrubbers in item.stash or ((report.longrepr or report.sections) and may_have_used_a_key()):
            from .failures import hide_secrets

            hide_secrets(report, item.stash.get(self._scrubbers, None))
        return report

    def _trace(self, item: pytest.Item, scope: CassetteScope) -> Trace | None:
        if example := item.stash.get(self._examples, None):
            return example.trace()
        if scope.opened:
            return scope.opened.trace
        # A scripted test may have no cassette, but its script has a trace.
        fakes = [*item.stash.get(FAKES, []), scope.latest_fake]
        return next(filter(None, (getattr(fake, "trace", None) for fake in fakes)), None)


def may_have_used_a_key() -> bool:
    """False in a project that has neither an agent nor a cassette, whose output is left alone."""
    return "agentroute.agent" in sys.modules or "agentroute_harness.secrets" in sys.modules


def _scrubber(scope: CassetteScope, call: pytest.CallInfo[None], trace: Trace | None) -> Scrubber | None:
    """What is known of the secrets of a failed test. None if nothing shows that it ran an agent."""
    from agentroute.errors import ErrorAgent

    error = call.excinfo.value if call.excinfo else None
    if not (scope.opened or trace or isinstance(error, ErrorAgent)):
        return None

    from ..secrets import Scrubber
    from ..transcript.trace import Trace

    scrubber = scope.opened.scrubber if scope.opened else Scrubber()
    runs = scope.opened.trace.runs if scope.opened else trace.runs if trace else []
    Trace(runs, scrubber).scrubbed()  # Learns the secrets in the runs and the environment.
    if isinstance(error, ErrorAgent):  # Its run may have been live, or in a cassette of its own.
        scrubber.text(str(error))
    return scrubber


def _shortened(transcript: str) -> str:
    lines = [
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in transcript.split("\n")
    ]
    if len(lines) > _MOST_LINES:
        half = _MOST_LINES // 2
        lines[half:-half] = [f"  … {len(lines) - 2 * half:,} more lines …"]
    return "\n".join(lines)
