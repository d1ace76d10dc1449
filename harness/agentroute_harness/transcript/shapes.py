"""Checking a message that comes from another SDK or a file, so that no later step has to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def check_message(message: Mapping[str, Any]) -> None:
    """Raise ValueError unless the fields that the harness reads have their types. Others may be anything."""
    content, calls = message.get("content"), message.get("tool_calls", [])
    if not isinstance(message.get("role"), str):
        raise ValueError("a message has no role")
    if not (content is None or isinstance(content, str) or _is_list_of_parts(content)):
        raise ValueError("a message's content is neither text nor a list of parts")
    if not (isinstance(calls, list) and all(map(_is_call, calls))):
        raise ValueError("a message's tool calls do not each have an id, a name and arguments")
    if not isinstance(message.get("tool_call_id", ""), str):
        raise ValueError("the id in a tool's result is not text")


def _is_list_of_parts(content: Any) -> bool:
    return isinstance(content, list) and all(isinstance(part, dict) for part in content)


def _is_call(call: Any) -> bool:
    match call:
        case {"id": str(), "function": {"name": str(), "arguments": str()}}:
            return True
    return False
