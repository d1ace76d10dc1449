"""Facts and conversations in SQLite: in RAM or in a file, with the same code for both."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from ..models.base import Message
from ..workers import in_thread

T = TypeVar("T")

SCHEMA_VERSION = 1
_SCHEMA = (
    "CREATE TABLE agentroute_schema (version INTEGER NOT NULL)",
    f"INSERT INTO agentroute_schema VALUES ({SCHEMA_VERSION})",
    "CREATE TABLE facts (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value TEXT NOT NULL)",
    "CREATE VIRTUAL TABLE fact_index USING fts5(key, value, content=facts, content_rowid=id,"
    " tokenize='porter unicode61 remove_diacritics 2')",
    "CREATE TRIGGER fact_added AFTER INSERT ON facts BEGIN"
    " INSERT INTO fact_index (rowid, key, value) VALUES (new.id, new.key, new.value); END",
    "CREATE TRIGGER fact_removed AFTER DELETE ON facts BEGIN INSERT INTO fact_index"
    " (fact_index, rowid, key, value) VALUES ('delete', old.id, old.key, old.value); END",
    "CREATE TABLE messages (id INTEGER PRIMARY KEY, session TEXT NOT NULL, message TEXT NOT NULL)",
    "CREATE INDEX messages_by_session ON messages (session, id)",
    "CREATE TABLE summaries (session TEXT PRIMARY KEY, covers INTEGER NOT NULL, summary TEXT NOT NULL)",
)
_BUSY_SECONDS = 30


class Memory:
    """Keeps facts and conversations for the life of this object.

    Conversations are kept apart by `session_id`. Facts are shared by every session.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    async def remember(self, key: str, value: str) -> None:
        """Store a fact, replacing any other under `key`."""

        def replace(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM facts WHERE key = ?", (key,))
            db.execute("INSERT INTO facts (key, value) VALUES (?, ?)", (key, value))

        await self._transact(replace, write=True)

    async def recall(self, query: str, limit: int = 5) -> list[str]:
        """The values of the facts that share a word with `query`, best first. No words: the newest."""
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"[^\W_]+", query)))
        search = "SELECT value FROM fact_index WHERE fact_index MATCH :words ORDER BY rank LIMIT :limit"
        sql = search if words else "SELECT value FROM facts ORDER BY id DESC LIMIT :limit"
        values = {"words": words, "limit": max(limit, 0)}
        return await self._transact(lambda db: [value for (value,) in db.execute(sql, values)])

    async def forget(self, key: str) -> None:
        await self._transact(
            lambda db: db.execute("DELETE FROM facts WHERE key = ?", (key,)).close(), write=True
        )

    async def get_messages(self, session_id: str | None = None) -> list[Message]:
        sql = "SELECT message FROM messages WHERE session = ? ORDER BY id"
        rows = await self._transact(lambda db: db.execute(sql, (_session(session_id),)).fetchall())
        return list(json.loads(f"[{','.join(row[0] for row in rows)}]"))

    async def add_messages(self, messages: Iterable[Message], session_id: str | None = None) -> None:
        """Append to a conversation: all of the messages, or none."""
        rows = [(_session(session_id), _encode(message)) for message in messages]
        sql = "INSERT INTO messages (session, message) VALUES (?, ?)"
        await self._transact(lambda db: db.executemany(sql, rows).close(), write=True)

    async def clear_messages(self, session_id: str | None = None) -> None:
        def clear(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM messages WHERE session = ?", (_session(session_id),))
            db.execute("DELETE FROM summaries WHERE session = ?", (_session(session_id),))

        await self._transact(clear, write=True)

    async def get_summary(self, session_id: str | None) -> tuple[int, str]:
        """How many of a conversation's first messages have been summarized, and the summary."""
        sql = "SELECT covers, summary FROM summaries WHERE session = ?"
        row = await self._transact(lambda db: db.execute(sql, (_session(session_id),)).fetchone())
        return (row[0], json.loads(row[1])) if row else (0, "")

    async def set_summary(self, session_id: str | None, covers: int, summary: str) -> None:
        row = (_session(session_id), covers, json.dumps(summary))
        sql = "REPLACE INTO summaries VALUES (?, ?, ?)"
        await self._transact(lambda db: db.execute(sql, row).close(), write=True)

    def copy(self) -> Memory:
        """An independent memory in RAM that starts with everything this one holds."""
        twin = Memory()
        with self._lock:
            self._database().backup(twin._database())
        return twin

    def __deepcopy__(self, memo: object) -> Memory:
        return self.copy()

    async def _transact(self, work: Callable[[sqlite3.Connection], T], *, write: bool = False) -> T:
        return self._transact_now(work, write)

    def _transact_now(self, work: Callable[[sqlite3.Connection], T], write: bool) -> T:
        with self._lock, self._database() as db:
            if write:
                db.execute("BEGIN IMMEDIATE")
            return work(db)

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            db = self._connect()
            weakref.finalize(self, db.close)
            self._prepare(db)
            self._connection = db
        return self._connection

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)

    def _prepare(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'agentroute_schema'").fetchone():
                for statement in _SCHEMA:
                    db.execute(statement)
            (version,) = db.execute("SELECT version FROM agentroute_schema").fetchone()
        if version > SCHEMA_VERSION:
            raise sqlite3.DatabaseError(
                f"it has schema version {version}, and this agentroute reads {SCHEMA_VERSION}. "
                "Upgrade agentroute"
            )


class MemorySQLite(Memory):
    """A `Memory` in a file, which threads, event loops and processes may share."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self.path = Path(path) if path == ":memory:" else Path(path).expanduser().absolute()
        self._pid = os.getpid()

    def __reduce__(self) -> tuple[type[MemorySQLite], tuple[Path]]:
        return type(self), (self.path,)

    async def _transact(self, work: Callable[[sqlite3.Connection], T], *, write: bool = False) -> T:
        if self._pid != os.getpid():  # A connection must not be used across a fork.
            self._pid, self._lock, self._connection = os.getpid(), threading.Lock(), None
        return await in_thread(lambda: self._transact_now(work, write))

    def _database(self) -> sqlite3.Connection:
        try:
            return super()._database()
        except sqlite3.DatabaseError as error:
            raise type(error)(f"{self.path} cannot be used as a memory: {error}.") from None

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _prepare(self, db: sqlite3.Connection) -> None:
        super()._prepare(db)
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                return
            except sqlite3.OperationalError as error:
                # Changing the journal mode does not wait for other connections as other statements do.
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _session(session_id: str | None) -> str:
    # As JSON, no session's id can be mistaken for the default session.
    return json.dumps(None if session_id is None else str(session_id))


def _encode(message: Message) -> str:
    if not isinstance(message, dict) or "role" not in message:
        raise TypeError(f"A message is a dict with 'role' and 'content'. Got {message!r:.80}.")
    return json.dumps(message)
