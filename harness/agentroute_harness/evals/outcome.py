"""What a check is given, what it may answer, and running checks."""

from __future__ import annotations

import asyncio
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

from agentroute.blocking import run_blocking
from agentroute.errors import ErrorAgent, ErrorModel
from agentroute.intercept import Halt
from agentroute.models.base import Message
from agentroute.result import Result
from agentroute.workers import call_sync

from ..calls.runs import acting_as
from ..transcript.trace import Trace
from .cases import Case
from .chat import retold
from .values import as_text

__tracebackhide__ = True

PASS_MARK = 0.5
"""The lowest score from a plain function that passes."""

HOW_TO_BE_SEEN = (
    "Call the model through an HTTP client that agentroute hooks, or from a subprocess that the target "
    "starts and that reads its base URL from the environment (docs/other-sdks.md)"
)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one run of a case came to. Every check is a function of this.

    Example:
        def is_short(outcome: Outcome) -> bool:
            return len(outcome.text) < 200 and outcome.trace.turns <= 3
    """

    output: Any
    """The last reply."""
    trace: Trace = field(default_factory=Trace)
    case: Case | None = None
    _: KW_ONLY
    deps: Any = field(default=None, repr=False)
    """The deps as the run left them. `case.deps` is the state from before it."""
    messages: list[Message] = field(default_factory=list, repr=False)
    """The whole conversation with its tool calls, as chat-completions dicts."""
    earlier_replies: Sequence[Any] = field(default=(), repr=False)
    goal: str | None = None
    """What the simulated user wanted, or None if there was no such user."""
    out_of_turns: bool = False
    """Whether the simulated user still had something to say when its `max_turns` were used up."""

    def __post_init__(self) -> None:
        if not self.messages:
            chat = retold(self.trace.records, self.case.input if self.case else None, self.output)
            object.__setattr__(self, "messages", chat.messages)
            object.__setattr__(self, "earlier_replies", self.earlier_replies or chat.earlier_replies)

    @property
    def replies(self) -> list[Any]:
        """The target's reply to each turn of the user. The last is `output`."""
        return [*self.earlier_replies, self.output]

    @property
    def text(self) -> str:
        """The output as text: a typed one as JSON."""
        return as_text(self.output)


@dataclass(frozen=True, slots=True)
class Verdict:
    """A check's answer, with the reason that a report shows and an optional score from 0 to 1.

    Example:
        def is_signed(outcome: Outcome) -> Verdict:
            return Verdict(outcome.text.endswith("The team"), "expected a signature")
    """

    passed: bool
    reason: str = ""
    score: float | None = None

    def __bool__(self) -> bool:
        return self.passed


Check = Callable[[Outcome], Verdict | bool | float | Awaitable[Verdict | bool | float]]
"""A function of the outcome. The built-in ones may also set these attributes to True:

- `reads_calls`: it judges the model calls, so it means nothing where the harness saw none.
- `is_prohibition`: once it fails, no way of ending the run could make it pass.
- `is_critical`: see `checks.Critical`.
"""


class NoVerdict(Exception):
    """A check could not tell, or a simulated user failed, which says nothing for or against the agent.

    Example:
        def is_cheap(outcome: Outcome) -> bool:
            if outcome.trace.usage.cost is None:
                raise NoVerdict("the cost is unknown")
            return outcome.trace.usage.cost < 0.01
    """


@contextmanager
def no_verdict_on_failure(what_happened: str) -> Iterator[None]:
    """Surround the run of a judge or a simulated user, so that its failure is not held against the agent."""
    try:
        yield
    except ErrorAgent as error:
        if isinstance(error, ErrorModel) and error.is_outage:
            raise
        raise NoVerdict(f"{what_happened}. {type(error).__name__}: {error}") from None


@dataclass(slots=True)
class CheckResult:
    """How one check went on one outcome."""

    name: str
    passed: bool
    reason: str = ""
    score: float | None = None
    is_error: bool = False
    """The check itself raised, or answered something that is not a verdict."""
    has_verdict: bool = True
    """False when the check could not tell. `passed` is then False too, but it is no failure."""
    is_critical: bool = False
    reads_calls: bool = False
    withheld: tuple[bool, str] | None = None
    """`passed` and `reason` as the check gave them, while its suite has shown no model call to go by."""

    @property
    def failed(self) -> bool:
        return self.has_verdict and not self.passed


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
                "a model was called through an API that agentroute cannot read. "
                "Use one that docs/other-sdks.md lists"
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


async def assert_checks_async(result: Any, trace: Trace, *checks: Check) -> None:
    """Fail an async test unless every check passes. It takes the arguments of `assert_checks`.

    Example:
        result = await agent.arun("Capital of Norway?")
        await assert_checks_async(result, cassette.trace, checks.Contains("Oslo"))
    """
    if isinstance(result, Outcome):
        outcome = replace(result, trace=trace)
    else:
        outcome = Outcome(result.output if isinstance(result, Result) else result, trace)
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
