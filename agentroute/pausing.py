"""Saving a run that waits for a person's approval, and picking it up again."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from .approval import Undecided
from .errors import ErrorPaused, ErrorResume, Retry
from .loop import AgentLoop
from .messages import read_messages
from .models.base import Message, RequestedCall
from .paused_state import SavedCall, SavedRun, damaged, read_state, write_state
from .run import PausedAgent, ToolCall
from .tool_calls import CallProgress
from .tools import Tool, Toolset
from .tools.agents import AgentTool, HandoffTool

if TYPE_CHECKING:
    from .agent import Agent

__tracebackhide__ = True


def paused_error(
    loop: AgentLoop, *, history_length: int, uses_memory: bool, has_run_tools: bool
) -> ErrorPaused:
    """The error that reports a loop's open turn, with the state to resume it from."""
    assert loop.open_turn is not None
    run, context = loop.run, loop.run.context
    waiting: dict[str, ToolCall] = {}
    calls = [_save_call(progress, waiting) for progress in loop.open_turn.calls]
    saved = SavedRun(
        agents=[agent.name for agent in (*run.handed_from, run.agent)],
        session_id=None if context.session_id is None else str(context.session_id),
        uses_memory=uses_memory,
        has_run_tools=has_run_tools,
        history_length=history_length,
        step=context.step,
        retry=context.retry,
        rejections=loop.answer.rejections,
        usage=context.usage,
        agent_cost=run.agent_cost,
        calls=calls,
        messages=[dict(message) for message in context.messages],
    )
    return ErrorPaused(list(waiting.values()), write_state(saved))


def _save_call(progress: CallProgress, waiting: dict[str, ToolCall]) -> SavedCall:
    """Save one call, and add those that it waits for to `waiting`, each under an id of its own."""
    ids = {}
    for call in progress.waiting_calls:
        shown_id = _unused_id(call.id, waiting)
        waiting[shown_id] = replace(call, id=shown_id)
        ids[shown_id] = call.id
    sub_agent = read_state(progress.sub_agent_pause.state) if progress.sub_agent_pause else None
    return SavedCall(
        result=progress.result,
        hands_off=progress.hands_off,
        approved=progress.decision is True,
        waiting=ids,
        sub_agent=sub_agent,
    )


def _unused_id(call_id: str, taken: Container[str]) -> str:
    """Some servers number their calls from 0, so two sub-agents may wait with the same id."""
    if call_id not in taken:
        return call_id
    return next(f"{call_id}-{number}" for number in count(2) if f"{call_id}-{number}" not in taken)


class Resumption:
    """A paused state and the decisions on it, checked against the agent that is to go on with them.

    `Agent.resume` makes one, and it is used up once the paused turn has been answered. Whatever does not
    fit raises `ErrorResume` before any tool runs.
    """

    def __init__(self, agent: Agent[Any], state: object, approvals: object) -> None:
        self.saved = read_state(state)
        self.agents = _agents_of(self.saved, agent)
        """The agent that was asked, and then each that was handed to."""
        self.messages = _messages_of(self.saved)
        self._approvals = _read_approvals(approvals, self.saved)

    async def finish_turn(self, loop: AgentLoop) -> None:
        """Have `loop` answer the calls that were open."""
        requested = self.messages[-1]["tool_calls"]
        _require_tools(self.saved, requested, loop.run.agent, loop.tools)
        loop.answer.rejections = self.saved.rejections
        loop.has_run_tools = self.saved.has_run_tools
        await loop.finish_paused_turn(list(map(self._restore_call, requested, self.saved.calls)))

    def _restore_call(self, requested: RequestedCall, saved: SavedCall) -> CallProgress:
        progress = CallProgress(requested, result=saved.result, hands_off=saved.hands_off)
        decided = {
            own_id: self._approvals[shown_id]
            for shown_id, own_id in saved.waiting.items()
            if shown_id in self._approvals
        }
        if saved.sub_agent:
            progress.decision = True  # The call itself had been let through. What waits is inside it.
            progress.to_resume = PausedAgent(write_state(saved.sub_agent), decided)
        elif saved.waiting:
            progress.decision = decided.get(requested["id"], Undecided.PAUSE)
        elif saved.approved:
            progress.decision = True
        return progress


