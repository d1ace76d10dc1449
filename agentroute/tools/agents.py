"""The two tools that lead to another agent: one asks it and reads its answer, the other hands over to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from ..context import Context
from ..memory.isolation import memory_in_use
from ..models.base import LONGEST_TOOL_NAME, as_tool_name
from .base import Tool, ToolOptions

if TYPE_CHECKING:
    from ..agent import Agent

__tracebackhide__ = True


class AgentTool(Tool[..., Any]):
    """What `Agent.as_tool` returns. It is the one kind of tool that can pause half-way and be resumed."""

    def __init__(self, agent: Agent[Any], **options: Unpack[ToolOptions]) -> None:
        async def delegate(ctx: Context, prompt: str) -> Any:
            session_id = ctx.session_id
            if agent.memory is not None and memory_in_use(agent.memory) is ctx.memory:
                # In a shared memory, this agent's conversation must not be mixed into its caller's.
                session_id = f"{session_id}/{agent.name}"
            result = await agent.arun(prompt, deps=ctx.deps, session_id=session_id)
            return result.output

        options.setdefault("name", _tool_name(agent.name))
        options.setdefault("description", agent.description or f"Ask the {agent.name} agent.")
        super().__init__(delegate, **options)
        self.agent = agent

    async def resume(self, state: str, approvals: Mapping[str, bool | str], deps: Any) -> Any:
        """Finish a call whose agent paused."""
        result = await self.agent.aresume(state, approvals=approvals, deps=deps)
        return result.output


class HandoffTool(Tool[..., Any]):
    """The tool that a model calls to pass the conversation to one of its agent's `handoffs`."""

    def __init__(self, agent: Agent[Any]) -> None:
        async def hand_off(**ignored: Any) -> str:
            return f"Transferred to {agent.name}."

        description = f"Hand the conversation over to the {agent.name} agent. {agent.description or ''}"
        super().__init__(
            hand_off,
            name=_tool_name(f"transfer_to_{agent.name}"),
            description=description.strip(),
            parameters={"additionalProperties": False, "properties": {}, "type": "object"},
        )
        self.agent = agent


def _tool_name(text: str) -> str:
    return as_tool_name(text)[:LONGEST_TOOL_NAME]
