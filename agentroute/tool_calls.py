"""Answering the tool calls of one turn: validate, approve, run, and report in call order."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from .errors import ErrorTool, Retry
from .events import EventToolEnd, EventToolStart
from .intercept import Halt
from .models.base import OUTPUT_TOOL, Message, RequestedCall
from .run import Run, ToolCall
from .tools import Tool
from .workers import call_any, call_sync

__tracebackhide__ = True

MAX_RESULT_CHARS = 16_000_000
NOT_RUN = "Not run: "
"""How the answer to a call begins when its tool never ran."""


async def answer_calls(
    run: Run, tools: Mapping[str, Tool[..., Any]], requested: list[RequestedCall]
) -> list[Message]:
    if len(requested) == 1:
        return [tool_message(requested[0], await _answer(await _admit(run, tools, requested[0], 0)))]
    # Approval goes one call at a time, since it may be a person at a prompt.
    admitted = [await _admit(run, tools, asked, position) for position, asked in enumerate(requested)]
    answers: list[Any]
    if run.agent.parallel_tools:
        # One failure must not cancel its siblings half-way through their side effects.
        answers = await asyncio.gather(*map(_answer, admitted), return_exceptions=True)
        for answer in answers:
            if isinstance(answer, BaseException):
                raise answer
    else:
        answers = [await _answer(call) for call in admitted]
    return [tool_message(asked, answer) for asked, answer in zip(requested, answers, strict=True)]


def tool_message(asked: RequestedCall, answer: str) -> Message:
    return {"role": "tool", "tool_call_id": asked["id"], "content": answer}


def result_text(value: Any) -> str:
    """A tool's return value as the model reads it: text as it is, anything else as JSON."""
    if isinstance(value, str):
        return str.__str__(value)

    from pydantic_core import to_json

    return to_json(value, fallback=str, bytes_mode="base64").decode()


async def _admit(
    run: Run, tools: Mapping[str, Tool[..., Any]], asked: RequestedCall, position: int
) -> ToolCall | str:
    """The call to run, or what to tell the model instead."""
    name = asked["function"]["name"]
    if name == OUTPUT_TOOL and run.agent.output_type():
        return f"{NOT_RUN}call {OUTPUT_TOOL} alone, once you have read the other results."
    if name not in tools:
        run.context.retry += 1
        return f"{NOT_RUN}there is no tool named {name!r}. The tools are: {', '.join(tools) or 'none'}."
    tool = tools[name]
    try:
        call = ToolCall(run, tool, asked["id"], position, tool.validate(asked["function"]["arguments"]))
    except Retry as problem:
        run.context.retry += 1
        return f"{NOT_RUN}invalid arguments: {problem}. Correct them and call again."
    except Exception as error:  # pydantic lets a validator's own bugs through.
        raise ErrorTool(name, _describe(error)) from error
    needs_approval = tool.needs_approval
    if callable(needs_approval):
        needs_approval = await call_any(needs_approval, call)
    # Only a plain True approves: a prompt's answer of "no" is truthy too.
    if needs_approval and not (run.agent.approve and await call_any(run.agent.approve, call) is True):
        return f"{NOT_RUN}this call needs approval, which was not given."
    return call


async def _answer(call: ToolCall | str) -> str:
    if isinstance(call, str):
        return call
    run = call.run
    if run.emit:
        run.emit(EventToolStart(call.id, call.name, call.args))
    try:
        answer = await run.through("tool", _execute)(call)
    except Retry as hint:
        run.context.retry += 1
        answer = hint.message
    except Halt:
        raise
    except Exception as error:
        run.check_budget()  # A sub-agent stopped by this run's budget is not the tool's failure.
        if call.tool.on_error == "raise":
            raise ErrorTool(call.name, _describe(error)) from error
        answer = f"The tool failed: {_describe(error)}"
    if len(answer) > MAX_RESULT_CHARS:
        raise ErrorTool(
            call.name,
            f"its result has {len(answer):,} characters, and the limit is {MAX_RESULT_CHARS:,}. "
            "Return a summary or one page at a time.",
        )
    if run.emit:
        run.emit(EventToolEnd(call.id, call.name, answer))
    return answer


async def _execute(call: ToolCall) -> str:
    tool = call.tool
    function = tool.bind(call.args, call.run.context)
    invoke = function if tool.is_async else partial(call_sync, function)
    if tool.timeout is None:
        return result_text(await invoke())
    try:
        async with asyncio.timeout(tool.timeout) as deadline:
            return result_text(await invoke())
    except TimeoutError:
        if deadline.expired():
            raise timed_out(tool) from None
        raise


def timed_out(tool: Tool[..., Any]) -> TimeoutError:
    return TimeoutError(f"no result within its timeout of {tool.timeout:g} s")


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
