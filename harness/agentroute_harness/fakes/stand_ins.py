"""What runs in place of a tool under a script."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from agentroute.errors import Retry
from agentroute.intercept import RecordedCall
from agentroute.introspection import signature_of
from agentroute.run import ToolCall
from agentroute.tools import Tool
from agentroute.workers import call_any

from ..calls.chain import Await, Flow
from ..calls.function_adapter import named_arguments
from .errors import ErrorScript

__tracebackhide__ = True


def names_in(real: Iterable[str]) -> list[str]:
    names = list(real)
    if isinstance(real, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f'real is a list of tool names, such as ["refund"]. Got {real!r:.80}.')
    return names


def toolset_stand_ins(stand_ins: Mapping[str, Any], name: str) -> list[Tool[..., Any]] | None:
    """The functions that stand in for the whole of a toolset, if the test gave any."""
    functions = stand_ins.get(name)
    if not isinstance(functions, list | tuple) or not all(map(callable, functions)):
        return None
    return [function if isinstance(function, Tool) else Tool(function) for function in functions]


def is_from_toolset(call: ToolCall) -> bool:
    return not any(
        isinstance(entry, Tool) and entry.name == call.name for entry in call.run.agent.tool_entries()
    )


def standing_in(call: ToolCall, stand_in: Any) -> ToolCall:
    """`call`, to a tool like its own that gives `stand_in`: a result, or a function that makes one."""
    named = _arguments(call, stand_in) if callable(stand_in) else {}

    async def run_stand_in(**_: Any) -> Any:
        if not callable(stand_in):
            return stand_in
        return await call_any(stand_in.function if isinstance(stand_in, Tool) else stand_in, **named)

    parameters = call.tool.schema["parameters"]
    return replace(
        call, tool=Tool(run_stand_in, name=call.name, timeout=call.tool.timeout, parameters=parameters)
    )


def function_standing_in(call: RecordedCall, stand_in: Any) -> Flow[Any]:
    """The result that `stand_in` gives for a call to a `recorded` function."""
    if not callable(stand_in):
        return stand_in
    wanted = signature_of(stand_in).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values())
    arguments = {name: value for name, value in named_arguments(call).items() if takes_any or name in wanted}
    result = stand_in(**arguments)
    return (yield Await(result)) if inspect.isawaitable(result) else result


def _arguments(call: ToolCall, function: Callable[..., Any]) -> dict[str, Any]:
    """Those of the call's arguments that `function` names, and the context if it asks for it."""
    named: dict[str, Any] = {}
    for name, parameter in signature_of(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            named |= call.args
        elif parameter.kind is parameter.VAR_POSITIONAL:
            continue
        elif name in call.args:
            named[name] = call.args[name]
        elif name in ("ctx", "context") or "Context" in str(parameter.annotation):
            named[name] = call.context
        elif parameter.default is parameter.empty:
            if name in call.tool.schema["parameters"].get("required", ()):
                # A toolset's arguments arrive unchecked, and its server would turn these down.
                raise Retry(f"The argument {name} is missing.")
            raise ErrorScript(
                f"The stand-in for {call.name} takes {name!r}, which the call does not have. "
                f"It may take: {', '.join(['ctx', *call.args])}."
            )
    return named
