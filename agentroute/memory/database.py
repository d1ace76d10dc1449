"""A memory's SQLite connection, which parses each stored message once however often a chat reads it."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import dataclass, field
from typing import Any, cast

from ..models.base import Message

_MOST_SESSIONS = 8
_NEW_ROWS = "SELECT id, message FROM agentroute_messages WHERE session = ? AND id > ? ORDER BY id"


@dataclass(slots=True)
class _Read:
    """One session's messages, as far as they have been read."""

    version: int
    """SQLite's `data_version` then. It changes when another connection writes."""
    last_id: int = 0
    messages: list[dict[str, Any]] = field(default_factory=list)
    nested: list[int] = field(default_factory=list)
    """The positions of the messages that hold lists or dicts."""


class Database(sqlite3.Connection):
    """A connection that remembers the few conversations that it read last. Its `Memory`'s lock guards it."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._read: dict[str, _Read] = {}

    def messages_of(self, session: str) -> list[Message]:
        """A session's messages, as copies that the caller may change."""
        (version,) = self.execute("PRAGMA data_version").fetchone()
        read = self._read.pop(session, None)
        if read is None or read.version != version:
            read = _Read(version)
        for row_id, text in self.execute(_NEW_ROWS, (session, read.last_id)):
            message = json.loads(text)
            if any(isinstance(value, dict | list) for value in message.values()):
                read.nested.append(len(read.messages))
            read.messages.append(message)
            read.last_id = row_id
        self._read[session] = read
        if len(self._read) > _MOST_SESSIONS:
            del self._read[next(iter(self._read))]
        copies = list(map(dict.copy, read.messages))
        for position in read.nested:
            copies[position] = _deep_copy(copies[position])
        return cast(list[Message], copies)

    def forget_read(self, session: str) -> None:
        self._read.pop(session, None)


def _deep_copy(value: Any) -> Any:
    """Like `copy.deepcopy` for JSON's types, and several times as quick."""
    if isinstance(value, dict):
        return {key: item if type(item) is str else _deep_copy(item) for key, item in value.items()}
    return list(map(_deep_copy, value)) if isinstance(value, list) else value
