"""The ways in which a stream of JSON events is laid out as text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from agentroute.json_text import json_at, load_json
from agentroute.models.streaming import EventSplitter

from .reading import Event

_SERVER_SENT_DATA = re.compile(rb"^data:.*+(?:\n[^\r\n].*+)*+(?:\n\r?\n)?", re.MULTILINE)
_ARRAY_PUNCTUATION = re.compile(r"[\s,]*")


class Framing(Protocol):
    """Turns a streamed body into events, and back."""

    media_type: str

    def split(self, content: bytes, *, is_whole: bool) -> list[Event]:
        """The events of a body. Unless it `is_whole`, a last event that is unfinished is left out."""

    def join(self, events: list[Event], *, is_whole: bool) -> list[bytes]:
        """A body, in one piece for each event."""

    def ends(self, content: bytes) -> list[int]:
        """Where in a body each of those pieces ends."""


class ServerSentEvents:
    """Server-sent events. With `are_named`, each has an `event:` line that repeats its `type`."""

    media_type = "text/event-stream"

    def __init__(self, *, are_named: bool = False) -> None:
        self._are_named = are_named

    def split(self, content: bytes, *, is_whole: bool) -> list[Event]:
        splitter = EventSplitter()
        texts = splitter.feed(content)
        if is_whole:
            texts += splitter.finish()
        return [parse_event(text) for text in texts]

    def join(self, events: list[Event], *, is_whole: bool) -> list[bytes]:
        return [f"{self._lines(event)}\n".encode(errors="replace") for event in events]

    def ends(self, content: bytes) -> list[int]:
        return [event.end() for event in _SERVER_SENT_DATA.finditer(content)]

    def _lines(self, event: Event) -> str:
        if isinstance(event, str):
            return "".join(f"data: {line}\n" for line in event.split("\n"))
        name = f"event: {event.get('type')}\n" if self._are_named else ""
        return f"{name}data: {json.dumps(event)}\n"


class JsonLines:
    """One JSON object on each line."""

    media_type = "application/x-ndjson"

    def split(self, content: bytes, *, is_whole: bool) -> list[Event]:
        lines = content.split(b"\n")
        if not is_whole:
            lines.pop()
        return [parse_event(line.decode(errors="replace")) for line in lines if line.strip()]

    def join(self, events: list[Event], *, is_whole: bool) -> list[bytes]:
        lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
        return [f"{line}\n".encode(errors="replace") for line in lines]

    def ends(self, content: bytes) -> list[int]:
        return [line.end() for line in re.finditer(rb"\S.*+\n?", content)]


class JsonArray:
    """One JSON array, whose items arrive one by one."""

    media_type = "application/json"

    def split(self, content: bytes, *, is_whole: bool) -> list[Event]:
        return [event for event, _ in _items(content.decode(errors="replace"))]

    def ends(self, content: bytes) -> list[int]:
        return [content.find(b"[") + 1, *(end for _, end in _items(content.decode("latin-1")))]

    def join(self, events: list[Event], *, is_whole: bool) -> list[bytes]:
        items = [f"{',' if position else ''}{json.dumps(event)}\n" for position, event in enumerate(events)]
        return [piece.encode() for piece in ("[", *items, "]" if is_whole else "")]


def _items(text: str) -> Iterator[tuple[Event, int]]:
    """Each whole item of a JSON array, and where it ends."""
    end = len(text) - len(text.lstrip().removeprefix("["))
    with suppress(ValueError):  # At the closing bracket, or where the stream stops short.
        while gap := _ARRAY_PUNCTUATION.match(text, end):
            event, end = json_at(text, gap.end())
            yield event, end


def parse_event(text: str) -> Event:
    """The JSON object that `text` holds, or else the text itself."""
    with suppress(ValueError):
        if isinstance(parsed := load_json(text), dict):
            return parsed
    return text
