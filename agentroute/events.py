"""What `Agent.stream` yields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .result import Result


class Event:
    """The base of all that a stream yields.

    Example:
        async for event in agent.stream("Describe Oslo."):
            match event:
                case EventText(text):
                    print(text, end="")
                case EventResult(result):
                    print(result.usage)
    """

    result: Result[Any] | None = None
    """Set on the last event alone."""


@dataclass(frozen=True)
class EventText(Event):
    """The next piece of the model's text.

    Example:
        async for event in agent.stream("Plan my trip."):
            if isinstance(event, EventText):
                print(event.text, end="")
    """

    text: str


@dataclass(frozen=True)
class EventOutput(Event):
    """The typed answer so far, as plain JSON data such as `{"city": "Por"}`. It has not been validated.

    Example:
        async for event in agent.stream("Plan my trip."):
            if isinstance(event, EventOutput):
                form.fill(event.output)
    """

    output: Any


@dataclass(frozen=True)
class EventRestart(Event):
    """This turn's text and output so far are void: the model is being asked again.

    Example:
        async for event in agent.stream("Plan my trip."):
            if isinstance(event, EventRestart):
                screen.clear()
    """

    reason: str


@dataclass(frozen=True)
class EventToolStart(Event):
    """A tool call that is valid and approved begins.

    Example:
        async for event in agent.stream("Plan my trip."):
            if isinstance(event, EventToolStart):
                print(event.name, event.args)
    """

    id: str
    name: str
    args: dict[str, Any]


@dataclass(frozen=True)
class EventToolEnd(Event):
    """A tool call has ended. `output` is the text that the model will read.

    Example:
        async for event in agent.stream("Plan my trip."):
            if isinstance(event, EventToolEnd):
                print(event.name, event.output)
    """

    id: str
    name: str
    output: str


@dataclass(frozen=True)
class EventResult(Event):
    """The last event, with what `run` would have returned.

    Example:
        async for event in agent.stream("Plan my trip."):
            if isinstance(event, EventResult):
                print(event.result.usage.cost)
    """

    result: Result[Any]
