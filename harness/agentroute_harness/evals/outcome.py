"""What a check is given, what it may answer, and running checks."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

from agentroute.blocking import run_blocking
from agentroute.errors import ErrorModel
from agentroute.intercept import Halt
from agentroute.result import Result
from agentroute.workers import call_sync

from ..transcript.trace import Trace
from ..transcript.tracer import as_bystander
from .values import as_text

if TYPE_CHECKING:
    from .cases import Case

__tracebackhide__ = True

PASS_MARK = 0.5
"""The lowest score from a plain function that passes."""


@dataclass(frozen=True, slots=True)
class Outcome:
    output: Any
    trace: Trace = field(default_factory=Trace)
    case: Case | None = None
    offered: Collection[str] = field(default=(), repr=False)
    """The names of the tools that the agents had, where that is known."""

    @property
    def text(self) -> str:
        """The output as text: a typed one as JSON."""
        return as_text(self.output)


@dataclass(frozen=True, slots=True)
class Verdict:
    passed: bool
    reason: str = ""
    score: float | None = None

    def __bool__(self) -> bool:
        return self.passed


Check = Callable[[Outcome], Verdict | bool | float | Awaitable[Verdict | bool | float]]


@dataclass(slots=True)
class CheckResult:
    name: str
    passed: bool
    reason: str = ""
    score: float | None = None
    is_error: bool = False
    """The check itself raised, or answered something that is not a verdict."""


async def verdict_of(check: Check, outcome: Outcome) -> Verdict:
    answer: Any
    with as_bystander():
        if type(check).__module__.startswith(__package__):
            answer = check(outcome)
            answer = await answer if inspect.isawaitable(answer) else answer
        else:  # The user's own may block, or run an agent.
            answer = await call_sync(partial(check, outcome))
    if isinstance(answer, Verdict):
        if answer.score is not None and not 0 <= answer.score <= 1:
            raise ValueError(f"a verdict's score is from 0 to 1, not {answer.score!r}")
        return answer
    if type(answer).__name__ in ("bool", "bool_"):  # NumPy's is no subclass of Python's.
        return Verdict(bool(answer), "" if answer else "expected True, got False")
    if isinstance(answer, Real) and 0 <= (score := float(answer)) <= 1:
        return scored(score, PASS_MARK)
    returned = outcome.trace.scrub(repr(answer))[:80]  # Half a secret would no longer be recognised.
    raise ValueError(f"a check returns a bool or a score from 0 to 1, and this one returned {returned}")


def scored(score: float, mark: float) -> Verdict:
    return Verdict(
        score >= mark, "" if score >= mark else f"expected at least {mark:g}, got {score:g}", score
    )


async def run_check(check: Check, outcome: Outcome) -> CheckResult:
    name = check_name(check)
    try:
        verdict = await verdict_of(check, outcome)
    except AssertionError as error:
        return CheckResult(name, False, str(error) or "an assertion failed")
    except BaseException as error:
        if (
            is_interruption(error)
            or isinstance(error, Halt)
            or (isinstance(error, ErrorModel) and error.is_outage)
        ):
            raise
        return CheckResult(name, False, f"{type(error).__name__}: {error}", is_error=True)
    return CheckResult(name, bool(verdict.passed), verdict.reason, verdict.score)


def is_interruption(error: BaseException) -> bool:
    """Whether this run is being stopped from outside. `pytest.fail` and a leaked cancellation are not."""
    task = asyncio.current_task()
    if isinstance(error, asyncio.CancelledError):
        return task is None or task.cancelling() > 0
    return isinstance(error, KeyboardInterrupt)


def check_name(check: Check) -> str:
    return str(getattr(check, "__name__", type(check).__name__))


async def assert_checks_async(result: Any, trace: Trace, *checks: Check) -> None:
    """`assert_checks` for async tests."""
    outcome = Outcome(result.output if isinstance(result, Result) else result, trace)
    failed = [done for check in checks if not (done := await run_check(check, outcome)).passed]
    if failed:
        raise AssertionError(trace.scrub("\n".join(f"{done.name}: {done.reason}" for done in failed)))


def assert_checks(result: Any, trace: Trace, *checks: Check) -> None:
    """Fail a test unless a run's `Result`, or any output, passes every check."""
    try:
        run_blocking(lambda: assert_checks_async(result, trace, *checks))
    except AssertionError as error:
        raise error.with_traceback(None) from None
