"""A conversation as a server will accept it, whichever models wrote its turns."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NoReturn

from ...json_text import load_json
from ..base import LONGEST_TOOL_NAME, Message, as_tool_name
from ..endpoints import Endpoint

# The tool call ids that a vendor takes. The others take any, and Gemini's signatures refer to them.
_CALL_ID = {
    "anthropic": re.compile(r"[A-Za-z0-9_-]{1,64}"),
    "mistralai": re.compile(r"[A-Za-z0-9]{9}"),
    "openai": re.compile(r".{1,40}"),
}


def sent_messages(endpoint: Endpoint, messages: list[Message]) -> list[dict[str, Any]]:
    """Copies of `messages` that keep to the rules of the endpoint's model.

    A message is adapted only by what comes before it, so each turn begins as the last one did. Prompt
    caches and signed reasoning both depend on that.
    """
    vendor = endpoint.vendor
    ids = _CallIds(_CALL_ID.get(vendor or ""))
    sent: list[dict[str, Any]] = []
    for original in messages:
        message: dict[str, Any] = dict(original)
        if calls := message.pop("tool_calls", None):
            message["tool_calls"] = [_sent_call(call, ids.for_call(call["id"])) for call in calls]
        if "tool_call_id" in message:
            message["tool_call_id"] = ids.for_result(message["tool_call_id"])
        if not endpoint.is_openrouter:
            message.pop("annotations", None)
        if message["role"] == "developer" and vendor != "openai":
            message["role"] = "system"
        if vendor == "mistralai" and sent:
            _keep_mistral_order(sent, message)
        sent.append(message)
    return sent


class _CallIds:
    """Gives the calls of one conversation ids that fit `pattern` and never repeat. None keeps every id."""

    def __init__(self, pattern: re.Pattern[str] | None) -> None:
        self._pattern = pattern
        self._taken: set[str] = set()
        self._latest: dict[str, str] = {}

    def for_call(self, id: str) -> str:
        if self._pattern is None:
            return id
        sent = id
        while sent in self._taken or not self._pattern.fullmatch(sent):
            sent = hashlib.sha256(f"{len(self._taken)} {sent!a}".encode()).hexdigest()[:9]
        self._taken.add(sent)
        self._latest[id] = sent
        return sent

    def for_result(self, id: str) -> str:
        return self._latest.get(id, id)


def _sent_call(call: Mapping[str, Any], id: str) -> dict[str, Any]:
    """A call with a valid name and arguments. The model has been told of any mistake in the call's result."""
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    name = as_tool_name(name)[:LONGEST_TOOL_NAME] or "unnamed"
    if not _is_json_object(arguments):
        arguments = json.dumps({"INVALID_JSON": arguments})
    return {**call, "id": id, "function": {"name": name, "arguments": arguments}}


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(load_json(text, parse_constant=_refuse_constant), dict)
    except ValueError:
        return False


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is Python's, and not JSON")


def _keep_mistral_order(sent: list[dict[str, Any]], message: dict[str, Any]) -> None:
    """Mistral takes no system message after a reply, and no user message straight after a tool result."""
    previous = sent[-1]["role"]
    if message["role"] == "system" and previous in ("assistant", "tool"):
        message["role"] = "user"
    if message["role"] == "user" and previous == "tool":
        sent.append({"role": "assistant", "content": "OK."})
