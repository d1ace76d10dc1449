"""Applying one check to an outcome, whatever kind of callable it is and however it ends."""

from __future__ import annotations

import asyncio
import inspect
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from numbers import Real
from typing import Any

from agentroute.errors import ErrorModel
from agentroute.intercept import Halt
from agentroute.workers import call_sync

from ..calls.runs import acting_as
from .outcome import Check, CheckResult, NoVerdict, Outcome, Verdict

__tracebackhide__ = True

PASS_MARK = 0.5
"""The lowest score from a plain function that passes."""


async def verdict_of(check: Check, outcome: Outcome) -> Verdict:
    answer: Any
    with acting_as("judge"):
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
    """Apply one check. Only an interruption, a miss or an outage is raised."""
    result = await _result_of(check, outcome)
    result.is_critical = getattr(check, "is_critical", False)
    result.reads_calls = getattr(check, "reads_calls", False)
    return result


async def _result_of(check: Check, outcome: Outcome) -> CheckResult:
    name = check_name(check)
    try:
        if getattr(check, "reads_calls", False) and outcome.trace.unread_calls:
            raise NoVerdict(
                "a model was called through an API that agentroute cannot read, or inside the target's own "
                "use_cassette block. Use an API that docs/other-sdks.md lists, and no such block"
            )
        verdict = await verdict_of(check, outcome)
    except NoVerdict as error:
        return CheckResult(name, False, str(error), has_verdict=False)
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


def numbered(names: Iterable[str]) -> Iterator[str]:
    """Each of `names`, with the second of one name as "Name #2", and so on."""
    times: Counter[str] = Counter()
    for name in names:
        times[name] += 1
        yield name if times[name] == 1 else f"{name} #{times[name]}"
