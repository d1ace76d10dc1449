"""What `Agent.stream` yields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .result import Result


class Event:
    result: Result[Any] | None = None
    """Set on the last event alone."""


@dataclass(frozen=True)
class EventText(Event):
    """The next piece of the model's text."""

    text: str


@dataclass(frozen=True)
class EventRestart(Event):
    """This turn's text so far is void: the model is being asked again."""

    reason: str


@dataclass(frozen=True)
class EventToolStart(Event):
    id: str
    name: str
    args: dict[str, Any]


@dataclass(frozen=True)
class EventToolEnd(Event):
    id: str
    name: str
    output: str


@dataclass(frozen=True)
class EventResult(Event):
    result: Result[Any]
