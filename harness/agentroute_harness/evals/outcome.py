"""What a check is given, and what it may answer."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from agentroute.errors import ErrorAgent, ErrorModel
from agentroute.models.base import Message

from ..transcript.trace import Trace
from .cases import Case
from .chat import retold
from .values import as_text

__tracebackhide__ = True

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
    """What the target returned last."""
    trace: Trace = field(default_factory=Trace)
    case: Case | None = None
    _: KW_ONLY
    reply: Any = field(default=None, repr=False)
    """The last reply. It is `output`, unless a function returned that inside a message or a conversation."""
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
        if self.reply is None:
            object.__setattr__(self, "reply", self.output)
        if not self.messages:
            chat = retold(self.trace.records, self.case.input if self.case else None, self.reply)
            object.__setattr__(self, "messages", chat.messages)
            object.__setattr__(self, "earlier_replies", self.earlier_replies or chat.earlier_replies)

    @property
    def replies(self) -> list[Any]:
        """The target's reply to each turn of the user. The last is `reply`."""
        return [*self.earlier_replies, self.reply]

    @property
    def text(self) -> str:
        """The last reply as text: a typed one as JSON."""
        return as_text(self.reply)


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
