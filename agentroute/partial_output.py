"""Showing a stream's reader the typed answer as it fills in."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

from .events import Event, EventOutput, EventRestart, EventText
from .models.base import OUTPUT_TOOL, Reply

# An answer is JSON from its first character, or from the line after a code fence.
_JSON_START = re.compile(r"\s*(?:```(?:json)?\s*)?(?=[{\[])", re.IGNORECASE)
_LONGEST_LEAD_IN = 64
# Any character that cannot be in the middle of a number or an ASCII word.
_BOUNDARY = re.compile(r"[^A-Za-z0-9.+-]")
# The text is parsed again each time it has grown by this share, so that the work stays linear.
_GROWTH = 1 / 64


class PartialOutput:
    """Adds an `EventOutput` to a stream each time more of a typed answer is known.

    A streamed run with a typed output sends its events through `emit`, and the pieces of its tool calls'
    arguments to `add_arguments`. The places at which the answer is read depend on its text alone, and not
    on how it was cut into pieces, so a replay and a script give the same events as a live model.
    """

    def __init__(self, emit: Callable[[Event], None], *, is_wrapped: bool) -> None:
        self._emit = emit
        self._is_wrapped = is_wrapped
        self.start_reply()

    def start_reply(self) -> None:
        """Forget the last reply, since another is about to arrive."""
        self._text = _GrowingJson()
        self._arguments = _GrowingJson()
        self._shown: Any = None

    @property
    def has_shown(self) -> bool:
        """Whether the reader has been given any part of an answer from this reply."""
        return self._shown is not None

    def emit(self, event: Event) -> None:
        """Pass an event on, and follow the model's text through it."""
        self._emit(event)
        if isinstance(event, EventText):
            self._show(self._text.add(event.text))
        elif isinstance(event, EventRestart):
            self.start_reply()

    def add_arguments(self, position: int, name: str, piece: str) -> None:
        """Follow the arguments of the reply's first tool call, if it is the one that gives the answer."""
        if position == 0 and name == OUTPUT_TOOL:
            self._show(self._arguments.add(piece))

    def end_reply(self, reply: Reply) -> None:
        """Catch up with the whole reply, whose first tool call may not have been streamed."""
        self._show(self._text.finish())
        if reply.tool_calls:
            function = reply.tool_calls[0]["function"]
            self.add_arguments(0, function["name"], function["arguments"][self._arguments.length :])
            self._show(self._arguments.finish())

    def _show(self, values: list[Any]) -> None:
        for value in values:
            if self._is_wrapped and isinstance(value, dict):
                value = value.get("value")
            if value not in (None, {}, [], "") and value != self._shown:
                self._shown = value
                self._emit(EventOutput(value))


class _GrowingJson:
    """A JSON text that arrives in pieces. `add` and `finish` return what it held at each new reading."""

    def __init__(self) -> None:
        self.length = 0
        self._pieces: list[str] = []
        self._next_reading = 0

    def add(self, piece: str) -> list[Any]:
        start = self.length
        self._pieces.append(piece)
        self.length += len(piece)
        values = []
        while boundary := _BOUNDARY.search(piece, max(self._next_reading - start, 0)):
            end = start + boundary.end()
            self._next_reading = end + int(end * _GROWTH)
            values.append(self._read(end))
        return values

    def finish(self) -> list[Any]:
        return [self._read(self.length)]

    def _read(self, end: int) -> Any:
        """What the first `end` characters hold so far, or None if they are not JSON."""
        text = "".join(self._pieces)
        self._pieces = [text]
        lead_in = _JSON_START.match(text, 0, min(end, _LONGEST_LEAD_IN))
        if not lead_in:
            return None
        try:
            return from_json(text[lead_in.end() : end].encode(), allow_partial="trailing-strings")
        except ValueError:
            return None
