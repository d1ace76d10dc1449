"""What a failing test shows: a miss without library frames, or else the transcript of its runs."""

from __future__ import annotations

import pytest

from ..replay.errors import ErrorCassette
from .slot import Slot

_MOST_TRANSCRIPT_LINES = 200
_LONGEST_LINE = 500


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
    elif report.failed and slot.opened and (trace := slot.opened.trace).runs:
        report.sections.append(("Agent transcript", _shortened(repr(trace))))


def _shortened(transcript: str) -> str:
    lines = [
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in transcript.split("\n")
    ]
    if len(lines) > _MOST_TRANSCRIPT_LINES:
        half = _MOST_TRANSCRIPT_LINES // 2
        lines[half:-half] = [f"  … {len(lines) - 2 * half:,} more lines …"]
    return "\n".join(lines)
