"""Finding, in a Hypothesis test's trace, the example that is reported."""

from __future__ import annotations

from hypothesis.control import current_build_context, currently_in_test_context

from agentroute.intercept import Layer

from ..calls.chain import Handler
from ..calls.runs import ActiveRun
from ..transcript.trace import Trace
from .scopes import CassetteScope


class ReportedExample(Handler):
    """Counts the runs that came before the example that Hypothesis reports, which it runs last."""

    layer = Layer.OVERRIDE

    def __init__(self, scope: CassetteScope) -> None:
        self._scope = scope
        self._example: object = None
        self._earlier_runs: int | None = None

    def begin(self, run: ActiveRun) -> None:
        if self._scope.opened and currently_in_test_context():
            example = current_build_context()
            if example is not self._example:
                self._example = example
                self._earlier_runs = len(self._scope.opened.trace.runs) if example.is_final else None

    def trace(self) -> Trace | None:
        if self._earlier_runs is None or not self._scope.opened:
            return None
        trace = self._scope.opened.trace
        del trace.runs[: self._earlier_runs]
        return trace
