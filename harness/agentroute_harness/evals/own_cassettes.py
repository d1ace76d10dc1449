"""Noticing the runs that a target makes inside a `use_cassette` block of its own.

They go to that block's trace and not to the case's, so a check on the case's calls cannot vouch for them.
"""

from __future__ import annotations

from contextlib import suppress

from ..calls import current
from ..calls.chain import Handler
from ..calls.runs import ActiveRun
from ..cassettes.cassette import Cassette
from ..transcript.trace import Trace


class RunsElsewhere(Handler):
    """Collects the runs that begin under another cassette than the case's. One lasts for one attempt."""

    def __init__(self, cassette: Cassette) -> None:
        self._cassette = cassette
        self._runs: list[ActiveRun] = []

    def begin(self, run: ActiveRun) -> None:
        with suppress(current.NoActiveBlock):  # Then the run's first call is refused.
            if run.record.role == "agent" and current.cassette(may_open=False) is not self._cassette:
                self._runs.append(run)

    def trace(self) -> Trace:
        """The case's trace, in which the calls of those runs count as unread."""
        trace = self._cassette.trace
        trace.unread_calls += sum(len(run.record.turns) for run in self._runs)
        return trace
