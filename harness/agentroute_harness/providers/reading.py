"""Small helpers with which providers read their JSON into a transcript's terms."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, cast

from agentroute.json_text import load_json
from agentroute.models.base import Message, RequestedCall, ToolSchema, assistant_message, requested_call

from ..transcript.model import RequestConfig

Json = dict[str, Any]
Event = Json | str
"""One event of a stream: a JSON object, or text such as `[DONE]`."""

WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, OverflowError)
"""What reading raises when the JSON is not of the API's shape."""

UNMATCHED = (
    *("stream", "stream_options", "usage", "user", "session_id", "metadata", "trace"),
    *("safety_identifier", "prompt_cache_key"),
)
"""Fields that say how the answer travels or who is asking, and have no bearing on what it is."""

_EMPTY: tuple[object, ...] = (None, [], {})
_SWITCH: tuple[str, Json] = ("web_search_options", {})
"""An empty field that turns something on."""


def objects(events: Iterable[Event]) -> list[Json]:
    return [event for event in events if isinstance(event, dict)]


def other_fields(fields: Json, *names: str) -> Json:
    """The fields other than `names`, less the empty ones, which SDKs send or leave out at will."""
    return {
        name: value
        for name, value in fields.items()
        if name not in names and (value not in _EMPTY or (name, value) == _SWITCH)
    }


def text(value: Any) -> str:
    """`value`, which must be a string."""
    if not isinstance(value, str):
        raise TypeError(f"{type(value).__name__} stands where text belongs")
    return value


def text_or_none(value: Any) -> str | None:
    """`value`, which must be a string unless it is empty or null."""
    return text(value) if value else None


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def content_of(content: Any, *text_types: str) -> str | list[Json]:
    """A message's content, as a string when it is one plain part of text."""
    if content is None or isinstance(content, str):
        return content or ""
    parts = [other_fields(part) for part in content]
    if len(parts) == 1 and parts[0].keys() == {"type", "text"} and parts[0]["type"] in ("text", *text_types):
        return text(parts[0]["text"])
    return parts


def keyed_content(parts: Iterable[Json]) -> str | list[Json]:
    """`content_of` for APIs whose parts have no `type`, but a key that names it, as in `{"image": ...}`."""
    typed = [{"type": "text" if "text" in part else min(part, default=""), **part} for part in parts]
    return content_of(typed or None)


def message(role: str, content: Any, /, **extras: Any) -> Message:
    return cast(Message, {"role": text(role), "content": content, **extras})


def assistant(said: str, calls: list[RequestedCall], extras: Json) -> Message:
    """The model's message. `extras` is whatever else it holds that must match when it is sent back."""
    return cast(Message, {**assistant_message(said, calls), **other_fields(extras)})


def numbered_call(position: int, name: str, arguments: Any) -> RequestedCall:
    """A tool call on an API that needs no ids. Its id is the same in a reply and when it is sent back."""
    return requested_call(f"{text(name)}_{position}", name, json_text(arguments or {}))


def arguments_object(call: RequestedCall) -> Json:
    """A call's arguments, for an API that can only send an object. Anything else becomes an empty one."""
    with suppress(ValueError):
        if isinstance(arguments := load_json(call["function"]["arguments"]), dict):
            return arguments
    return {}


def made_up_id(prefix: str) -> str:
    """An id for a response that no server gave. Some frameworks drop a message whose id they have seen."""
    return prefix + uuid.uuid4().hex


def new_config(api: str, model: Any, settings: Json) -> RequestConfig:
    """A request's config. `api` is a setting, so that one API's recording never answers another."""
    return RequestConfig([text(model or "")], settings={"api": api, **settings})


def add_tool(config: RequestConfig, tool: Json, schema_field: str) -> None:
    """Add a tool to `config`. What it has beyond a name, a description and a schema is a setting."""
    if "name" not in tool:
        config.settings.setdefault("server_tools", []).append(tool)
        return
    name, parameters = text(tool["name"]), dict(tool.get(schema_field) or {})
    config.tools.append(
        ToolSchema(name=name, description=text(tool.get("description") or ""), parameters=parameters)
    )
    options = other_fields(tool, "name", "description", schema_field)
    if options.get("type") == "function":
        del options["type"]
    if options:
        config.settings.setdefault("tool_options", {})[name] = options


def set_instructions(config: RequestConfig, system: str | list[Json]) -> None:
    """Set the instructions from a system prompt. What its parts have beyond text is a setting."""
    if isinstance(system, list):
        config.settings["system"] = [other_fields(part, "text") for part in system]
        system = "\n\n".join(part.get("text", "") for part in system)
    config.instructions = system


def take_instructions(config: RequestConfig, messages: list[Message]) -> None:
    """Move a leading system message into the config."""
    first = messages[0] if len(messages) > 1 and not config.instructions else None
    if first and first["role"] in ("system", "developer") and first.keys() == {"role", "content"}:
        content = first["content"]
        if content and isinstance(content, str):
            config.instructions = content
            if messages.pop(0)["role"] == "developer":
                config.settings["instructions_role"] = "developer"
