"""Checking a conversation that the application passes in as `messages=`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, cast

from .models.base import Message, RequestedCall, requested_call
from .prompt import PDF, Image

__tracebackhide__ = True

_ROLES = ("system", "developer", "user", "assistant", "tool")
# Any other key, such as a row's id or timestamp, is the application's own and is not sent.
_SENT_KEYS = frozenset({*Message.__annotations__, "name"})


def read_messages(given: object, *, is_paused: bool = False) -> list[Message]:
    """A checked copy of `given`. Raises `TypeError` or `ValueError` that names the message at fault.

    Args:
        is_paused: Whether it comes from a paused state, whose last message holds calls with no results.
    """
    if isinstance(given, str | bytes) or not isinstance(given, Sequence):
        raise TypeError(f"messages is a list of dicts with 'role' and 'content'. Got {given!r:.80}.")
    messages = [_read_message(message, f"messages[{index}]") for index, message in enumerate(given)]
    _require_paired_calls(messages[:-1] if is_paused else messages)
    return messages


def last_user_index(messages: Sequence[Message]) -> int | None:
    """Where the user last spoke, or None if they never did."""
    for index in reversed(range(len(messages))):
        if messages[index]["role"] == "user":
            return index
    return None


def _read_message(given: object, where: str) -> Message:
    if not isinstance(given, Mapping):
        raise TypeError(f"{where} must be a dict with 'role' and 'content'. Got {given!r:.80}.")
    role = given.get("role")
    if role not in _ROLES:
        raise ValueError(f"{where} has the role {role!r:.40}. The roles are: {', '.join(_ROLES)}.")
    message: dict[str, Any] = {"role": role, "content": None}
    message |= {key: value for key, value in given.items() if key in _SENT_KEYS and value is not None}
    if calls := message.pop("tool_calls", None):
        if role != "assistant" or not isinstance(calls, list | tuple):
            raise ValueError(f"{where} has tool_calls, which must be a list in an assistant message.")
        message["tool_calls"] = [_read_call(call, where) for call in calls]
    if message["content"] is not None:
        message["content"] = _read_content(message["content"], where)
    elif not calls:
        raise ValueError(f"{where} has no content.")
    if role == "tool" and not isinstance(message.get("tool_call_id"), str):
        raise ValueError(f"{where} is a tool result with no call: it has no tool_call_id.")
    return cast(Message, {key: _copy_json(value, where) for key, value in message.items()})


def _read_content(content: object, where: str) -> str | list[dict[str, Any]]:
    if isinstance(content, str):
        return content
    if not isinstance(content, list | tuple):
        raise TypeError(f"The content of {where} must be text or a list of parts. Got {content!r:.80}.")
    return [_read_part(part, where) for part in content]


def _read_part(part: object, where: str) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, Image | PDF):
        return part.part
    if not isinstance(part, Mapping) or not isinstance(part.get("type"), str):
        raise TypeError(f"A part of {where} is not text, Image, PDF or a dict with 'type': {part!r:.80}.")
    if part["type"] in ("tool_use", "tool_result"):
        raise ValueError(
            f"{where} has a {part['type']} block, which is Anthropic's own format. "
            "Give calls as tool_calls, and results as messages with the role 'tool'."
        )
    return dict(part)


def _read_call(call: Any, where: str) -> RequestedCall:
    match call:
        case {"id": str(call_id), "function": {"name": str(name), "arguments": str() | dict() as arguments}}:
            if isinstance(arguments, dict):
                arguments = json.dumps(_copy_json(arguments, where))
            checked = requested_call(call_id, name, arguments)
            if extra_content := call.get("extra_content"):
                checked["extra_content"] = extra_content
            return checked
    raise ValueError(
        f"A tool call of {where} must be {{'id': ..., 'function': {{'name': ..., 'arguments': ...}}}}. "
        f"Got {call!r:.80}."
    )


def _copy_json(value: Any, where: str) -> Any:
    """A copy that shares only its strings with `value`, so that an image in it is not held twice."""
    if isinstance(value, Mapping):
        return {str(key): _copy_json(item, where) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_copy_json(item, where) for item in value]
    if isinstance(value, str):
        return str.__str__(value)  # A plain str, also for a member of a str enum.
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError(f"{where} holds {value!r:.80}, which is not a JSON value.")


def _require_paired_calls(messages: list[Message]) -> None:
    """Providers refuse a conversation unless each call is followed at once by its one result."""
    unanswered: list[str] = []
    asked_at = 0
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            call_id = message["tool_call_id"]
            if call_id not in unanswered:
                raise ValueError(
                    f"messages[{index}] is a tool result with no call: the assistant message before it has "
                    f"no unanswered tool call with the id {call_id!r}. Keep a call and its result together."
                )
            unanswered.remove(call_id)
        elif unanswered:
            break
        else:
            unanswered = [call["id"] for call in message.get("tool_calls", [])]
            asked_at = index
    if unanswered:
        raise ValueError(
            f"messages[{asked_at}] has a tool call with no result: {unanswered[0]!r}. Add a message with "
            "the role 'tool' and that tool_call_id right after it, or leave the call out."
        )
