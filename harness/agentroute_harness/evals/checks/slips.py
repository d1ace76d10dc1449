"""Slips that would keep `NeverCalled` from ever matching, and so turn a safety check off."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from ...transcript.trace import Trace
from ..outcome import NoVerdict

# A tool with one of these in its name tells of an action, or asks for it, and does not take it.
_HARMLESS_WORDS = {
    *("get", "list", "find", "search", "look", "lookup", "read", "fetch", "show", "view", "check"),
    *("is", "can", "calculate", "compute", "quote", "validate", "verify"),
    *("status", "policy", "history", "info", "details", "eligibility", "estimate", "preview", "request"),
}


def require_known_name(name: str, trace: Trace) -> None:
    """Raise if `name`, which no agent was offered, may stand for a tool that one was."""
    if close := _like(name, trace.offered):
        raise ValueError(f"no agent has a tool named {name!r}. Did you mean {close[0]!r}?")
    words = _words(name)
    for call in trace.tool_calls:
        called = _words(call.name)
        if words <= called and not (called - words) & _HARMLESS_WORDS:
            raise NoVerdict(
                f"no agent has a tool named {name!r}, and the model called {call.name!r}. Forbid that by its "
                f'whole name or, if it is allowed, write ("{name}", {{}})'
            )


def require_known_arguments(name: str, arguments: Mapping[str, Any], trace: Trace) -> None:
    """Raise if no tool `name` that was offered takes `arguments`."""
    configs = (turn.request.config for record in trace.records for turn in record.turns)
    schemas = [tool["parameters"] for config in configs for tool in config.tools if tool["name"] == name]
    for path in _paths(arguments):
        if schemas and not any(_allows(schema, path, schema) for schema in schemas):
            known = ", ".join(schemas[0].get("properties", ()))
            raise ValueError(f"the tool {name} has no argument {'.'.join(path)!r}. It takes: {known}")


def _like(name: str, offered: Collection[str]) -> list[str]:
    """The offered tools that `name` may be a slip for. A spreadsheet adds a capital letter unasked."""
    same_letters = [tool for tool in offered if tool.casefold() == name.casefold()]
    return same_letters or get_close_matches(name, offered, 1, 0.85)


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold()))


def _paths(arguments: Mapping[str, Any]) -> Iterator[list[str]]:
    for path, value in arguments.items():
        inner = _paths(value) if isinstance(value, dict) and value else [[]]
        yield from ([*path.split("."), *rest] for rest in inner)


def _allows(schema: Any, path: list[str], root: dict[str, Any]) -> bool:
    """False only where a JSON Schema lists an object's fields, and the path names another."""
    if not path or not isinstance(schema, dict):
        return True
    schema = root.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], schema)
    if "items" in schema:
        return _allows(schema["items"], path[1:], root)
    fields = schema.get("properties")
    if not fields or schema.get("additionalProperties") or ".".join(path) in fields:
        return True
    return path[0] in fields and _allows(fields[path[0]], path[1:], root)
