"""Reading a provider's error, whichever family's shape it has.

OpenRouter, OpenAI   {"error": {"code", "type", "message", "metadata": {"error_type", "raw"}}}
Anthropic            {"type": "error", "error": {"type", "message"}}
Gemini               [{"error": {"code", "status", "message", "details": [{"reason"}]}}]
xAI                  {"code": "a sentence", "error": "a sentence"}
Bedrock              {"__type", "message"}, or in a stream {"throttlingException": {"message"}}
MiniMax              {"base_resp": {"status_code", "status_msg"}}
Ollama               {"error": "a sentence"}
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..json_text import load_json

_MOST_CHARS = 1500
_MOST_DEPTH = 6
_LABEL_FIELDS = ("error_type", "reason", "limit_source", "provider_code", "code", "status", "type", "__type")
_STATUS_FIELDS = ("code", "http_status", "status", "status_code", "originalStatusCode")
_MESSAGE_FIELDS = ("message", "Message", "detail", "error_description", "status_msg", "base_resp")


@dataclass
class ErrorBody:
    """What an error says, gathered from all its levels. A gateway often wraps its host's error in its own."""

    status: int | None = None
    """The HTTP status that the body itself names."""
    labels: list[str] = field(default_factory=list)
    """Its codes and types, in snake case: `ThrottlingException` is `throttling_exception`."""
    messages: list[str] = field(default_factory=list)
    parameter: str | None = None
    """The field of the request that it names as the one at fault."""
    metadata: dict[str, Any] = field(default_factory=dict)
    availability: dict[str, Any] = field(default_factory=dict)

    @property
    def words(self) -> str:
        return ": ".join(self.messages)[:_MOST_CHARS] or "no reason given"


def read_error_body(error: Any) -> ErrorBody:
    """Read a whole response body, the `error` inside it, or the text of either."""
    found = ErrorBody()
    _gather(error, found, depth=0)
    return found


def as_dict(value: Any) -> dict[str, Any]:
    """`value` if it is a dict, else an empty one. Providers send null for an object with nothing in it."""
    return value if isinstance(value, dict) else {}


def _gather(value: Any, found: ErrorBody, depth: int) -> None:
    if depth > _MOST_DEPTH:
        return
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = load_json(value)
    if isinstance(value, dict):
        _gather_object(value, found, depth)
    elif isinstance(value, list):
        for item in value[:5]:
            _gather(item, found, depth + 1)
    elif isinstance(value, str):
        message = value.strip()[:_MOST_CHARS]
        if message and message not in found.messages:
            found.messages.append(message)


def _gather_object(error: dict[str, Any], found: ErrorBody, depth: int) -> None:
    metadata = as_dict(error.get("metadata"))
    found.metadata = metadata | found.metadata
    found.availability = as_dict(error.get("availability")) | found.availability
    details = error.get("details") if isinstance(error.get("details"), list) else None
    for source in (metadata, error, *map(as_dict, details or [])):
        found.labels += [_label(source[name]) for name in _LABEL_FIELDS if _is_label(source.get(name))]
    for name in _STATUS_FIELDS:
        if found.status is None and re.fullmatch(r"[3-5][0-9][0-9]", str(error.get(name))):
            found.status = int(error[name])

    if isinstance(error.get("param"), str) and error["param"] not in ("", "None"):
        found.parameter = error["param"]

    if isinstance(error.get("msg"), str):  # One of the problems that FastAPI, and so vLLM, lists.
        _gather(f"{error['msg']} {error.get('loc', '')}", found, depth + 1)
    for name in (*_MESSAGE_FIELDS, "error"):
        _gather(error.get(name), found, depth + 1)
    for name, inner in error.items():
        if name.endswith("Exception"):
            found.labels.append(_label(name))
            _gather(inner, found, depth + 1)
    _gather(metadata.get("raw"), found, depth + 1)


def _is_label(value: Any) -> bool:
    return isinstance(value, str) and value not in ("", "error") and not value.isdecimal()


def _label(name: str) -> str:
    # AWS writes "namespace#ThrottlingException:documentation".
    name = name[:200].rpartition("#")[2].partition(":")[0]
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).lower()
