"""What a run can raise.

ErrorAgent            carries the usage and messages so far
├── ErrorMaxTurns     the model kept going past max_turns
├── ErrorBudget       the cost passed max_cost, or cannot be known
├── ErrorModel        the provider failed, refused or cut the reply off
├── ErrorOutput       the answer never fitted the output type
├── ErrorTool         a tool raised, timed out or returned too much
├── ErrorPaused       a call waits for approval; the run can be resumed
└── ErrorResume       a paused state is damaged, or does not fit the agent
Retry                 raised by your tool or validator, to send the model a hint
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

from .models.base import Message
from .usage import Usage

if TYPE_CHECKING:
    from .run import ToolCall

FailureKind = Literal[
    "unavailable",
    "rate_limit",
    "timeout",
    "auth",
    "balance",
    "unknown_model",
    "context_length",
    "rejected",
    "truncated",
    "refused",
    "empty",
    "too_large",
    "failed",
]
_TRANSIENT = ("unavailable", "rate_limit", "timeout")
_NOT_ABOUT_THE_REQUEST = (*_TRANSIENT, "auth", "balance", "unknown_model", "too_large")


class ErrorAgent(Exception):
    """A run ended without an answer. `usage` and `messages` hold what it had come to.

    Example:
        try:
            agent.run("Plan my trip.")
        except ErrorAgent as error:
            print(error, error.usage.total_cost_usd)
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.usage = Usage()
        self.messages: list[Message] = []

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take other arguments than `args`, so unpickling must skip __init__.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class ErrorMaxTurns(ErrorAgent):
    """The model had given no final answer after `turn` turns, and `max_turns` is `limit`.

    Example:
        try:
            agent.run("Plan my trip.")
        except ErrorMaxTurns as error:
            print(error.messages[-4:])  # Look for a loop.
    """

    def __init__(self, turn: int, limit: int) -> None:
        super().__init__(
            f"No final answer after {turn} turns (max_turns={limit}). "
            "Raise max_turns, or look in this error's .messages for a loop."
        )
        self.turn = turn
        self.limit = limit


class ErrorBudget(ErrorAgent):
    """The run has `spent` more USD than its `limit`, or its cost is unknown, which `unpriced` says.

    Example:
        try:
            agent.clone(max_cost=0.05).run("Plan my trip.")
        except ErrorBudget as error:
            print(error.spent, error.limit)
    """

    def __init__(self, spent: float, limit: float, *, unpriced: bool = False) -> None:
        super().__init__(
            f"max_cost={limit:g} cannot be enforced, because the cost of a call is unknown. "
            "Pass price=(input, output), in USD per million tokens."
            if unpriced
            else f"The run cost ${spent:g}, which uses up max_cost=${limit:g}."
        )
        self.spent = spent
        self.limit = limit
        self.unpriced = unpriced


class ErrorModel(ErrorAgent):
    """The provider failed or refused. `kind` says how, and `transient` whether asking again may help.

    Example:
        try:
            agent.run("Plan my trip.")
        except ErrorModel as error:
            print("Try again later." if error.transient else error.kind)
    """

    def __init__(
        self,
        message: str,
        *,
        kind: FailureKind = "failed",
        status: int | None = None,
        transient: bool | None = None,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.transient = kind in _TRANSIENT if transient is None else transient
        self.retry_after = retry_after
        self.usage = usage or Usage()

    @property
    def is_outage(self) -> bool:
        """Whether the fault lies with the service or the account, and says nothing of the agent."""
        return self.transient or self.kind in _NOT_ABOUT_THE_REQUEST


class ErrorOutput(ErrorAgent):
    """The answer did not fit the output type or a validator, and the agent's `retries` are used up.

    Example:
        try:
            agent.clone(output=int).run("How many nights?")
        except ErrorOutput as error:
            print(error.messages[-1])
    """


class ErrorTool(ErrorAgent):
    """The tool named `tool` failed. Its own exception is this error's `__cause__`.

    Example:
        try:
            agent.run("Plan my trip.")
        except ErrorTool as error:
            print(error.tool, error.__cause__)
    """

    def __init__(self, tool: str, problem: str) -> None:
        super().__init__(f"Tool {tool} failed: {problem}")
        self.tool = tool


class ErrorPaused(ErrorAgent):
    """The run has stopped because `calls` wait for approval. `state` is JSON text to resume it from.

    Example:
        try:
            agent.run("Refund order 12.")
        except ErrorPaused as paused:
            agent.resume(paused.state, approvals={call.id: True for call in paused.calls})
    """

    def __init__(self, calls: list[ToolCall], state: str) -> None:
        super().__init__(
            f"The run waits for approval of {', '.join(call.name for call in calls)}. "
            "Keep this error's .state, and pass it to resume() with the decisions."
        )
        self.calls = calls
        self.state = state

    def __reduce__(self) -> tuple[Any, ...]:
        # A call's run and function cannot go to another process, but what a person needs to decide can.
        make, arguments, attributes = super().__reduce__()
        calls = [SimpleNamespace(id=call.id, name=call.name, args=call.args) for call in self.calls]
        return make, arguments, {**attributes, "calls": calls}


class ErrorResume(ErrorAgent, ValueError):
    """A paused run cannot go on: its state is damaged, or does not fit the agent or the approvals.

    Example:
        try:
            agent.resume(state, approvals={call_id: True})
        except ErrorResume as error:
            print("Ask the user to start again:", error)
    """


class Retry(Exception):
    """Raise from a tool or an output validator to have the model try again with `message` as a hint.

    Example:
        if city not in CITIES:
            raise Retry(f"Choose one of: {', '.join(CITIES)}.")
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = str(message)


class InvalidOutput(Retry):
    """An answer does not fit the output type, as opposed to being turned down by a validator."""
