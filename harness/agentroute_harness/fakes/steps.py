"""What a scripted model can answer. The repr of each step is the code that makes it."""

from __future__ import annotations

import json
import keyword
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Any

from agentroute.models.base import OUTPUT_TOOL, Reply, Request, assistant_message, requested_call
from agentroute.usage import Usage

if TYPE_CHECKING:
    from agentroute.output import OutputType

__tracebackhide__ = True


@dataclass(frozen=True, repr=False)
class ScriptedCall:
    """A tool call for the model to make. Text in place of the arguments is sent as it is."""

    name: str
    arguments: dict[str, Any] | str

    def __repr__(self) -> str:
        arguments = self.arguments
        # Python normalises other identifiers, which would change the name.
        if isinstance(arguments, dict) and all(
            name.isascii() and name.isidentifier() and not keyword.iskeyword(name) for name in arguments
        ):
            return _code("call", repr(self.name), *(f"{name}={value!r}" for name, value in arguments.items()))
        return _code("call", repr(self.name), repr(arguments))


@dataclass(frozen=True, repr=False)
class Say:
    """One reply. A typed answer is in `typed`, inside a tuple, since the answer itself may be None."""

    text: str = ""
    calls: tuple[ScriptedCall, ...] = ()
    typed: tuple[Any] | None = None
    cost: float | None = 0.0
    tokens: tuple[int, int] = (0, 0)

    def __post_init__(self) -> None:
        if self.cost is not None and not 0 <= self.cost < math.inf:
            raise ValueError(f"cost is 0 or more USD, or None for unknown. Got {self.cost!r}.")
        if not (isinstance(self.tokens, tuple | list) and len(self.tokens) == 2 and min(self.tokens) >= 0):
            raise ValueError(f"tokens is (input, output), such as (100, 20). Got {self.tokens!r}.")

    @property
    def is_answer(self) -> bool:
        return [call.name for call in self.calls] in ([], [OUTPUT_TOOL])

    def reply(self, request: Request, output: OutputType | None, model: str) -> Reply:
        text, calls = self.text, self.calls
        if self.typed:
            (value,) = self.typed
            if output is None:
                text = value if isinstance(value, str) else _json(value)
            else:
                text = _json({"value": value} if output.is_wrapped else value)
                if request.output_schema is None:
                    text, calls = "", (ScriptedCall(OUTPUT_TOOL, text),)
        requested = [
            requested_call(
                f"call_{len(request.messages)}_{position}",
                call.name,
                call.arguments if isinstance(call.arguments, str) else _json(call.arguments),
            )
            for position, call in enumerate(calls)
        ]
        usage = Usage(*self.tokens, self.cost or 0.0, model_calls=1, unpriced_calls=int(self.cost is None))
        return Reply(assistant_message(text, requested), usage, model=model)

    def __repr__(self) -> str:
        options = []
        if self.cost != 0:
            options.append(f"cost={self.cost!r}")
        if any(self.tokens):
            options.append(f"tokens={self.tokens!r}")
        if self.typed:
            return _code("answer", repr(self.typed[0]), *options)
        parts = [repr(self.text)] if self.text or not self.calls else []
        parts += map(repr, self.calls)
        return parts[0] if len(parts) == 1 and not options else _code("say", *parts, *options)


ScriptStep = Say | Callable[[Request], Any]


@dataclass(frozen=True, repr=False)
class OneRun:
    """Steps that one run takes together."""

    steps: tuple[ScriptStep, ...]

    def __repr__(self) -> str:
        return _code("one_run", *map(repr, self.steps))


def call(name: str, arguments: Mapping[str, Any] | str | None = None, /, **named: Any) -> ScriptedCall:
    """A step in which the model calls a tool.

    Text in place of the arguments is sent as it is, valid JSON or not.

    Example:
        script(call("refund", order_id=101), "It is refunded.")
    """
    if not isinstance(name, str):
        raise TypeError(f"call() takes the tool's name first, not {name!r:.80}.")
    if isinstance(arguments, str):
        if named:
            raise TypeError("call() takes the arguments as text or by name, not both.")
        return ScriptedCall(name, arguments)
    return ScriptedCall(name, _plain({**(arguments or {}), **named}))


def say(*parts: str | ScriptedCall, cost: float | None = 0.0, tokens: tuple[int, int] = (0, 0)) -> Say:
    """A step made of text and any number of parallel calls.

    A `cost` of None is unknown. `tokens` is (input, output).

    Example:
        script(say("One moment.", call("weather"), call("traffic")), "Leave now.")
    """
    for part in parts:
        if not isinstance(part, str | ScriptedCall):
            raise TypeError(f"say() takes text and call(...), not {part!r:.80}. Typed output is answer(...).")
    text = "".join(part for part in parts if isinstance(part, str))
    return Say(text, tuple(part for part in parts if isinstance(part, ScriptedCall)), None, cost, tokens)


def answer(value: Any, *, cost: float | None = 0.0, tokens: tuple[int, int] = (0, 0)) -> Say:
    """A step that gives typed output in the form that the agent asked for.

    Example:
        script(answer(Ticket(id=7)))
    """
    return Say(typed=(_plain(value),), cost=cost, tokens=tokens)


def one_run(*steps: Any) -> OneRun:
    """Steps that all go to one run, however many others of the same agent are under way.

    Example:
        script(one_run("Too short.", "This answer passes the validator."), "Another run's answer.")
    """
    if not steps:
        raise ValueError("one_run() needs at least one step.")
    return OneRun(tuple(map(as_step, steps)))


def as_step(given: Any) -> ScriptStep:
    if isinstance(given, Say):
        return given
    if isinstance(given, str | ScriptedCall):
        return say(given)
    if not isinstance(given, type | OneRun):
        if isinstance(given, dict) or is_dataclass(given) or hasattr(given, "model_dump"):
            return answer(given)
        if callable(given):
            function: ScriptStep = given
            return function
    raise TypeError(
        f"{given!r:.80} is not a step. Give text, call(...), say(call(...), call(...)) for parallel calls, "
        "answer(...) for typed output, or a function of the request that returns one of these."
    )


def _plain(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, by_alias=True)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _code(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(arguments)})"
