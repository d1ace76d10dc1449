"""A strategy for all that a model might say in one run of one agent."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hypothesis import strategies as st

from agentroute.agent import Agent
from agentroute.errors import Retry
from agentroute.models.base import ToolSchema
from agentroute.tools import Tool

from .schemas import SchemaValues, Values, just_outside
from .steps import Say, ScriptedCall, answer, call, say

PLAIN_ANSWER = "OK."
Chosen = Callable[[str, str], Values | None]
"""The test's own strategy for a parameter, given the tool's name and the parameter's."""

_WRONG_TYPES: tuple[Any, ...] = (None, "", "many", -1, 0.5, True, [], {})
_NOT_OBJECTS = ("{", "null", "[]", '"text"', "{'single': 'quotes'}")
_UNKNOWN_TOOL = "no_such_tool"
_TRIES_AT_A_VALID_VALUE = 8
_MOVES = {"nothing": 1, "double": 1, "call": 4, "follow": 4, "repeat": 4, "malformed": 2, "unknown": 1}
"""Each kind of move with its weight. They shrink towards the first: a call is dropped by becoming
nothing, and folded into the one before by becoming a doubling of that call's amount."""


def conversations(
    agent: Agent[Any], tools: Sequence[Tool[..., Any]], chosen: Chosen, *, max_calls: int, malformed: bool
) -> st.SearchStrategy[list[Say]]:
    """Tool calls and then an answer, within the agent's `max_turns`."""
    arguments = {tool.name: _valid(tool.schema, chosen, tool.validate) for tool in tools}
    left_out = () if malformed else ("malformed", "unknown")
    kinds = [kind for kind, weight in _MOVES.items() if kind not in left_out for _ in range(weight)]
    by_name = {tool.name: tool for tool in tools}

    def changed(made: ScriptedCall, changes: dict[str, Any]) -> ScriptedCall:
        """`made` with `changes`, if its tool takes them and neither schema nor test limits them."""
        if isinstance(made.arguments, str) or made.name not in by_name:
            return made
        fields = by_name[made.name].schema["parameters"].get("properties", {})
        is_free = all(chosen(made.name, name) is None and _is_unbounded(fields.get(name)) for name in changes)
        args = made.arguments | changes
        return (
            ScriptedCall(made.name, args)
            if is_free and _is_accepted(args, by_name[made.name].validate)
            else made
        )

    @st.composite
    def moves(draw: st.DrawFn, before: ScriptedCall | None) -> tuple[ScriptedCall, str] | None:
        """The call after `before`, if any, and whether it goes after it, beside it or in its place."""
        kind = draw(st.sampled_from(kinds))
        if kind == "nothing":
            return None
        place = draw(st.sampled_from(("after", "after", "after", "beside")))
        earlier = before.arguments if before and isinstance(before.arguments, dict) else {}
        if before and kind == "repeat":
            return before, place
        if before and kind == "double":
            amounts = [name for name, value in earlier.items() if type(value) in (int, float)]
            doubled = {name: earlier[name] * 2 for name in amounts[-1:] if abs(earlier[name]) < 1e300}
            return changed(before, doubled), "instead"
        tool = draw(st.sampled_from(tools))
        args = draw(arguments[tool.name])
        if kind == "follow":  # The first argument is most often the subject, such as an order.
            subject = {name: earlier[name] for name in [*args][:1] if name in earlier}
            return changed(call(tool.name, args), subject), place
        if kind == "malformed":
            args = draw(_spoiled(args, tool.schema["parameters"]))
        return call(_UNKNOWN_TOOL if kind == "unknown" else tool.name, args), place

    answers = _answers(agent, chosen)
    may_fumble = malformed and agent.output_type() and agent.retries and agent.max_turns > 1
    fumbles = st.sampled_from([None] * 6 + [say("Here is my answer."), say("{")]) if may_fumble else st.none()
    most_calls = max_calls if tools and agent.max_turns > 1 else 0

    @st.composite
    def conversation(draw: st.DrawFn) -> list[Say]:
        turns: list[list[ScriptedCall]] = []
        for _ in range(most_calls):
            if move := draw(moves(turns[-1][-1] if turns else None)):
                made, place = move
                if place == "instead":
                    turns[-1].pop()
                elif not turns or (place == "after" and len(turns) < agent.max_turns - 1):
                    turns.append([])
                turns[-1].append(made)
        steps = [say(*calls) for calls in turns]
        if (fumble := draw(fumbles)) and len(steps) < agent.max_turns - 1:
            steps.append(fumble)
        return [*steps, draw(answers)]

    return conversation()


@st.composite
def _validated(draw: st.DrawFn, values: Values, validate: Callable[[str], object]) -> Any:
    # A type's own validators are not in its schema. A value that they turn down is a fair one too.
    for _ in range(_TRIES_AT_A_VALID_VALUE):
        value = draw(values)
        if _is_accepted(value, validate):
            break
    return value


def _is_unbounded(field: Any) -> bool:
    limits = {"enum", "const", "maximum", "exclusiveMaximum", "anyOf", "oneOf", "allOf", "$ref"}
    return isinstance(field, dict) and not field.keys() & limits


def _is_accepted(value: Any, validate: Callable[[str], object]) -> bool:
    try:
        validate(json.dumps(value))
    except Exception as error:  # Anything but Retry is a validator's own bug, which is for the run to show.
        return not isinstance(error, Retry)
    return True


def _valid(tool: ToolSchema, chosen: Chosen, validate: Callable[[str], object]) -> Values:
    schema = {"type": "object"} | tool["parameters"]
    return _validated(SchemaValues(schema, partial(chosen, tool["name"])).fitting(schema), validate)


def _spoiled(args: dict[str, Any], schema: dict[str, Any]) -> st.SearchStrategy[dict[str, Any] | str]:
    options: list[dict[str, Any] | str] = []
    for name, field in schema.get("properties", {}).items():
        options += [args | {name: value} for value in (*just_outside(field), *_WRONG_TYPES)]
        if name in args:
            options.append({other: value for other, value in args.items() if other != name})
            options.append(args | {name: json.dumps(args[name])})
    return st.sampled_from([*options, args | {"unexpected": 1}, json.dumps(args)[:-1], *_NOT_OBJECTS])


def _answers(agent: Agent[Any], chosen: Chosen) -> st.SearchStrategy[Say]:
    output = agent.output_type()
    if output is None:
        # A blank reply is no answer, but a failure of the model.
        return (st.just(PLAIN_ANSWER) | st.text(min_size=1, max_size=20).filter(str.strip)).map(say)
    values = _valid(output.tool, chosen, output.parse)
    return values.map(lambda value: answer(value["value"] if output.is_wrapped else value))
