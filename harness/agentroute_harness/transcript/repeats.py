"""Recognising the messages that a chat sends again with each of its runs.

Only new messages are looked at one by one. A history is compared as one slice, which is many times quicker.
"""

from __future__ import annotations

import itertools
import threading
from bisect import bisect_left
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from agentroute.models.base import Message

from .model import RequestConfig, RequestDelta

_SAMPLE_CHARS = 64


class Excerpt(NamedTuple):
    """Two or more messages in a row, as they stand in an earlier conversation."""

    conversation: int
    start: int
    stop: int


class KnownMessages:
    """Conversations by number, and a way to find the stretches of them that other messages repeat.

    Each change is one dict operation and each find is checked, so threads need no lock.
    """

    def __init__(self) -> None:
        self.by_number: dict[int, Callable[[], list[Message]]] = {}
        """What gives each conversation. To keep a list for each run of a long chat takes much memory."""
        self._pairs: dict[Hashable, tuple[int, int]] = {}
        """By the sketch of two messages in a row: a conversation that has them, and where they end."""

    def add(self, number: int, conversation: Callable[[], list[Message]]) -> None:
        """Keep a conversation, which must not change afterwards, in place of any under `number`."""
        messages, new_stops, stop = conversation(), [], 0
        for part in self.split(messages):
            if isinstance(part, Excerpt):
                new_stops.append(stop + 1)  # What comes before it is new at this place.
                stop += part.stop - part.start
            else:
                stop += 1
                new_stops.append(stop)
        self.by_number[number] = conversation
        for stop in new_stops:
            if stop > 1:
                self._pairs[_pair_before(messages, stop)] = number, stop

    def split(self, messages: list[Message]) -> list[Message | Excerpt]:
        """`messages`, with an excerpt in place of each stretch that a known conversation has."""
        parts: list[Message | Excerpt] = []
        stop = len(messages)
        while stop:
            excerpt = self._excerpt_before(messages, stop) if stop > 1 else None
            parts.append(excerpt or messages[stop - 1])
            stop -= excerpt.stop - excerpt.start if excerpt else 1
        return parts[::-1]

    def _excerpt_before(self, messages: list[Message], stop: int) -> Excerpt | None:
        """The longest excerpt that ends as `messages[:stop]` does."""
        if (found := self._pairs.get(_pair_before(messages, stop))) is None:
            return None
        number, end = found
        earlier = self.by_number[number]()

        def differs(length: int) -> bool:
            return messages[stop - length : stop] != earlier[end - length : end]

        length = min(stop, end)
        if differs(length):
            length = bisect_left(range(length), True, key=differs) - 1
        return Excerpt(number, end - length, end) if length > 1 else None


class ChatLists:
    """One growing list for each chat, of which each run's first request is a beginning.

    With a list for each run, memory would grow with the square of a chat's length. A chat is known by its
    first message, which is one object in all of its runs. The lock guards the lists while one is extended.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_first_message: dict[int, list[Message]] = {}

    def request(self, config: RequestConfig, added: list[Message], keep: int | None) -> RequestDelta:
        """A request that shares its messages' list where it can. The caller must not change `added`."""
        if len(added) <= 2:  # It holds no history.
            return RequestDelta(config, added, keep)
        with self._lock:
            chat = self._by_first_message.get(id(added[0]))
            if chat is not None and chat[: len(added)] == added[: len(chat)]:
                chat += added[len(chat) :]
            else:
                chat = self._by_first_message[id(added[0])] = added.copy()
        return RequestDelta(config, chat, keep, count=len(added))


class MessagePool:
    """One copy of each message of the histories that the runs under a cassette send."""

    def __init__(self) -> None:
        self._sent = KnownMessages()
        self._lists = ChatLists()
        self._numbers = itertools.count()

    def request(self, config: RequestConfig, messages: list[Message], keep: int | None) -> RequestDelta:
        """A request that adds shallow copies of `messages`. Other runs may hold them, so change none."""
        copies: list[Message] = []
        parts = self._sent.split(messages)
        for part in parts:
            if isinstance(part, Excerpt):
                copies += self._sent.by_number[part.conversation]()[part.start : part.stop]
            else:
                copies.append(part.copy())
        request = self._lists.request(config, copies, keep)
        if len(parts) > 1:  # Or else it is one excerpt, and known already.
            self._sent.add(next(self._numbers), lambda: request.added)
        return request


def _pair_before(messages: list[Message], stop: int) -> Hashable:
    return _sketch(messages[stop - 2]), _sketch(messages[stop - 1])


def _sketch(message: Message) -> Hashable:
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
