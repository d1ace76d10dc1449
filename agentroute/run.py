"""The state of a run and of the calls it makes: what interceptors are handed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from .context import Context
from .errors import ErrorBudget
from .events import Event
from .intercept import In, Interceptor, Out, Proceed, through
from .models.base import OUTPUT_TOOL, Message, Model, Price, Reply, Request, RequestedCall
from .usage import Usage

if TYPE_CHECKING:
    from .agent import Agent
    from .tools import Tool

__tracebackhide__ = True

current_run: ContextVar[Run | None] = ContextVar("agentroute_run", default=None)
"""The run in progress, which becomes the parent of any run that starts inside it."""

# Sync tools may run sub-agents on several threads, all charging one parent.
_charging = threading.Lock()


@dataclass(slots=True, eq=False, repr=False)
class Run:
    """One agent at work on a prompt, until it answers, hands off, pauses or fails.

    The runtime makes it and passes it through the interceptors' `run` hook, any of which may replace
    `models` or `price` before it proceeds. A handoff and a resume each start a new run, whose `context`
    carries on the messages, the usage and the count of turns.
    """

    agent: Agent[Any]
    prompt: Message
    """The user's message that is being answered."""
    context: Context
    models: list[Model]
    """The model to ask, and then those to fall back to."""
    price: Price | None
    interceptors: list[Interceptor]
    parent: Run | None
    """The run whose tool, validator or history policy started this one."""
    emit: Callable[[Event], None] | None
    """Takes the events of a streamed run."""
    handed_from: tuple[Agent[Any], ...] = ()
    """The agents that had the conversation before this one, in order."""
    handed_to: Agent[Any] | None = None
    """The agent that takes over, once this run has ended in a handoff."""
    usage: Usage = field(default_factory=Usage)
    """What this run and those inside it have used. `context.usage` also holds what came before it."""
    cost_before_pause: float = 0.0
    """In a resumed run, what its agent had spent by the pause, in USD."""
    has_stored_history: bool = False
    """Whether the earlier messages came from the agent's memory, and not from the caller."""
    state: dict[object, Any] = field(default_factory=dict)
    """Room for notes on this run, each under a key that its writer owns."""
    _wrapped: dict[str, Proceed[Any, Any]] = field(default_factory=dict)

    @property
    def first_agent(self) -> Agent[Any]:
        """The agent that was asked. Its `max_turns` and `max_cost` hold across handoffs."""
        return self.handed_from[0] if self.handed_from else self.agent

    @property
    def agent_cost(self) -> float:
        """What this agent has spent since it got the conversation, in USD."""
        return self.cost_before_pause + self.usage.total_cost_usd

    def lineage(self) -> Iterator[Run]:
        """This run, its parent, and so on upwards."""
        run: Run | None = self
        while run:
            yield run
            run = run.parent

    def answer_call(self, reply: Reply) -> RequestedCall | None:
        """The tool call by which `reply` gives this run's typed answer, if it does. No tool runs for it."""
        calls = reply.tool_calls
        if len(calls) == 1 and calls[0]["function"]["name"] == OUTPUT_TOOL and self.agent.output_type():
            return calls[0]
        return None

    def through(self, hook: str, innermost: Proceed[In, Out]) -> Proceed[In, Out]:
        """`innermost` inside this run's interceptors. A hook has one such step, so it is wrapped once."""
        if hook not in self._wrapped:
            self._wrapped[hook] = through(self.interceptors, hook, innermost)
        return self._wrapped[hook]

    def charge(self, usage: Usage) -> None:
        """Add `usage` to this run and to each run above it."""
        with _charging:
            for run in self.lineage():
                run.usage.add(usage)
                run.context.usage.add(usage)

    def check_budget(self, *, about_to_spend: bool = False, pending: float = 0.0) -> None:
        """Raise `ErrorBudget` if this run, or one above it, is past its `max_cost`.

        Args:
            about_to_spend: Whether a call is next, for which a budget that is exactly used up has no room.
            pending: USD that has been spent but not charged yet.
        """
        for run in self.lineage():
            if (limit := run.first_agent.max_cost) is not None:
                usage = run.context.usage
                _require_within(limit, usage.total_cost_usd + pending, usage, about_to_spend)
            # An agent that was handed to also keeps to its own ceiling, for its own part.
            if run.handed_from and (limit := run.agent.max_cost) is not None:
                _require_within(limit, run.agent_cost + pending, run.usage, about_to_spend)


def _require_within(limit: float, spent: float, usage: Usage, about_to_spend: bool) -> None:
    is_used_up = limit > 0 and spent == limit
    if spent > limit or (about_to_spend and is_used_up):
        raise ErrorBudget(spent, limit)
    if usage.unpriced_calls:
        raise ErrorBudget(spent, limit, unpriced=True)


@dataclass(slots=True, eq=False)
class ModelCall:
    """One attempt to have `model`, one of `run.models`, answer `request`."""

    run: Run
    model: Model
    request: Request
    wasted: Usage
    """What earlier, transiently failed attempts were billed. The reply's usage takes it in."""
    seconds_left: float
    price: Price | None = None
    """A price that an interceptor knows, for a model that has none of its own."""


class PausedAgent(NamedTuple):
    """A sub-agent's saved state, and the decisions to resume it with."""

    state: str
    approvals: Mapping[str, bool | str]


@dataclass(slots=True, eq=False)
class ToolCall:
    """A call that the model asked for, with validated arguments. Approvers are given one.

    Example:
        Agent("support", model=..., tools=[refund], approve=lambda call: call.args["amount"] < 50)
    """

    run: Run = field(repr=False)
    tool: Tool[..., Any]
    id: str
    position: int
    """Its place among the calls of its turn, from 0. After a pause, among those that were still open."""
    args: dict[str, Any]
    """The arguments as the function will get them, with defaults filled in."""
    to_resume: PausedAgent | None = field(default=None, repr=False)
    """Set when the call is to a sub-agent that had paused, and goes on from there."""

    @property
    def name(self) -> str:
        """The tool's name."""
        return self.tool.name

    @property
    def context(self) -> Context:
        """The context of the run that made the call, with its `deps`."""
        return self.run.context
