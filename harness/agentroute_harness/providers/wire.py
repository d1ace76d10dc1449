"""A turn's `wire`: the response as the SDK needs it back, repeating nothing that the turn already has.

A stream's pieces of text are joined, so that they read well and no secret hides across two of them.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from agentroute.models.base import Message
from agentroute.models.streaming import EventSplitter

from .common import Event, Json, asks_for_usage

_LABELS = {"role", "type", "id", "name", "format", "stop_reason", "stop_sequence"}
_POSITIONS = ("index", "output_index", "content_index", "summary_index")
_ECHOED = ("instructions", "tools", "text", "user", "metadata", "safety_identifier", "prompt_cache_key")
_WORTH_A_REFERENCE = 40


def split_events(content: bytes, *, is_whole: bool) -> list[Event]:
    splitter = EventSplitter()
    return [_event(data) for data in splitter.feed(content) + (splitter.finish() if is_whole else [])]


def join_events(events: Iterable[Event], *, named: bool) -> list[bytes]:
    def lines(event: Event) -> str:
        if isinstance(event, str):
            return "".join(f"data: {line}\n" for line in event.split("\n"))
        return f"event: {event.get('type')}\n" * named + f"data: {json.dumps(event)}\n"

    return [f"{lines(event)}\n".encode() for event in events]


def was_asked_for_usage(wire: Json) -> bool:
    return any(_is_usage(entry["data"]) for entry in wire.get("events", ()))


class Packer:
    def __init__(self, reply: Message, request: Json, *, keeps_logprobs: bool = True) -> None:
        self._request = request
        self._keeps_logprobs = keeps_logprobs
        self._said = {
            text: path
            for path, text in _strings(reply)
            if path == "content" or path.endswith(".arguments") or len(text) >= _WORTH_A_REFERENCE
        }
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)

    def body(self, body: Any) -> Json:
        return {"body": self._packed(_escaped(body))}

    def stream(self, events: list[Event]) -> Json:
        entries: list[Json] = []
        for position, event in enumerate(_escaped(events)):
            data = self._packed(self._skeleton(event, position)) if isinstance(event, dict) else event
            if entries and entries[-1]["data"] == data:
                entries[-1]["times"] = entries[-1].get("times", 1) + 1
            else:
                entries.append({"data": data})
        if asks_for_usage(self._request):
            _mark_usage(entries)
        texts = {name: self._packed("".join(pieces)) for name, pieces in self._pieces.items()}
        lengths = {name: list(map(len, pieces)) for name, pieces in self._pieces.items()}
        return {"texts": texts, "pieces": lengths, "events": entries}

    def _packed(self, value: Any) -> Any:
        if isinstance(value, str):
            return {"$said": self._said[value]} if value in self._said else value
        if isinstance(value, list):
            return [self._packed(item) for item in value]
        if not isinstance(value, dict):
            return value
        packed = {key: item if key == "$piece" else self._packed(item) for key, item in value.items()}
        if value.get("object") == "response":
            packed |= {key: {"$asked": key} for key in _ECHOED if key in value and key in self._request}
        if value.get("logprobs") and not self._keeps_logprobs:
            packed["logprobs"] = None
        return packed

    def _skeleton(self, event: Json, position: int) -> Json:
        """An event without what sets it apart from its neighbours. `obfuscation` is random padding."""
        skeleton: Json = self._without_pieces(event, "", in_delta=False)
        skeleton.pop("obfuscation", None)
        if isinstance(event.get("sequence_number"), int):
            skeleton["sequence_number"] = {"$position": event["sequence_number"] - position}
        return skeleton

    def _without_pieces(self, value: Any, name: str, *, in_delta: bool) -> Any:
        if isinstance(value, str) and value and in_delta:
            self._pieces[name].append(value)
            return {"$piece": name}
        if isinstance(value, list):
            return [self._without_pieces(item, name, in_delta=in_delta) for item in value]
        if not isinstance(value, dict):
            return value
        name += "".join(f"{value[key]}." for key in _POSITIONS if isinstance(value.get(key), int))
        return {
            key: item
            if key in _LABELS
            else self._without_pieces(item, name + _segment(key, item), in_delta=in_delta or key == "delta")
            for key, item in value.items()
        }


class Unpacker:
    def __init__(self, wire: Json, reply: Message, request: Json) -> None:
        self._wire, self._request = wire, request
        self._said = dict(_strings(reply))
        self._position = 0
        self._pieces: dict[str, Iterator[str]] = {}

    def body(self) -> Any:
        return self._restored(self._wire["body"])

    def events(self) -> list[Event]:
        texts, lengths = self._wire.get("texts", {}), self._wire.get("pieces", {})
        self._pieces = {name: _cut(self._restored(text), lengths[name]) for name, text in texts.items()}
        events: list[Event] = []
        most = len(self._wire["events"]) + sum(map(len, lengths.values())) + 100_000
        wants_usage = asks_for_usage(self._request) or not self._request.get("stream")
        for entry in self._wire["events"]:
            if _is_usage(data := entry["data"]):
                data = data["$usage"]
                if not (data and wants_usage):
                    continue
            if len(events) + entry.get("times", 1) > most:
                raise ValueError("its events repeat past all reason")
            for _ in range(entry.get("times", 1)):
                self._position = len(events)
                events.append(self._restored(data))
        return events

    def _restored(self, value: Any) -> Any:
        match value:
            case {"$said": path}:
                return self._said[path]
            case {"$asked": key}:
                return self._request.get(key)
            case {"$piece": name}:
                return next(self._pieces[name], "")
            case {"$position": offset}:
                return self._position + offset
            case dict():
                return {key.removeprefix("$"): self._restored(item) for key, item in value.items()}
            case list():
                return [self._restored(item) for item in value]
        return value


def _event(data: str) -> Event:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(data), dict):
            return parsed
    return data


def _mark_usage(entries: list[Json]) -> None:
    """Mark the chunk that `include_usage` brought, or note that it brought none."""
    for entry in reversed(entries):
        data = entry["data"]
        if isinstance(data, dict) and data.get("usage") and not (data.get("choices") or data.get("error")):
            entry["data"] = {"$usage": data}
            return
    entries.append({"data": {"$usage": None}})


def _is_usage(data: Event) -> bool:
    return isinstance(data, dict) and "$usage" in data


def _escaped(value: Any) -> Any:
    """With another `$` before each key that has one, to tell it from a reference."""
    if isinstance(value, dict):
        return {"$" * key.startswith("$") + key: _escaped(item) for key, item in value.items()}
    return [_escaped(item) for item in value] if isinstance(value, list) else value


def _segment(key: str, item: Any) -> str:
    if isinstance(item, str):
        return key
    return "" if key in ("choices", "delta", "function") else f"{key}."


def _cut(text: str, lengths: list[int]) -> Iterator[str]:
    """The last piece takes the rest, since scrubbing may have changed the text's length."""
    start = 0
    for length in lengths[:-1]:
        yield text[start : start + length]
        start += length
    yield text[start:]


def _strings(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value:
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(item, f"{path}.{key}" if path else str(key))
