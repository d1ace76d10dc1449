"""The agent loop. It serves `run`, `arun` and `stream` alike."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .errors import ErrorAgent, ErrorMaxTurns, ErrorOutput, Misshapen, Retry
from .events import EventRestart
from .models.base import OUTPUT_TOOL, Message, Request, ToolSchema
from .models.retries import ask
from .models.settings import split_settings
from .result import Result
from .run import Run, current_run
from .tool_calls import answer_calls, tool_message
from .tools import Tool, Toolset
from .workers import call_any

if TYPE_CHECKING:
    from .output import OutputType

__tracebackhide__ = True


async def drive(run: Run) -> Result[Any]:
    agent, context = run.agent, run.context
    token = current_run.set(run)
    try:
        if context.memory:
            context.messages += await context.memory.get_messages(context.session_id)
            if agent.history:
                context.messages[:] = await agent.history.select(context.messages, run)
        history_length = len(context.messages)
        context.messages.append(run.prompt)
        output = await _converse(run)
        if context.memory:
            await context.memory.add_messages(context.messages[history_length:], context.session_id)
        return Result(output, context.usage, context.messages)
    except ErrorAgent as error:
        error.usage, error.messages = context.usage, context.messages
        raise
    finally:
        current_run.reset(token)


async def _converse(run: Run) -> Any:
    agent, context, messages = run.agent, run.context, run.context.messages
    typed = agent.output_type()
    tools = await _gather_tools(run)
    schemas = [tool.schema for tool in tools.values()]
    instructions = agent.instructions or ""
    if callable(instructions):
        instructions = await call_any(instructions, context) or ""
    settings, policy = split_settings(agent.settings, parallel_tools=agent.parallel_tools or not tools)

    # A forced format would keep the model from calling tools, so beside tools the answer is one more
    # tool. The format is forced only once the model has answered in prose instead.
    offered = [*schemas, typed.tool] if typed and tools else schemas
    force_format = not tools
    rejections = 0
    for context.step in range(1, agent.max_turns + 1):
        schema = typed.schema if typed and force_format else None
        reply = await ask(run, Request(str(instructions), list(messages), offered, schema, settings), policy)
        messages.append(reply.message)
        calls = reply.tool_calls
        final = (
            calls[0] if typed and len(calls) == 1 and calls[0]["function"]["name"] == OUTPUT_TOOL else None
        )
        if calls and not final:
            messages += await answer_calls(run, tools, calls)
            continue
        try:
            output = await _validate(run, typed, final["function"]["arguments"] if final else reply.answer)
        except Retry as problem:
            first_prose = isinstance(problem, Misshapen) and not final and not force_format
            force_format = not tools or (isinstance(problem, Misshapen) and not final)
            rejections += not first_prose
            if rejections > agent.retries:
                raise ErrorOutput(
                    f"{agent.name} gave no valid answer in {rejections} tries "
                    f"(retries={agent.retries}): {problem}"
                ) from None
            context.retry += 1
            hint = (
                "Now give that answer as JSON."
                if first_prose
                else f"Invalid answer: {problem}\nAnswer again."
            )
            messages.append(tool_message(final, hint) if final else Message(role="user", content=hint))
            if run.emit and reply.answer:
                run.emit(EventRestart(hint))
        else:
            if final:
                messages.append(tool_message(final, "Answer accepted."))
            return output
    raise ErrorMaxTurns(context.step, agent.max_turns)


async def _gather_tools(run: Run) -> dict[str, Tool[..., Any]]:
    tools: dict[str, Tool[..., Any]] = {}
    for entry in run.agent.tool_entries():
        if isinstance(entry, Tool):
            found = [entry]
        else:
            listed = await run.through("toolset", _list_tools)(entry)
            found = [entry.make_tool(schema) for schema in entry.select(listed)]
        for tool in found:
            run.agent.check_tool_name(tool.name, tools)
            tools[tool.name] = tool
    return tools


async def _list_tools(toolset: Toolset) -> list[ToolSchema]:
    return await toolset.list_tools()


async def _validate(run: Run, typed: OutputType | None, text: str) -> Any:
    output = typed.parse(text) if typed else text
    for validator in run.agent.validators:
        checked = await call_any(validator, *[run.context] * _takes_context(validator), output)
        output = output if checked is None else checked
    return output


def _takes_context(validator: Callable[..., Any]) -> bool:
    parameters = inspect.signature(validator).parameters.values()
    return (
        sum(each.kind <= each.POSITIONAL_OR_KEYWORD and each.default is each.empty for each in parameters) > 1
    )
