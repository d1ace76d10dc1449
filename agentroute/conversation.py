"""One request to an agent, from the history that it starts with to what is remembered of it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from . import intercept
from .context import Context
from .errors import ErrorAgent, ErrorPaused
from .events import Event
from .loop import AgentLoop
from .memory.isolation import memory_in_use
from .memory.store import Memory
from .messages import last_user_index, read_messages
from .models.base import Message
from .models.resolve import resolve_chain
from .prompt import Prompt, user_message
from .result import Result
from .run import Run, current_run

if TYPE_CHECKING:
    from .agent import Agent
    from .pausing import Resumption

__tracebackhide__ = True


@dataclass(eq=False, repr=False)
class Conversation:
    """What one call of `run` or `resume`, in any of their forms, does around the agent loop.

    It is one run, and one more for each handoff. The runs share the messages, the usage and the count of
    turns. The first agent's memory supplies the history, and stores the new messages at the end.
    """

    agents: list[Agent[Any]]
    """The agent that was asked, and then each that was handed to. The last is the one at work."""
    context: Context
    prompt: Message
    history_length: int
    """How many of the messages were there before the prompt."""
    uses_memory: bool
    """False with no memory, and when the application keeps the conversation and has passed it in."""
    resumption: Resumption | None = None
    """Where to pick up, until the paused turn has been handed to the loop."""
    _loops: list[AgentLoop] = field(default_factory=list, init=False)
    _is_stored: bool = field(default=False, init=False)

    @classmethod
    def begin(
        cls, agent: Agent[Any], prompt: Prompt | None, messages: object, deps: Any, session_id: str | None
    ) -> Conversation:
        """Check the caller's input, and make the conversation that answers it."""
        if prompt is None and messages is None:
            raise TypeError("There is nothing to answer. Give a prompt, or messages=.")
        given = [] if messages is None else read_messages(messages)
        if prompt is not None:
            given.append(user_message(prompt))
        asked_at = last_user_index(given)
        if asked_at is None or given[-1]["role"] not in ("user", "tool"):
            raise ValueError("There is nothing to answer. Give a prompt, or end on the user's turn.")
        context = Context(deps, messages=given, memory=_memory_for([agent]), session_id=session_id)
        uses_memory = messages is None and agent.memory is not None
        return cls([agent], context, given[asked_at], asked_at, uses_memory)

    @classmethod
    def resume(cls, agent: Agent[Any], state: object, approvals: object, deps: Any) -> Conversation:
        """Make the conversation that goes on from a paused state. Raises `ErrorResume` if it does not fit."""
        from .pausing import Resumption

        resumption = Resumption(agent, state, approvals)
        saved = resumption.saved
        context = Context(
            deps,
            usage=saved.usage,
            messages=resumption.messages,
            memory=_memory_for(resumption.agents),
            step=saved.step,
            retry=saved.retry,
            session_id=saved.session_id,
        )
        prompt = context.messages[saved.history_length]
        return cls(resumption.agents, context, prompt, saved.history_length, saved.uses_memory, resumption)

    async def answer(self, emit: Callable[[Event], None] | None = None) -> Result[Any]:
        """Run one agent after another until one of them answers. A stream's events go to `emit`."""
        try:
            while True:
                run = self._new_run(emit)
                result = await intercept.through(run.interceptors, "run", self._drive)(run)
                if run.handed_to is None:
                    return result
                self.agents.append(run.handed_to)
                self.context = replace(self.context, memory=_memory_for(self.agents))
        except ErrorPaused:
            raise  # The state holds the new messages, which are stored when the resumed run ends.
        except (Exception, asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            await self._remember_unfinished()
            raise
        finally:
            self._release_messages()

    @property
    def _has_run_tools(self) -> bool:
        return any(loop.has_run_tools for loop in self._loops)

    def _new_run(self, emit: Callable[[Event], None] | None) -> Run:
        *handed_from, agent = self.agents
        run = Run(
            agent=agent,
            prompt=self.prompt,
            context=self.context,
            models=resolve_chain(agent.model, api_key=agent.api_key, base_url=agent.base_url),
            price=agent.price,
            interceptors=intercept.active(),
            parent=current_run.get(),
            emit=emit,
            handed_from=tuple(handed_from),
        )
        if self.resumption:
            run.cost_before_pause = self.resumption.saved.agent_cost
        return run

    async def _drive(self, run: Run) -> Result[Any]:
        """The innermost step of the `run` hook: one agent's part of the conversation."""
        context = run.context
        resumption, self.resumption = self.resumption, None
        token = current_run.set(run)
        try:
            if not (resumption or run.handed_from):
                await self._load_history(run)
            loop = await AgentLoop.prepare(run)
            self._loops.append(loop)
            if resumption:
                await resumption.finish_turn(loop)
            await loop.take_turns()
            if loop.is_paused:
                from .pausing import paused_error

                raise paused_error(
                    loop,
                    history_length=self.history_length,
                    uses_memory=self.uses_memory,
                    has_run_tools=self._has_run_tools,
                )
            if not run.handed_to:
                await self._remember(context.messages[self.history_length :])
            return Result(loop.answer.output, context.usage, context.messages, run.agent.name)
        except ErrorAgent as error:
            error.usage, error.messages = context.usage, context.messages
            raise
        finally:
            current_run.reset(token)

    async def _load_history(self, run: Run) -> None:
        """Put the earlier messages that are to be sent before the prompt."""
        context, policy = run.context, run.agent.history
        instructions: list[Message] = []
        if self.uses_memory and context.memory is not None:
            history = await context.memory.get_messages(context.session_id)
            run.has_stored_history = True
        else:
            history = context.messages[: self.history_length]
            # System messages at the head of what the caller passed in are not history to be cut.
            instructions += takewhile(lambda message: message["role"] in ("system", "developer"), history)
        if policy:
            history = [*instructions, *await policy.select(history[len(instructions) :], run)]
        context.messages[: self.history_length] = history
        self.history_length = len(history)

    async def _remember(self, messages: list[Message]) -> None:
        memory = memory_in_use(self.agents[0].memory)
        if self.uses_memory and memory is not None and not self._is_stored:
            self._is_stored = True  # Set first: a write that is cancelled may still go through.
            await memory.add_messages(messages, self.context.session_id)

    async def _remember_unfinished(self) -> None:
        """Store a failed or cancelled request up to its last tool result, if any tool was run for it.

        Otherwise the model would not know of a refund that was made, and would make it again.
        """
        if not self._has_run_tools:
            return
        messages = self.context.messages[self.history_length :]
        if open_turn := self._loops[-1].open_turn:
            messages += open_turn.messages()
        while messages and messages[-1]["role"] != "tool":
            messages.pop()
        await self._remember(messages)

    def _release_messages(self) -> None:
        """Have the finished runs let go of the messages. A paused run keeps them, for its waiting calls.

        A run stays reachable through `current_run` from every timer and connection that was made during
        it, so a long chat would otherwise keep a copy of its history for each.
        """
        for loop in self._loops:
            if not loop.is_paused:
                loop.run.context = replace(loop.run.context, messages=[])


def _memory_for(agents: list[Agent[Any]]) -> Memory | None:
    """What the last agent's tools see as `ctx.memory`: its own memory, or else the first agent's."""
    own = agents[-1].memory
    return memory_in_use(agents[0].memory if own is None else own)
