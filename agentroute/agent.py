"""`Agent`: the configuration of a run, and the ways to start or resume one."""

from __future__ import annotations

import copy
from collections.abc import AsyncGenerator, Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Generic, ParamSpec, Unpack, overload

from typing_extensions import TypeForm, TypeVar

from .blocking import run_blocking
from .context import Context
from .conversation import Conversation
from .events import Event
from .memory.policy import History
from .memory.store import Memory
from .models.base import OUTPUT_TOOL, ModelChoice, Price
from .models.endpoints import is_same_server
from .models.prices import check_price
from .models.resolve import resolve_chain
from .models.settings import Settings, check_settings
from .output import OutputType
from .prompt import Prompt
from .result import Result
from .streams import events_of
from .tools import Approver, Tool, ToolOptions, Toolset
from .tools.agents import AgentTool, HandoffTool

__tracebackhide__ = True

OutputT = TypeVar("OutputT", default=str)
OtherT = TypeVar("OtherT")
P = ParamSpec("P")
R = TypeVar("R")
ValidatorT = TypeVar("ValidatorT", bound=Callable[..., Any])

Messages = Sequence[Mapping[str, Any]]
Approvals = Mapping[str, bool | str]


@dataclass(eq=False, repr=False)
class Agent(Generic[OutputT]):
    """A model, instructions and tools. It holds no state of a run, so one agent serves many at once.

    Example:
        agent = Agent("weather", model="claude-sonnet-5.5", instructions="Be brief.", tools=[forecast])
        print(agent.run("Will it rain in Oslo?").output)

    Args:
        model: A name, a `Model`, or a list of them to fall back through.
        instructions: The system prompt, or a function of the `Context`, called once a run.
        description: What another agent is told when this one is its tool or its handoff.
        tools: Functions, `Tool`s and MCP servers that the model may call.
        handoffs: Agents that the model may pass the conversation to.
        output: The type of the answer: any that pydantic can validate.
        max_turns: How many times the model may be asked in one run, across handoffs.
        max_cost: A ceiling in USD for one run, with its handoffs, sub-agents and summaries.
        retries: How often a rejected answer is asked for again.
        memory: Where conversations are kept between runs.
        history: How much of a stored conversation is sent.
        price: USD per million input and output tokens, for servers that report no cost.
        approve: Decides each call to a tool that needs approval. Only True approves; `pause` waits.
        parallel_tools: Whether the calls of one turn run at the same time.
    """

    name: str
    _: KW_ONLY
    model: ModelChoice
    instructions: str | Callable[[Context], str | Awaitable[str]] | None = None
    description: str | None = None
    tools: Sequence[Callable[..., Any] | Toolset] = ()
    handoffs: Sequence[Agent[Any]] = ()
    # With `| None` in its type, mypy would no longer read `output=A | B` as a union.
    output: TypeForm[OutputT] = None  # type: ignore[assignment]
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

    def __post_init__(self) -> None:
        self._check_options()
        self._output_type: OutputType | None = None
        self.output_type()
        self.tools = [_as_entry(entry) for entry in self.tools]
        self.handoffs = list(_checked_handoffs(self.handoffs))
        self.validators = list(self.validators)
        names: set[str] = set()
        for entry in self.tool_entries():
            self.check_tool_name(entry.name, names)
            names.add(entry.name)

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, model={self.model!r})"

    def run(
        self,
        prompt: Prompt | None = None,
        *,
        messages: Messages | None = None,
        deps: Any = None,
        session_id: str | None = None,
    ) -> Result[OutputT]:
        """Run to a final answer, blocking. Inside an event loop, use `arun`.

        Example:
            first = agent.run("I am going to Porto.")
            second = agent.run("What should I pack?", messages=first.messages)

        Args:
            prompt: Text, or a list of text, `Image` and `PDF`. It may be left out if `messages` ends with it.
            messages: The conversation so far, as chat-completions dicts. It takes the place of the memory's.
            deps: Any object, which tools read from `ctx.deps`.
            session_id: The conversation in the agent's memory to continue.
        """
        return run_blocking(lambda: self.arun(prompt, messages=messages, deps=deps, session_id=session_id))

    async def arun(
        self,
        prompt: Prompt | None = None,
        *,
        messages: Messages | None = None,
        deps: Any = None,
        session_id: str | None = None,
    ) -> Result[OutputT]:
        """Run to a final answer, as `await agent.arun("Hello")`. It takes the arguments of `run`."""
        return await Conversation.begin(self, prompt, messages, deps, session_id).answer()

    def stream(
        self,
        prompt: Prompt | None = None,
        *,
        messages: Messages | None = None,
        deps: Any = None,
        session_id: str | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Yield a run's events as they happen. The last holds the `Result`, and closing early cancels it.

        Example:
            async for event in agent.stream("Describe Oslo."):
                if isinstance(event, EventText):
                    print(event.text, end="")
        """
        return events_of(Conversation.begin(self, prompt, messages, deps, session_id).answer)

    def resume(self, state: str, *, approvals: Approvals, deps: Any = None) -> Result[OutputT]:
        """Go on with a run that raised `ErrorPaused`, in this process or another. It blocks, as `run` does.

        Example:
            agent.resume(paused.state, approvals={paused.calls[0].id: True}, deps=deps)

        Args:
            state: The error's `state`.
            approvals: For each call's id: True to run it, and False or a reason for the model to refuse it.
                A call that is left out goes on waiting.
            deps: The run's deps, which the state does not hold.
        """
        return run_blocking(lambda: self.aresume(state, approvals=approvals, deps=deps))

    async def aresume(self, state: str, *, approvals: Approvals, deps: Any = None) -> Result[OutputT]:
        """Go on with a paused run, as `await agent.aresume(state, approvals=...)`. See `resume`."""
        return await Conversation.resume(self, state, approvals, deps).answer()

    def resume_stream(
        self, state: str, *, approvals: Approvals, deps: Any = None
    ) -> AsyncGenerator[Event, None]:
        """Go on with a paused run, and yield its events as `stream` does. See `resume`."""
        return events_of(Conversation.resume(self, state, approvals, deps).answer)

    @overload
    def clone(self, *, output: TypeForm[OtherT], **changes: Any) -> Agent[OtherT]: ...
    @overload
    def clone(self, **changes: Any) -> Agent[OutputT]: ...
    def clone(self, **changes: Any) -> Agent[Any]:
        """A copy with some options changed. It shares this agent's memory, unless that is one of them.

        `api_key` is not carried to another server, nor `price` to another server or model.

        Example:
            cheap = agent.clone(model="claude-haiku-5.5", max_turns=4)
        """
        options = [option.name for option in fields(self)]
        twin = copy.copy(self)
        twin.settings = copy.deepcopy(self.settings)
        for name, value in changes.items():
            if name not in options:
                raise TypeError(f"An agent has no option {name!r}. The options are: {', '.join(options)}.")
            setattr(twin, name, value)
        Agent.__post_init__(twin)
        has_moved = not is_same_server(self.base_url, twin.base_url)
        if has_moved:
            twin.api_key = changes.get("api_key")
        if has_moved or twin.model != self.model:
            twin.price = changes.get("price")
        return twin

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
        self.check_tool_name(made.name, [entry.name for entry in self.tool_entries()])
        self.tools = [*self.tools, made]
        return made

    def output_validator(self, validator: ValidatorT) -> ValidatorT:
        """Check each answer with `(output)` or `(ctx, output)`: raise `Retry`, or return a replacement.

        Returning False rejects the answer and True keeps it, unless the `output` type allows a bool.

        Example:
            @agent.output_validator
            def is_short(answer: str) -> None:
                if len(answer) > 200:
                    raise Retry("Say it in fewer words.")
        """
        self.validators = [*self.validators, validator]
        return validator

    def as_tool(self, **options: Unpack[ToolOptions]) -> Tool[..., Any]:
        """This agent as another's tool. It gets the caller's deps, and its usage counts as the caller's.

        Example:
            writer = Agent("writer", model=..., tools=[researcher.as_tool()])
        """
        return AgentTool(self, **options)

    def output_type(self) -> OutputType | None:
        """The schema and parser for `output`, or None when the answer is plain text."""
        if self.output is None or self.output is str:
            return None
        if self._output_type is None or self._output_type.annotation is not self.output:
            self._output_type = OutputType(self.output)
        return self._output_type

    def tool_entries(self) -> list[Tool[..., Any] | Toolset]:
        """What the model may call: `tools`, with bare functions made `Tool`s, and a tool for each handoff."""
        return [*map(_as_entry, self.tools), *map(HandoffTool, _checked_handoffs(self.handoffs))]

    def check_tool_name(self, name: str, taken: Container[str]) -> None:
        """Raise `ValueError` if this agent cannot have one more tool called `name`."""
        if name in taken or (name == OUTPUT_TOOL and self.output_type()):
            raise ValueError(f"Agent {self.name} already has a tool named {name}. Rename one with name=.")

    def _check_options(self) -> None:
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
        if self.history and self.memory is None:
            raise ValueError("history= chooses what to send of a stored conversation, so it needs memory=.")
        if self.approve and not callable(self.approve):
            raise TypeError(f"approve is a function of the call, or pause. Got {self.approve!r:.80}.")
        check_price(self.price)
        check_settings(self.settings)
        resolve_chain(self.model, api_key=self.api_key, base_url=self.base_url)


def _as_entry(entry: Callable[..., Any] | Toolset) -> Tool[..., Any] | Toolset:
    return entry if isinstance(entry, Tool | Toolset) else Tool(entry)


def _checked_handoffs(handoffs: Sequence[Agent[Any]]) -> Sequence[Agent[Any]]:
    if not isinstance(handoffs, Sequence) or not all(isinstance(target, Agent) for target in handoffs):
        raise TypeError(f"handoffs is a list of agents. Got {handoffs!r:.80}.")
    return handoffs
