"""What a failing test shows: a miss without library frames, and no secret."""

from __future__ import annotations

from typing import Any

import pytest

from ..cassettes.errors import ErrorCassette
from ..secrets import Scrubber
from .slot import Slot


def amend_report(report: pytest.TestReport, call: pytest.CallInfo[None], slot: Slot) -> None:
    raised = call.excinfo.value if call.excinfo else None
    problem = raised if isinstance(raised, ErrorCassette) else None
    if slot.opened and not slot.has_reported_problem:
        deck = slot.opened.deck
        # An outage in setup may yet be made good, and one that the test raised speaks for itself.
        if deck.problems or (call.when != "setup" and slot.passed and not report.failed):
            problem = deck.verdict() or problem
    if problem:
        slot.has_reported_problem = True
        report.outcome, report.longrepr = "failed", f"{type(problem).__name__}: {problem}"
        vars(report).pop("wasxfail", None)


def hide_secrets(report: pytest.TestReport, scrubber: Scrubber) -> None:
    """Only known secrets are replaced, since the source code in a traceback is full of look-alikes."""

    def hidden(part: Any) -> Any:
        if isinstance(part, str):
            return scrubber.without_known(part)
        if type(part) in (list, tuple):
            return type(part)(map(hidden, part))
        # Changed in place, so that the report keeps its colours, location and summary line.
        if hasattr(part, "toterminal") and hasattr(part, "__dict__"):
            vars(part).update({name: hidden(value) for name, value in vars(part).items()})
        return part

    report.longrepr, report.sections = hidden(report.longrepr), hidden(report.sections)
