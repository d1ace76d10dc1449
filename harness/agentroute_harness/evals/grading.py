"""Grading what a run came to. It needs the outcome and the checks, and nothing of how the case was run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from .checking import run_check
from .outcome import Check, CheckResult, Outcome
from .results import Status

Grader = Callable[[Outcome, Sequence[Check]], Awaitable[tuple[Status, list[CheckResult]]]]


async def grade(outcome: Outcome, checks: Sequence[Check]) -> tuple[Status, list[CheckResult]]:
    """Apply every check, in order."""
    results = [await run_check(check, outcome) for check in checks]
    return status_of(results), results


def status_of(results: Sequence[CheckResult]) -> Status:
    """What an attempt's checks come to. One that fails outweighs one that has no verdict."""
    if any(result.is_error for result in results):
        return "error"
    if any(result.failed for result in results):
        return "failed"
    return "passed" if all(result.has_verdict for result in results) else "ungraded"
