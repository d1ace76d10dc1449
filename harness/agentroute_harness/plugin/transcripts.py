"""The transcript of a failing test, where the cassette's whole trace is not the one to show."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from agentroute.intercept import Interceptor, Layer, Proceed

from .fake_fixtures import FAKES
from .host import PytestHost
from .slot import Slot

if TYPE_CHECKING:
    from agentroute.result import Result
    from agentroute.run import Run

    from ..trace.model import Trace

__tracebackhide__ = True

_TITLE = "Agent transcript"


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

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if getattr(getattr(item, "obj", None), "is_hypothesis_test", False) and self._host.slots:
            slot = self._host.slots[0]
            item.stash[self._examples] = example = _ReportedExample(slot)
            slot.extras.append(example)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not report.failed:
            return report
        others = [section for section in report.sections if section[0] != _TITLE]
        if example := item.stash.get(self._examples, None):
            report.sections, trace = others, example.trace()
        elif item.get_closest_marker("live"):  # It has no cassette, but its script has a trace.
            traces = (getattr(fake, "trace", None) for fake in item.stash.get(FAKES, []))
            trace = next(filter(None, traces), None)
        else:
            return report
        if trace and trace.runs:
            report.sections.append((_TITLE, repr(trace)))
        return report