def _agents_of(saved: SavedRun, agent: Agent[Any]) -> list[Agent[Any]]:
    """The agents that the state names, found from `agent` through their handoffs."""
    first, *handed_to = saved.agents
    if first != agent.name:
        raise ErrorResume(f"The state is of the agent {first!r}, so {agent.name!r} cannot resume it.")
    if saved.uses_memory and agent.memory is None:
        raise ErrorResume(f"The run paused with a memory to store it in, and {agent.name} now has none.")
    agents = [agent]
    for name in handed_to:
        targets = {target.name: target for target in agents[-1].handoffs}
        if name not in targets:
            raise ErrorResume(
                f"The run had been handed to {name!r}, which is not among {agents[-1].name}'s handoffs."
            )
        agents.append(targets[name])
    return agents


def _messages_of(saved: SavedRun) -> list[Message]:
    """The state's conversation, once it is known to agree with the rest of the state."""
    try:
        messages = read_messages(saved.messages, is_paused=True)
    except (TypeError, ValueError) as error:
        raise damaged(str(error)) from None
    if saved.history_length >= len(messages) or messages[saved.history_length]["role"] != "user":
        raise damaged("it has lost the user's prompt.")
    if len(messages[-1].get("tool_calls", [])) != len(saved.calls):
        raise damaged("its last message does not hold the calls that wait.")
    if not any(call.waiting and call.result is None for call in saved.calls):
        raise damaged("no call in it waits for approval.")
    if not saved.usage.is_possible:
        raise damaged("its usage is out of range.")
    return messages


def _read_approvals(approvals: object, saved: SavedRun) -> Mapping[str, bool | str]:
    if not isinstance(approvals, Mapping):
        raise ErrorResume(f"approvals is a dict from a call's id to a decision. Got {approvals!r:.80}.")
    waiting = [call_id for call in saved.calls for call_id in call.waiting]
    for call_id, decision in approvals.items():
        if call_id not in waiting:
            raise ErrorResume(f"No call with the id {call_id!r:.80} waits. These do: {', '.join(waiting)}.")
        if not isinstance(decision, bool | str):
            raise ErrorResume(
                f"The decision on {call_id} must be True, False or the reason for refusing it. "
                f"Got {decision!r:.80}."
            )
    # A form's empty reason field is a plain refusal.
    return {call_id: decision or False for call_id, decision in approvals.items()}


def _require_tools(
    saved: SavedRun,
    requested: list[RequestedCall],
    agent: Agent[Any],
    listed: Mapping[str, Tool[..., Any]] | None,
) -> None:
    """Raise unless `agent` can still make each call that is open, and its sub-agents theirs.

    `listed` holds the agent's tools with its toolsets listed. It is None for a sub-agent, whose toolsets
    are checked when it resumes.
    """
    entries = agent.tool_entries()
    tools = listed or {entry.name: entry for entry in entries if isinstance(entry, Tool)}
    may_have_more = listed is None and any(isinstance(entry, Toolset) for entry in entries)
    for call, progress in zip(requested, saved.calls, strict=True):
        name = call["function"]["name"]
        tool = tools.get(name)
        if progress.hands_off and not isinstance(tool, HandoffTool):
            raise ErrorResume(f"The run was being handed over by {name}, which {agent.name} no longer has.")
        if progress.result is not None or (tool is None and may_have_more):
            continue
        if tool is None:
            raise ErrorResume(f"A call to {name} is open, and {agent.name} has no tool of that name.")
        _require_valid_arguments(tool, call["function"]["arguments"])
        if inner := progress.sub_agent:
            if not isinstance(tool, AgentTool):
                raise ErrorResume(f"A sub-agent paused inside {name}, which as_tool() no longer makes.")
            sub_agent = _agents_of(inner, tool.agent)[-1]
            _require_tools(inner, _messages_of(inner)[-1]["tool_calls"], sub_agent, None)


def _require_valid_arguments(tool: Tool[..., Any], arguments: str) -> None:
    try:
        tool.validate(arguments)
    except Retry as problem:
        raise ErrorResume(f"The open call to {tool.name} no longer fits its parameters: {problem}") from None
