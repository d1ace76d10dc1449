"""What the dialects share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol, cast

from agentroute.models.base import Message, Reply, RequestedCall, ToolSchema, assistant_message
from agentroute.models.failures import as_dict

from ..transcript.model import RequestConfig

Json = dict[str, Any]
Event = Json | str
"""The data of a server-sent event: a JSON object, or text such as `[DONE]`."""

# How the answer travels, and who is asking, have no bearing on what it is.
_UNMATCHED = (
    *("stream", "stream_options", "usage", "user", "session_id", "metadata", "trace"),
    *("safety_identifier", "prompt_cache_key"),
)


class Dialect(Protocol):
    """One wire API. What is not of its shape raises a TypeError, LookupError or AttributeError."""

    AGENT: str
    """The name of its runs."""
    NAMES_EVENTS: bool

    def read_request(self, body: Json) -> tuple[RequestConfig, list[Message]]: ...

    def read_reply(self, body: Json) -> Reply:
        """Raises ErrorModel for a failure inside an HTTP 200."""

    def is_complete(self, events: list[Event]) -> bool: ...

    def assemble(self, events: list[Event]) -> Json:
        """The body that the same request would have had without streaming."""

    def events_of(self, body: Json, request: Json) -> list[Event]:
        """A stream that assembles to `body`."""


def objects(events: Iterable[Event]) -> list[Json]:
    return [event for event in events if isinstance(event, dict)]


def asks_for_usage(request: Json) -> bool:
    return bool(request.get("stream") and as_dict(request.get("stream_options")).get("include_usage"))


def rest(fields: Json, *names: str) -> Json:
    """The other fields, less the empty ones, which SDKs send or leave out at will."""
    return {
        name: value for name, value in fields.items() if name not in names and value not in (None, [], {})
    }


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{type(value).__name__} stands where text belongs")
    return value


def content_of(content: Any, *text_types: str) -> str | list[Json]:
    """A message's content, as a string when it is one plain part of text."""
    if content is None or isinstance(content, str):
        return content or ""
    parts = [rest(part) for part in content]
    if len(parts) == 1 and parts[0].keys() == {"type", "text"} and parts[0]["type"] in ("text", *text_types):
        return text(parts[0]["text"])
    return parts


def message(role: str, content: Any, **extras: Any) -> Message:
    return cast(Message, {"role": text(role), "content": content, **extras})


def assistant(said: str, calls: list[RequestedCall], extras: Json) -> Message:
    return cast(Message, {**assistant_message(said, calls), **rest(extras)})


def make_setup(api: str, body: Json, *taken: str) -> RequestConfig:
    """A setup with the model, and as settings each field that the dialect has not `taken` for itself."""
    settings = {"api": api, **rest(body, "model", "tools", *taken, *_UNMATCHED)}
    return RequestConfig([text(body.get("model") or "")], settings=settings)


def add_tool(setup: RequestConfig, tool: Json, schema_field: str) -> None:
    """What a tool has beyond a name, a description and a schema is matched as a setting."""
    if "name" not in tool:
        setup.settings.setdefault("server_tools", []).append(tool)
        return
    name, parameters = text(tool["name"]), dict(tool.get(schema_field) or {})
    setup.tools.append(
        ToolSchema(name=name, description=text(tool.get("description") or ""), parameters=parameters)
    )
    options = rest(tool, "name", "description", schema_field)
    if options.get("type") == "function":
        del options["type"]
    if options:
        setup.settings.setdefault("tool_options", {})[name] = options


def take_instructions(setup: RequestConfig, messages: list[Message]) -> None:
    """Move a leading system message into the setup."""
    first = messages[0] if len(messages) > 1 and not setup.instructions else None
    if first and first["role"] in ("system", "developer") and first.keys() == {"role", "content"}:
        content = first["content"]
        if content and isinstance(content, str):
            setup.instructions = content
            if messages.pop(0)["role"] == "developer":
                setup.settings["instructions_role"] = "developer"
