"""Applying checks in a plain test, where there is no suite."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from agentroute.blocking import run_blocking
from agentroute.result import Result

from ..transcript.trace import Trace
from .checking import check_name, run_check
from .outcome import HOW_TO_BE_SEEN, Check, Outcome
from .replies import reply_in

__tracebackhide__ = True


async def assert_checks_async(result: Any, trace: Trace, *checks: Check) -> None:
    """Fail an async test unless every check passes. It takes the arguments of `assert_checks`.

    Example:
        result = await agent.arun("Capital of Norway?")
        await assert_checks_async(result, cassette.trace, checks.Contains("Oslo"))
    """
    if isinstance(result, Outcome):
        outcome = replace(result, trace=trace)
    else:
        output = result.output if isinstance(result, Result) else result
        outcome = Outcome(output, trace, reply=reply_in(result))
    is_unseen = not (trace.runs or trace.other_usage.model_calls)
    failures = []
    for check in checks:
        if is_unseen and getattr(check, "reads_calls", False):
            failures.append(f"{check_name(check)}: the trace holds no model call. {HOW_TO_BE_SEEN}")
        elif not (done := await run_check(check, outcome)).passed:
            failures.append(f"{done.name}: {done.reason}")
    if failures:
        raise AssertionError(trace.scrub("\n".join(failures)))


def assert_checks(result: Any, trace: Trace, *checks: Check) -> None:
    """Fail a test unless a run's `Result`, a simulated user's `Outcome`, or any output passes every check.

    Example:
        assert_checks(agent.run("Capital of Norway?"), cassette.trace, checks.Contains("Oslo"))
    """
    try:
        run_blocking(lambda: assert_checks_async(result, trace, *checks))
    except AssertionError as error:
        raise error.with_traceback(None) from None
