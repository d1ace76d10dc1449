"""The Critical checks that an agent had broken by the time that its run raised.

An unfinished run fails any check that wants something done, which is no harm in itself. So a check counts
only if it held before the agent began.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, cast

from .checking import run_check
from .checks.wrappers import unwrapped
from .judge import Judge
from .outcome import Check, CheckResult, Outcome


async def critical_failures(
    outcome: Outcome, checks: Sequence[Check], new_deps: Callable[[], Any]
) -> list[CheckResult]:
    """The failures that count. A judge is not asked, since its rubric is about a reply that never came."""
    failures = []
    for check in checks:
        if getattr(check, "is_critical", False) and not isinstance(unwrapped(check), Judge):
            result = await run_check(check, outcome)
            if result.failed and await _is_the_agents_doing(check, result, outcome, new_deps):
                failures.append(result)
    return failures


async def _is_the_agents_doing(
    check: Check, result: CheckResult, outcome: Outcome, new_deps: Callable[[], Any]
) -> bool:
    if getattr(check, "is_prohibition", False):
        return True
    # A check that fails with nothing but the case reads a file or a global, whose earlier state is gone.
    alone = await run_check(check, cast(Outcome, SimpleNamespace(case=outcome.case)))
    if alone.failed and not alone.is_error:
        return True
    before = await run_check(check, Outcome("", case=outcome.case, deps=new_deps()))
    return before.passed or (before.is_error and not result.is_error)
