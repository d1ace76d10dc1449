"""Giving an agent the answers that its tools gave in a logged conversation, in place of running them."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from agentroute.intercept import Layer, Proceed, RecordedCall
from agentroute.introspection import signature_of
from agentroute.run import ToolCall

from ..calls import current
from ..calls.agent_adapter import active_run
from ..calls.chain import Flow, Handler, ProceedFunction
from ..calls.function_adapter import named_arguments
from ..transcript.trace import Trace
from .outcome import NoVerdict
from .values import plain

__tracebackhide__ = True

COLUMN = "tool_answers"
"""The column of a dataset, and the key in `Case.data`, that holds them."""


class ToolAnswer(NamedTuple):
    """What one tool call was answered with."""

    name: str
    arguments: dict[str, Any]
    result: str


def read_tool_answers(cell: Any) -> list[ToolAnswer]:
    """The answers in a cell, which may be JSON text. Raises ValueError if it holds anything else."""
    if isinstance(cell, str) and cell.strip():
        with suppress(ValueError):
            cell = json.loads(cell)
    answers = []
    for entry in cell if isinstance(cell, list) else [cell] if cell else []:
        match entry:
            case {"name": str(name), "result": result} if isinstance(entry.get("arguments", {}), dict):
                text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
                answers.append(ToolAnswer(name, entry.get("arguments", {}), text))
            case _:
                raise ValueError(
                    f'{COLUMN} is a list of {{"name": ..., "arguments": {{...}}, "result": ...}}, '
                    f"not {entry!r:.60}"
                )
    return answers


@contextmanager
def answering_tools(data: Mapping[str, Any], trace: Callable[[], Trace]) -> Iterator[None]:
    """Inside the block, a tool call that a case's `data` has an answer for gets that answer.

    Another framework's tool is out of reach unless it is `recorded`. If one gave the model something else,
    the case was not the one that was asked for, and the block raises `NoVerdict`.
    """
    answers = read_tool_answers(data.get(COLUMN))
    if not answers:
        yield
        return
    answerer = _Answerer(answers)
    with current.watched_by(answerer):
        yield
    if name := answerer.first_bypassed(trace()):
        raise NoVerdict(
            f"The real {name} ran, though the case has its answer. Mark its function @recorded, "
            f"or empty the case's {COLUMN}."
        )


class _Answerer(Handler):
    """Answers the tools of our own agents, and `recorded` functions, which serve on other frameworks.

    One lasts for one attempt. Equal calls get their answers in order, and the last one from then on. Tools
    run side by side, so a lock guards the list.
    """

    layer = Layer.FAULT  # Outside the cassette, which so stores nothing of a call that is answered here.

    def __init__(self, answers: list[ToolAnswer]) -> None:
        self._answers = answers
        self._reached: set[str] = set()
        """The names of the tools whose calls come through here."""
        self._lock = threading.Lock()

    async def tool(self, call: ToolCall, proceed: Proceed[ToolCall, str]) -> str:
        asked = active_run(call.run).record.turns[-1].reply.tool_calls[call.position]
        fields = call.tool.schema["parameters"].get("properties", {})
        defaults = {name: field.get("default") for name, field in fields.items() if isinstance(field, dict)}
        # Validation may have turned "4" into 4, and the log has what the model wrote.
        readings = [plain(call.args)]
        with suppress(ValueError):
            readings.append(json.loads(asked["function"]["arguments"]))
        result = self._take(call.name, readings, defaults)
        return await proceed(call) if result is None else result

    def function(self, call: RecordedCall, proceed: ProceedFunction) -> Flow[Any]:
        signature = signature_of(call.function)
        optional = (each for each in signature.parameters.values() if each.default is not each.empty)
        defaults = {each.name: plain(each.default) for each in optional if _is_data(each.default)}
        # A framework's context, or `self`, is no argument that a model gave.
        given = {name: plain(value) for name, value in named_arguments(call).items() if _is_data(value)}
        result = self._take(call.name.rpartition(".")[2], [given], defaults)
        if result is None:
            return (yield from proceed(call))
        if signature.return_annotation not in (str, "str"):
            with suppress(ValueError):
                return json.loads(result)
        return result

    def first_bypassed(self, trace: Trace) -> str | None:
        """The name of a tool that was out of reach, and gave another result than the one held for it."""
        for call in trace.tool_calls:
            if call.ran and call.name not in self._reached:
                held = [each.result for each in self._fitting(call.name, [call.args], {})]
                if held and call.result not in held:
                    return call.name
        return None

    def _fitting(self, name: str, readings: list[Any], defaults: dict[str, Any]) -> list[ToolAnswer]:
        wanted = {_key(reading, defaults) for reading in readings if isinstance(reading, dict)}
        named = (each for each in self._answers if each.name == name)
        return [each for each in named if _key(each.arguments, defaults) in wanted]

    def _take(self, name: str, readings: list[Any], defaults: dict[str, Any]) -> str | None:
        with self._lock:
            self._reached.add(name)
            fitting = self._fitting(name, readings, defaults)
            if len(fitting) > 1:
                self._answers.remove(fitting[0])
        return fitting[0].result if fitting else None


def _key(arguments: dict[str, Any], defaults: dict[str, Any]) -> str:
    """The same text for calls that differ only in order, in 5 for 5.0, or in spelling out a default."""
    filled = {name: value for name, value in (defaults | arguments).items() if value is not None}
    return json.dumps(json.loads(json.dumps(filled), parse_int=_number, parse_float=_number), sort_keys=True)


def _number(text: str) -> int | float:
    if text.lstrip("-").isdecimal():
        return int(text)
    return int(float(text)) if float(text).is_integer() else float(text)


def _is_data(value: Any) -> bool:
    return (
        value is None
        or isinstance(value, str | int | float | list | tuple | dict)
        or hasattr(value, "model_dump")
    )
