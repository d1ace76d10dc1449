"""The state of a run and of the calls it makes: what interceptors are handed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .errors import ErrorBudget
from .intercept import In, Interceptor, Out, Proceed, through
from .usage import Usage

if TYPE_CHECKING:
    from .agent import Agent
    from .context import Context
    from .events import Event
    from .models.base import Message, Model, Price, Request
    from .tools import Tool

__tracebackhide__ = True

current_run: ContextVar[Run | None] = ContextVar("agentroute_run", default=None)

# Sync tools may run sub-agents on several threads, all charging one parent.
_charging = threading.Lock()


@dataclass(slots=True, eq=False, repr=False)
class Run:
    """An interceptor may replace `models`, `price` or `context.memory` before it proceeds."""

    agent: Agent[Any]
    prompt: Message
    context: Context
    models: list[Model]
    price: Price | None
    interceptors: list[Interceptor]
    parent: Run | None
    """The run whose tool, validator or history policy started this one."""
    emit: Callable[[Event], None] | None
    state: dict[object, Any] = field(default_factory=dict)
    """Room for interceptors' notes on this run, each under a key of its own."""
    _wrapped: dict[str, Proceed[Any, Any]] = field(default_factory=dict)

    def lineage(self) -> Iterator[Run]:
        run: Run | None = self
        while run:
            yield run
            run = run.parent

    def through(self, hook: str, innermost: Proceed[In, Out]) -> Proceed[In, Out]:
        """`innermost` inside this run's interceptors. A hook has one such step, so it is wrapped once."""
        if hook not in self._wrapped:
            self._wrapped[hook] = through(self.interceptors, hook, innermost)
        return self._wrapped[hook]

    def charge(self, usage: Usage) -> None:
        """Add `usage` to this run and to each run above it."""
        with _charging:
            self.context.usage.add(usage)
        if self.parent:
            self.parent.charge(usage)

    def check_budget(self, *, about_to_spend: bool = False, pending: float = 0.0) -> None:
        """Raise if this run, or one above it, is past its `max_cost`."""
        if (limit := self.agent.max_cost) is not None:
            usage = self.context.usage
            spent = usage.total_cost_usd + pending
            if spent > limit or (about_to_spend and spent == limit > 0):
                raise ErrorBudget(spent, limit)
            if usage.unpriced_calls:
                raise ErrorBudget(spent, limit, unpriced=True)
        if self.parent:
            self.parent.check_budget(about_to_spend=about_to_spend, pending=pending)


@dataclass(slots=True, eq=False)
class ModelCall:
    """One attempt to have `model`, one of `run.models`, answer `request`."""

    run: Run
    model: Model
    request: Request
    wasted: Usage
    """What earlier, transiently failed attempts were billed. The reply's usage takes it in."""
    seconds_left: float


@dataclass(slots=True, eq=False)
class ToolCall:
    """A call that the model asked for, with validated arguments."""

    run: Run = field(repr=False)
    tool: Tool[..., Any]
    id: str
    position: int
    """Its place among the calls of its turn, from 0."""
    args: dict[str, Any]

    @property
    def name(self) -> str:
        return self.tool.name

    @property
    def context(self) -> Context:
        return self.run.context
