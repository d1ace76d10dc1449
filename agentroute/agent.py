"""`Agent`: the configuration of a run, and the three ways to start one."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Container, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, Unpack, overload

from . import intercept
from .blocking import run_blocking
from .context import Context
from .events import Event, EventResult
from .loop import drive
from .models.base import OUTPUT_TOOL, ModelChoice, Price
from .models.prices import check_price
from .models.resolve import resolve_chain
from .models.settings import Settings, check_settings
from .prompt import Prompt, user_message
from .result import Result
from .run import Run, current_run
from .tools import Approver, Tool, ToolOptions, Toolset

if TYPE_CHECKING:
    import typing_extensions

    from .memory.history import History
    from .memory.store import Memory
    from .output import OutputType

    OutputT = typing_extensions.TypeVar("OutputT", default=str)
else:
    OutputT = TypeVar("OutputT")

__tracebackhide__ = True

P = ParamSpec("P")
R = TypeVar("R")
ValidatorT = TypeVar("ValidatorT", bound=Callable[..., Any])


@dataclass(eq=False, repr=False)
class Agent(Generic[OutputT]):
    """A model, instructions and tools. It holds no state of a run, so one agent serves many at once.

    Args:
        model: A name, a `Model`, or a list of them to fall back through.
        instructions: The system prompt, or a function of the `Context`, called once a run.
        description: What another agent is told when this one is its tool.
        output: Any type that pydantic can validate.
        max_cost: A ceiling in USD for one run, sub-agents and summaries included.
        retries: How often a rejected answer is asked for again.
        price: USD per million input and output tokens, for servers that report no cost.
        approve: Decides each call to a tool that needs approval. Only True approves.
        parallel_tools: Whether the calls of one turn run at the same time.
    """

    name: str
    _: KW_ONLY
    model: ModelChoice
    instructions: str | Callable[[Context], str | Awaitable[str]] | None = None
    description: str | None = None
    tools: Sequence[Callable[..., Any] | Toolset] = ()
    # With `| None` in its type, mypy would no longer read `output=A | B` as a union.
    output: typing_extensions.TypeForm[OutputT] = None  # type: ignore[assignment]
    max_turns: int = 10
    max_cost: float | None = None
    retries: int = 1
    memory: Memory | None = None
    history: History | None = None
    settings: Settings | None = None
    price: Price | None = None
    approve: Approver | None = None
    parallel_tools: bool = True
    api_key: str | None = None
    base_url: str | None = None
    validators: Sequence[Callable[..., Any]] = ()
    _output_type: OutputType | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.max_turns < 1:
            raise ValueError(f"max_turns must be 1 or more, not {self.max_turns!r}.")
        if self.retries < 0:
            raise ValueError(f"retries must be 0 or more, not {self.retries!r}.")
        if self.max_cost is not None and not self.max_cost >= 0:
            raise ValueError(f"max_cost must be 0 or more USD, not {self.max_cost!r}.")
        if self.memory is not None and (
            isinstance(self.memory, type) or not hasattr(self.memory, "get_messages")
        ):
            raise TypeError(f"memory is Memory() or MemorySQLite(path), not {self.memory!r:.80}.")
        if self.history and not self.memory:
            raise ValueError("history= chooses what to send of a stored conversation, so it needs memory=.")
        check_price(self.price)
        check_settings(self.settings)
        resolve_chain(self.model, api_key=self.api_key, base_url=self.base_url)
        self.output_type()
        given, self.tools = self.tools, []
        for entry in given:
            self._add(entry if isinstance(entry, (Tool, Toolset)) else Tool(entry))

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, model={self.model!r})"

    def run(self, prompt: Prompt, *, deps: Any = None, session_id: str | None = None) -> Result[OutputT]:
        """Run to a final answer, blocking. Inside an event loop, use `arun`."""
        return run_blocking(lambda: self.arun(prompt, deps=deps, session_id=session_id))

    async def arun(
        self, prompt: Prompt, *, deps: Any = None, session_id: str | None = None
    ) -> Result[OutputT]:
        """Run to a final answer."""
        return await self._start(prompt, deps, session_id, emit=None)

    async def stream(
        self, prompt: Prompt, *, deps: Any = None, session_id: str | None = None
    ) -> AsyncGenerator[Event]:
        """Yield events as they happen; the last holds the `Result`. Closing it cancels the run."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        task = asyncio.create_task(self._start(prompt, deps, session_id, emit=events.put_nowait))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            yield EventResult(await task)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    @overload
    def tool(self, function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
    def tool(self, function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Give this agent a tool, as `@agent.tool` or `@agent.tool(timeout=5)`."""
        if function is None:
            return lambda function: self.tool(function, **options)
        if isinstance(function, Tool) and options:
            raise TypeError(f"{function.name} is a Tool already. Give all its options in one place.")
        made = function if isinstance(function, Tool) else Tool(function, **options)
        self._add(made)
        return made

    def output_validator(self, validator: ValidatorT) -> ValidatorT:
        """Check each answer with `(output)` or `(ctx, output)`: raise `Retry`, or return a replacement."""
        self.validators = [*self.validators, validator]
        return validator

    def as_tool(self, **options: Unpack[ToolOptions]) -> Tool[..., Any]:
        """This agent as another's tool. It gets the caller's deps, and its usage counts as the caller's."""

        async def delegate(ctx: Context, prompt: str) -> Any:
            # In a shared memory, this agent's conversation must not be mixed into its caller's.
            shared = self.memory is not None and self.memory is ctx.memory
            session_id = f"{ctx.session_id}/{self.name}" if shared else ctx.session_id
            return (await self.arun(prompt, deps=ctx.deps, session_id=session_id)).output

        options.setdefault("name", re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64])
        options.setdefault("description", self.description or f"Ask the {self.name} agent.")
        return Tool(delegate, **options)

    def output_type(self) -> OutputType | None:
        """The schema and parser for `output`, or None when the answer is plain text."""
        if self.output is None or self.output is str:
            return None
        if self._output_type is None or self._output_type.annotation is not self.output:
            from .output import OutputType

            self._output_type = OutputType(self.output)
        return self._output_type

    def tool_entries(self) -> list[Tool[..., Any] | Toolset]:
        """`tools`, with any bare function assigned since construction made a `Tool`."""
        return [entry if isinstance(entry, (Tool, Toolset)) else Tool(entry) for entry in self.tools]

    def check_tool_name(self, name: str, taken: Container[str]) -> None:
        if name in taken or (name == OUTPUT_TOOL and self.output_type()):
            raise ValueError(f"Agent {self.name} already has a tool named {name}. Rename one with name=.")

    def _add(self, entry: Tool[..., Any] | Toolset) -> None:
        self.check_tool_name(entry.name, [known.name for known in self.tool_entries()])
        self.tools = [*self.tools, entry]

    async def _start(
        self, prompt: Prompt, deps: Any, session_id: str | None, emit: Callable[[Event], None] | None
    ) -> Result[OutputT]:
        run = Run(
            agent=self,
            prompt=user_message(prompt),
            context=Context(deps=deps, memory=self.memory, session_id=session_id),
            models=resolve_chain(self.model, api_key=self.api_key, base_url=self.base_url),
            price=self.price,
            interceptors=intercept.active(),
            parent=current_run.get(),
            emit=emit,
        )
        return await intercept.through(run.interceptors, "run", drive)(run)
