"""The one seam: every run, model call and tool call passes through a stack of interceptors.

The pytest plugin imports this module in every test run, so it imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from .models.base import Reply, ToolSchema
    from .result import Result
    from .run import ModelCall, Run, ToolCall
    from .tools import Toolset

__tracebackhide__ = True

In = TypeVar("In")
Out = TypeVar("Out")
Proceed = Callable[[In], Awaitable[Out]]


class Layer(IntEnum):
    """Where an interceptor sits, outermost first, whatever order it was added in."""

    OVERRIDE = 1
    OBSERVE = 2
    FAULT = 3
    FAKE = 4
    RECORD = 5


class Halt(Exception):
    """Base of an interceptor's own errors: never retried, wrapped or shown to the model."""


class Interceptor:
    """Code that sits around the steps of a run, as a cassette, a script or tracing does.

    Override any of the hooks. Each gets a step's input and `proceed`, which takes the step. It may look,
    change the input, or answer without proceeding. Apply it with `intercepting`, or through `sources`.
    """

    layer = Layer.OBSERVE

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        """One agent's run. After a handoff, which `run.handed_to` shows, the result holds no output."""
        return await proceed(run)

    async def model(self, call: ModelCall, proceed: Proceed[ModelCall, Reply]) -> Reply:
        """One attempt at one model. Retries and fallbacks happen outside it."""
        return await proceed(call)

    async def resume(self, call: ModelCall, proceed: Proceed[ModelCall, Reply]) -> Reply:
        """The start of a resumed run. No model is asked: the reply is free, and repeats the open calls."""
        return await proceed(call)

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        """A tool call that runs, being valid and approved. The result is the text the model will read."""
        return await proceed(call)

    async def toolset(
        self, toolset: Toolset, proceed: Proceed[Toolset, list[ToolSchema]]
    ) -> list[ToolSchema]:
        """Asking a toolset, such as an MCP server, which tools it has."""
        return await proceed(toolset)

    async def wait(self, seconds: float, proceed: Proceed[float, None]) -> None:
        """The pause before a retry."""
        await proceed(seconds)


class RecordedCall(NamedTuple):
    """One call of a function that is marked `recorded`."""

    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_async: bool


function_interceptor: Callable[[RecordedCall], Any] | None = None
"""Makes each call of a `recorded` function, or answers in its place. For an async one it gives an awaitable.

The harness sets it as it is imported. Such a call need be part of no run, so it is no `Interceptor`'s hook.
"""

_stack: ContextVar[tuple[Interceptor, ...]] = ContextVar("agentroute_interceptors", default=())

sources: list[Callable[[], Iterable[Interceptor]]] = []
"""Process-wide suppliers of interceptors, asked as each run starts. They reach every thread."""


@contextmanager
def intercepting(*interceptors: Interceptor) -> Iterator[None]:
    """Apply `interceptors` to the runs started inside the block."""
    token = _stack.set((*_stack.get(), *interceptors))
    try:
        yield
    finally:
        _stack.reset(token)


def active() -> list[Interceptor]:
    """The interceptors for a run that starts now, outermost first."""
    supplied = [interceptor for source in sources for interceptor in source()]
    return sorted((*supplied, *_stack.get()), key=attrgetter("layer"))


def through(stack: list[Interceptor], hook: str, innermost: Proceed[In, Out]) -> Proceed[In, Out]:
    """Wrap `innermost` in each interceptor that overrides `hook`."""
    inherited = getattr(Interceptor, hook)
    for interceptor in reversed(stack):
        if getattr(type(interceptor), hook) is not inherited:
            innermost = partial(_enter, getattr(interceptor, hook), innermost)
    return innermost


def _enter(hook: Callable[..., Awaitable[Out]], proceed: Proceed[In, Out], value: In) -> Awaitable[Out]:
    return hook(value, proceed)
