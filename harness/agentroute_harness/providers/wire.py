"""A turn's `wire`: the response as the SDK needs it back, repeating nothing that the turn already has.

A whole response is stored as `body`. A stream is stored as `events`, with its pieces of text joined under
`texts` and their lengths under `pieces`, so that they read well and no secret hides across two of them.
A response that is no reply of a model's is stored as `text` or `binary`, with its content `type`.
Inside a `body` or `events`, these objects stand for other values:

    {"$said": PATH}                the string at that path in the turn's reply
    {"$asked": FIELD}              that field of the request, with the server's changes from "$plus"
    {"$piece": NAME}               the next piece of that text
    {"$position": N}               the event's position in the stream, plus N
    {"$usage": EVENT}              an event that is given only to a request that asks for token counts
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agentroute.models.base import Message

from .base import ChatProvider, Provider
from .reading import Event, Json

_WORTH_A_REFERENCE = 40
_MOST_REPEATS = 100_000
# Leaving these out of a text's name keeps it short: `0.content`, and not `choices.0.delta.content`.
_PLAIN_WRAPPERS = ("choices", "candidates", "delta", "function")


class Packer:
    """Makes the `wire` of one response. `reply` is the message that was read from it."""

    def __init__(self, provider: ChatProvider, reply: Message, *, keeps_logprobs: bool = True) -> None:
        self._provider = provider
        self._layout = provider.layout
        self._keeps_logprobs = keeps_logprobs
        self._said = {
            text: path
            for path, text in _strings(reply)
            if path == "content" or path.endswith(".arguments") or len(text) >= _WORTH_A_REFERENCE
        }
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)

    def body(self, body: Any) -> Json:
        return {"body": self._packed(escaped(body))}

    def stream(self, events: list[Event]) -> Json:
        entries: list[Json] = []
        for position, event in enumerate(escaped(events)):
            data = self._packed(self._skeleton(event, position)) if isinstance(event, dict) else event
            if entries and entries[-1]["data"] == data:
                entries[-1]["times"] = entries[-1].get("times", 1) + 1
            else:
                entries.append({"data": data})
        self._mark_usage(entries)
        texts = {name: self._packed("".join(pieces)) for name, pieces in self._pieces.items()}
        lengths = {name: list(map(len, pieces)) for name, pieces in self._pieces.items()}
        return {"texts": texts, "pieces": lengths, "events": entries}

    def _mark_usage(self, entries: list[Json]) -> None:
        """Mark the event of token counts, or note that the client asked for one in vain."""
        for entry in reversed(entries):
            if self._provider.is_usage_event(entry["data"]):
                entry["data"] = {"$usage": entry["data"]}
                return
        if self._provider.asks_for_usage:
            entries.append({"data": {"$usage": None}})

    def _packed(self, value: Any) -> Any:
        """`value`, with a reference in place of each part that the reply or the request has."""
        if isinstance(value, str):
            return {"$said": self._said[value]} if value in self._said else value
        if isinstance(value, list):
            return [self._packed(item) for item in value]
        if not isinstance(value, dict) or "$piece" in value:
            return value
        echoed, request = self._provider.echoed_fields(value), self._provider.body
        packed: Json = {}
        for key, item in value.items():
            if key in echoed and key in request:
                packed[key] = {"$asked": key}
                if echoed[key] and item != (asked := escaped(request[key])):
                    packed[key]["$plus"] = _changes(asked, item)
            elif "logprobs" in key.lower() and item and not self._keeps_logprobs:
                packed[key] = None
            else:
                packed[key] = self._packed(item)
        return packed

    def _skeleton(self, event: Json, position: int) -> Json:
        """An event without what sets it apart from its neighbours."""
        skeleton: Json = self._without_pieces(event, "", is_piece=False)
        if self._layout.padding:
            skeleton.pop(self._layout.padding, None)
        if self._layout.counter and isinstance(number := event.get(self._layout.counter), int):
            skeleton[self._layout.counter] = {"$position": number - position}
        return skeleton

    def _without_pieces(self, value: Any, name: str, *, is_piece: bool) -> Any:
        if isinstance(value, str) and value and is_piece:
            self._pieces[name].append(value)
            return {"$piece": name}
        if isinstance(value, list):
            return [self._without_pieces(item, name, is_piece=is_piece) for item in value]
        if not isinstance(value, dict):
            return value
        layout = self._layout
        name += "".join(f"{value[key]}." for key in layout.positions if isinstance(value.get(key), int))
        skeleton = dict(value)
        for key, item in value.items():
            if key not in layout.labels:
                holds_pieces = is_piece or key in layout.pieces
                skeleton[key] = self._without_pieces(
                    item, name + _name_part(key, item), is_piece=holds_pieces
                )
        return skeleton


class Unpacker:
    """Gives back the response that one `wire` stands for. It raises `WRONG_SHAPE` if that is damaged."""

    def __init__(self, provider: Provider, wire: Json, reply: Message) -> None:
        self._provider, self._wire = provider, wire
        self._said = dict(_strings(reply))
        self._position = 0
        self._pieces: dict[str, Iterator[str]] = {}

    def body(self) -> Any:
        return self._restored(self._wire["body"])

    def events(self, *, wants_usage: bool) -> list[Event]:
        texts, lengths = self._wire.get("texts", {}), self._wire.get("pieces", {})
        self._pieces = {name: _cut(self._restored(text), lengths[name]) for name, text in texts.items()}
        events: list[Event] = []
        most = len(self._wire["events"]) + sum(map(len, lengths.values())) + _MOST_REPEATS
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
            case {"$asked": key, "$plus": changes}:
                return _changed(self._provider.body.get(key), self._restored(changes))
            case {"$asked": key}:
                return self._provider.body.get(key)
            case {"$piece": name}:
                return next(self._pieces[name], "")
            case {"$position": offset}:
                return self._position + offset
            case dict():
                return {key.removeprefix("$"): self._restored(item) for key, item in value.items()}
            case list():
                return [self._restored(item) for item in value]
        return value


def was_asked_for_usage(wire: Json) -> bool:
    """Whether the server was asked for token counts when this stream was recorded."""
    return any(_is_usage(entry.get("data")) for entry in wire["events"] if isinstance(entry, dict))


def _is_usage(data: Any) -> bool:
    return isinstance(data, dict) and "$usage" in data


def _changes(asked: Any, echoed: Any) -> Any:
    """What `_changed` needs to get from `asked` to `echoed`."""
    if isinstance(asked, dict) and isinstance(echoed, dict):
        differing = [key for key in echoed if key not in asked or asked[key] != echoed[key]]
        return {key: _changes(asked.get(key), echoed[key]) for key in differing}
    if isinstance(asked, list) and isinstance(echoed, list) and len(asked) == len(echoed):
        return list(map(_changes, asked, echoed))
    return echoed


def _changed(asked: Any, changes: Any) -> Any:
    if isinstance(asked, dict) and isinstance(changes, dict):
        return asked | {key: _changed(asked.get(key), item) for key, item in changes.items()}
    if isinstance(asked, list) and isinstance(changes, list) and len(asked) == len(changes):
        return list(map(_changed, asked, changes))
    return changes


def escaped(value: Any) -> Any:
    """`value` with another `$` before each key that has one, to tell it from a reference."""
    if isinstance(value, dict):
        return {f"${key}" if key.startswith("$") else key: escaped(item) for key, item in value.items()}
    return [escaped(item) for item in value] if isinstance(value, list) else value


def _name_part(key: str, item: Any) -> str:
    if isinstance(item, str):
        return key
    return "" if key in _PLAIN_WRAPPERS else f"{key}."


def _cut(text: str, lengths: list[int]) -> Iterator[str]:
    """The pieces of a text. The last takes the rest, since scrubbing may have changed the text's length."""
    start = 0
    for length in lengths[:-1]:
        yield text[start : start + length]
        start += length
    yield text[start:]


def _strings(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each string in `value` that is not empty, with its path."""
    if isinstance(value, str) and value:
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(item, f"{path}.{key}" if path else str(key))
