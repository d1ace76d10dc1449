"""Recognising the messages that a chat sends again with each of its runs."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from agentroute.models.base import Message

_SAMPLE_CHARS = 64


def sketch(message: Message) -> Hashable:
    """A key that equal messages share and others seldom do. It costs the same for a huge image."""
    calls = message.get("tool_calls")
    call_id = calls[0]["id"] if calls else message.get("tool_call_id")
    return message["role"], _sample(message.get("content")), call_id


def _sample(value: Any) -> Hashable:
    if isinstance(value, str):
        middle = len(value) // 2
        return len(value), value[middle : middle + _SAMPLE_CHARS], value[-_SAMPLE_CHARS:]
    if isinstance(value, dict):
        return tuple(map(_sample, value.values()))
    return tuple(map(_sample, value)) if isinstance(value, list) else None


class MessagePool:
    """One copy of each message that the runs under a cassette have sent.

    Without it, each run of a chat would keep its own copy of the history, and memory would grow with the
    square of the chat's length. Each use is one dict operation, so threads need no lock.
    """

    def __init__(self) -> None:
        self._copies: dict[Hashable, Message] = {}

    def copy_of(self, message: Message) -> Message:
        """A shallow copy that other runs may hold too, so it must not be changed."""
        key = sketch(message)
        copy = self._copies.get(key)
        if copy is None or copy != message:
            copy = self._copies[key] = message.copy()
        return copy
