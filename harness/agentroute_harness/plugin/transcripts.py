"""The transcript of a failing test, and keeping the secrets that it hides out of the rest of the report."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from agentroute.errors import ErrorAgent
from agentroute.intercept import Interceptor, Layer, Proceed

from .fake_fixtures import FAKES
from .host import PytestHost
from .slot import Slot

if TYPE_CHECKING:
    from agentroute.result import Result
    from agentroute.run import Run

    from ..secrets import Scrubber
    from ..transcript.trace import Trace

__tracebackhide__ = True

_TITLE = "Agent transcript"
_MOST_LINES = 200
_LONGEST_LINE = 500


class _ReportedExample(Interceptor):
    """Marks where in the trace the example begins that Hypothesis reports, which it runs last."""

    layer = Layer.OVERRIDE

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._example: object = None
        self._earlier_runs: int | None = None

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        from hypothesis.control import current_build_context, currently_in_test_context

        if self._slot.opened and currently_in_test_context():
            example = current_build_context()
            if example is not self._example:
                self._example = example
                self._earlier_runs = len(self._slot.opened.trace.runs) if example.is_final else None
        return await proceed(run)

    def trace(self) -> Trace | None:
        if self._earlier_runs is None or not self._slot.opened:
            return None
        trace = self._slot.opened.trace
        del trace.runs[: self._earlier_runs]
        return trace


class Transcripts:
    def __init__(self, host: PytestHost) -> None:
        self._host = host
        self._examples: pytest.StashKey[_ReportedExample] = pytest.StashKey()
        self._scrubbers: pytest.StashKey[Scrubber] = pytest.StashKey()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if getattr(getattr(item, "obj", None), "is_hypothesis_test", False) and self._host.slots:
            slot = self._host.slots[0]
            item.stash[self._examples] = example = _ReportedExample(slot)
            slot.extras.append(example)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        # Taken first, since the host lets go of it as the test ends.
        slot = self._host.slots[0] if self._host.slots else None
        report = yield
        if slot is None or slot.node is not item:
            return report
        trace = self._trace(item, slot) if report.failed else None
        if report.failed and (scrubber := _scrubber(slot, call, trace)):
            item.stash[self._scrubbers] = scrubber
        # The teardown's report repeats what the failed test printed and logged.
        if self._scrubbers in item.stash:
            from .failures import hide_secrets

            hide_secrets(report, item.stash[self._scrubbers])
        # A report that is plain text, as that of a miss is, says all there is to say.
        if trace and trace.runs and not isinstance(report.longrepr, str):
            report.sections.append((_TITLE, _shortened(repr(trace))))
        return report

    def _trace(self, item: pytest.Item, slot: Slot) -> Trace | None:
        if example := item.stash.get(self._examples, None):
            return example.trace()
        if slot.opened:
            return slot.opened.trace
        # A live test has no cassette, but its script has a trace.
        return next(filter(None, (getattr(fake, "trace", None) for fake in item.stash.get(FAKES, []))), None)


def _scrubber(slot: Slot, call: pytest.CallInfo[None], trace: Trace | None) -> Scrubber | None:
    """What is known of the secrets of a failed test. None if nothing shows that it ran an agent."""
    error = call.excinfo.value if call.excinfo else None
    if not (slot.opened or trace or isinstance(error, ErrorAgent)):
        return None

    from ..secrets import Scrubber
    from ..transcript.trace import Trace

    scrubber = slot.opened.deck.matcher.scrubber if slot.opened else Scrubber()
    runs = slot.opened.trace.runs if slot.opened else trace.runs if trace else []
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
