"""Answering the tool calls of one turn: validate, approve, run, and report in call order."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from .approval import Decision, Undecided, ask_approver, needs_approval
from .errors import ErrorPaused, ErrorResume, ErrorTool, Retry
from .events import EventToolEnd, EventToolStart
from .intercept import Halt
from .models.base import OUTPUT_TOOL, Message, RequestedCall
from .run import PausedAgent, Run, ToolCall
from .tools import Tool
from .tools.agents import AgentTool, HandoffTool
from .tools.results import result_text
from .workers import call_sync

__tracebackhide__ = True

MAX_RESULT_CHARS = 16_000_000
NOT_RUN = "Not run: "
"""How the answer to a call begins when its tool never ran."""


@dataclass(slots=True)
class CallProgress:
    """How far one call that the model asked for has come. It outlives a pause, in the saved state."""

    requested: RequestedCall
    decision: Decision | None = None
    """What was decided about a call that needs approval. None until somebody has been asked."""
    started: bool = False
    """Whether the tool was set running, so that it may have had an effect."""
    result: str | None = None
    """What the model will be told, once that is known."""
    hands_off: bool = False
    """Whether this is a handoff that has gone through."""
    to_resume: PausedAgent | None = None
    """In a resumed run, where the sub-agent behind this call had stopped."""
    call: ToolCall | None = None
    """The call with its arguments validated."""
    sub_agent_pause: ErrorPaused | None = None
    """What the sub-agent behind this call raised, if it has just paused."""

    @property
    def name(self) -> str:
        return self.requested["function"]["name"]

    @property
    def waiting_calls(self) -> list[ToolCall]:
        """The calls that a person must decide before this one can be answered."""
        if self.sub_agent_pause:
            return self.sub_agent_pause.calls
        if self.call and self.decision is Undecided.PAUSE:
            return [self.call]
        return []


class ToolTurn:
    """The tool calls of one reply, on their way to being answered.

    The loop makes one for each reply that calls tools. If the run pauses or fails half-way, `calls` tells
    which of them ran and with what result.
    """

    def __init__(self, run: Run, tools: Mapping[str, Tool[..., Any]], calls: list[CallProgress]) -> None:
        self._run = run
        self._tools = tools
        self.calls = calls

    @property
    def unanswered(self) -> list[CallProgress]:
        return [progress for progress in self.calls if progress.result is None]

    async def answer(self) -> None:
        """Answer every call that can be answered now. Only those held up by a pause stay unanswered."""
        open_calls = self.unanswered
        for position, progress in enumerate(open_calls):
            await self._admit(progress, position)
        if self._run.agent.parallel_tools and len(open_calls) > 1:
            # One failure must not cancel its siblings half-way through their side effects.
            outcomes = await asyncio.gather(*map(self._run_if_ready, open_calls), return_exceptions=True)
            for outcome in outcomes:
                if outcome is not None:
                    raise outcome
            return
        for progress in open_calls:
            await self._run_if_ready(progress)
            if progress.waiting_calls:
                break  # The calls after it were asked for in order, so they wait too.

    def messages(self) -> list[Message]:
        """A tool message for each call. If the run was stopped, it says how far the call had come."""
        return [tool_message(progress.requested, _result_so_far(progress)) for progress in self.calls]

    async def _admit(self, progress: CallProgress, position: int) -> None:
        """Validate a call and have it approved. One that may not run gets its result here."""
        if refusal := self._refuse_by_name(progress):
            progress.result = NOT_RUN + refusal
            return
        tool = self._tools[progress.name]
        try:
            arguments = tool.validate(progress.requested["function"]["arguments"])
        except Retry as problem:
            self._run.context.retry += 1
            progress.result = f"{NOT_RUN}invalid arguments: {problem}. Correct them and call again."
            return
        except Exception as error:  # pydantic lets a validator's own bugs through.
            raise ErrorTool(tool.name, _describe(error)) from error
        call = ToolCall(self._run, tool, progress.requested["id"], position, arguments, progress.to_resume)
        progress.call = call
        if progress.decision is None and await needs_approval(call):
            progress.decision = await ask_approver(call)
        if isinstance(progress.decision, str):
            progress.result = f"{NOT_RUN}this call was refused. The reason: {progress.decision}"
        elif progress.decision is False:
            progress.result = f"{NOT_RUN}this call needs approval, which was not given."

    def _refuse_by_name(self, progress: CallProgress) -> str | None:
        """Why a call cannot run whatever its arguments are, or None if it can."""
        name = progress.name
        if name == OUTPUT_TOOL and self._run.agent.output_type():
            return f"call {OUTPUT_TOOL} alone, once you have read the other results."
        if name not in self._tools:
            self._run.context.retry += 1
            return f"there is no tool named {name!r}. The tools are: {', '.join(self._tools) or 'none'}."
        if isinstance(self._tools[name], HandoffTool):
            first = next(each for each in self.calls if isinstance(self._tools.get(each.name), HandoffTool))
            if first is not progress:
                return f"only one agent can take over, and {first.name} was called first."
        return None

    async def _run_if_ready(self, progress: CallProgress) -> None:
        run, call = self._run, progress.call
        if call is None or progress.result is not None or progress.decision is Undecided.PAUSE:
            return
        if run.emit:
            run.emit(EventToolStart(call.id, call.name, call.args))
        progress.started = True
        try:
            result = await run.through("tool", _execute)(call)
            progress.hands_off = isinstance(call.tool, HandoffTool)
        except Retry as hint:
            run.context.retry += 1
            result = hint.message
        except ErrorPaused as paused:
            if not isinstance(call.tool, AgentTool):
                raise ErrorTool(
                    call.name,
                    "an agent that it ran paused for approval, and a function cannot be resumed half-way. "
                    "Offer that agent with as_tool(), or give it an approve= that decides at once.",
                ) from paused
            progress.sub_agent_pause = paused
            return
        except Exception as error:
            if isinstance(error, Halt) or (isinstance(error, ErrorResume) and call.to_resume):
                raise
            run.check_budget()  # A sub-agent stopped by this run's budget is not the tool's failure.
            if call.tool.on_error == "raise":
                raise ErrorTool(call.name, _describe(error)) from error
            result = f"The tool failed: {_describe(error)}"
        if len(result) > MAX_RESULT_CHARS:
            raise ErrorTool(
                call.name,
                f"its result has {len(result):,} characters, and the limit is {MAX_RESULT_CHARS:,}. "
                "Return a summary or one page at a time.",
            )
        progress.result = result
        if run.emit:
            run.emit(EventToolEnd(call.id, call.name, result))


def tool_message(asked: RequestedCall, answer: str) -> Message:
    """The message that gives the model the answer to one of its calls."""
    return {"role": "tool", "tool_call_id": asked["id"], "content": answer}


def timed_out(tool: Tool[..., Any]) -> TimeoutError:
    """The error of a call that ran past its tool's `timeout`."""
    return TimeoutError(f"no result within its timeout of {tool.timeout:g} s")


async def _execute(call: ToolCall) -> str:
    """The innermost step of the `tool` hook: really run the function."""
    tool, context = call.tool, call.run.context
    if call.to_resume and isinstance(tool, AgentTool):
        invoke = partial(tool.resume, call.to_resume.state, call.to_resume.approvals, context.deps)
    elif tool.is_async:
        invoke = partial(tool.bind(call.args, context))
    else:
        invoke = partial(call_sync, tool.bind(call.args, context))
    if tool.timeout is None:
        return result_text(await invoke())
    try:
        async with asyncio.timeout(tool.timeout) as deadline:
            return result_text(await invoke())
    except TimeoutError:
        if deadline.expired():
            raise timed_out(tool) from None
        raise


def _result_so_far(progress: CallProgress) -> str:
    if progress.result is not None:
        return progress.result
    if progress.started:
        return "This call began but gave no result. It may have taken effect: check before repeating it."
    return f"{NOT_RUN}the run was stopped first."


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
