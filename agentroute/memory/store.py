"""Facts and conversations in SQLite: in RAM or in a file, with the same code for both."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from ..models.base import Message
from ..workers import in_thread
from .database import Database
from .isolation import private_copies
from .terms import search_terms

T = TypeVar("T")

SCHEMA_VERSION = 1
# The file may be the application's own database, so every name has our prefix.
_SCHEMA = (
    "CREATE TABLE agentroute_schema (version INTEGER NOT NULL)",
    f"INSERT INTO agentroute_schema VALUES ({SCHEMA_VERSION})",
    "CREATE TABLE agentroute_facts (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value TEXT NOT NULL)",
    "CREATE VIRTUAL TABLE agentroute_index USING fts5(terms,"
    """ tokenize="porter unicode61 remove_diacritics 1 categories 'L* N* M*'")""",
    "CREATE TRIGGER agentroute_forget AFTER DELETE ON agentroute_facts BEGIN"
    " DELETE FROM agentroute_index WHERE rowid = old.id; END",
    "CREATE TABLE agentroute_messages (id INTEGER PRIMARY KEY, session TEXT NOT NULL, message TEXT NOT NULL)",
    "CREATE INDEX agentroute_sessions ON agentroute_messages (session, id)",
    "CREATE TABLE agentroute_summaries"
    " (session TEXT PRIMARY KEY, covers INTEGER NOT NULL, summary TEXT NOT NULL)",
)
_SEARCH = (
    "SELECT value FROM agentroute_index JOIN agentroute_facts ON id = agentroute_index.rowid"
    " WHERE agentroute_index MATCH :words ORDER BY rank, id DESC LIMIT :limit"
)
_BUSY_SECONDS = 30

_memories: weakref.WeakSet[Memory] = weakref.WeakSet()
_registry_lock = threading.Lock()
_held_over_fork: list[Memory] = []


class Memory:
    """Keeps facts and conversations for the life of this object.

    Conversations are kept apart by `session_id`. Facts are shared by every session. Any thread or event
    loop may use it: a lock guards its one SQLite connection.

    Example:
        aide = Agent("aide", model=..., memory=Memory())
        aide.run("I am going to Porto.", session_id="user-17")
        aide.run("Where am I going?", session_id="user-17")
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._connection: Database | None = None
        with _registry_lock:
            _memories.add(self)

    async def remember(self, key: str, value: str) -> None:
        """Store a fact, replacing any other under `key`."""
        if not (isinstance(key, str) and isinstance(value, str)):
            raise TypeError(f"A fact's key and value are text. Got {key!r:.40} and {value!r:.40}.")
        key, value = _storable(key), _storable(value)
        terms = " ".join(search_terms(f"{key} {value}"))

        def replace(db: Database) -> None:
            db.execute("DELETE FROM agentroute_facts WHERE key = ?", (key,))
            added = db.execute("INSERT INTO agentroute_facts (key, value) VALUES (?, ?)", (key, value))
            db.execute("INSERT INTO agentroute_index (rowid, terms) VALUES (?, ?)", (added.lastrowid, terms))

        await self._transact(replace, write=True)

    async def recall(self, query: str, limit: int = 5) -> list[str]:
        """The values of the facts that share a word with `query`, best first. No words: the newest."""
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(search_terms(query)))
        sql = _SEARCH if words else "SELECT value FROM agentroute_facts ORDER BY id DESC LIMIT :limit"
        values = {"words": words, "limit": max(limit, 0)}
        return await self._transact(lambda db: [value for (value,) in db.execute(sql, values)])

    async def forget(self, key: str) -> None:
        """Remove the fact under `key`, if there is one."""
        sql = "DELETE FROM agentroute_facts WHERE key = ?"
        await self._transact(lambda db: db.execute(sql, (_storable(str(key)),)).close(), write=True)

    async def get_messages(self, session_id: str | None = None) -> list[Message]:
        """The stored conversation of a session, oldest message first."""
        return await self._transact(lambda db: db.messages_of(_session(session_id)))

    async def add_messages(self, messages: Iterable[Message], session_id: str | None = None) -> None:
        """Append to a conversation: all of the messages, or none."""
        rows = [(_session(session_id), _encode(message)) for message in messages]
        sql = "INSERT INTO agentroute_messages (session, message) VALUES (?, ?)"
        await self._transact(lambda db: db.executemany(sql, rows).close(), write=True)

    async def clear_messages(self, session_id: str | None = None) -> None:
        """Delete a session's conversation and its summary. Facts stay."""

        def clear(db: Database) -> None:
            db.forget_read(_session(session_id))
            db.execute("DELETE FROM agentroute_messages WHERE session = ?", (_session(session_id),))
            db.execute("DELETE FROM agentroute_summaries WHERE session = ?", (_session(session_id),))

        await self._transact(clear, write=True)

    async def get_summary(self, session_id: str | None) -> tuple[int, str]:
        """How many of a conversation's first messages have been summarized, and the summary."""
        sql = "SELECT covers, summary FROM agentroute_summaries WHERE session = ?"
        row = await self._transact(lambda db: db.execute(sql, (_session(session_id),)).fetchone())
        return (row[0], json.loads(row[1])) if row else (0, "")

    async def set_summary(self, session_id: str | None, covers: int, summary: str) -> None:
        """Store `summary` as standing for the first `covers` messages of a conversation."""
        row = (_session(session_id), covers, json.dumps(summary))
        sql = "REPLACE INTO agentroute_summaries VALUES (?, ?, ?)"
        await self._transact(lambda db: db.execute(sql, row).close(), write=True)

    def copy(self) -> Memory:
        """An independent memory in RAM that starts with everything this one holds."""
        twin = Memory()
        with self._lock:
            self._database().backup(twin._database())
        return twin

    def __deepcopy__(self, memo: object) -> Memory:
        return self.copy()

    async def _transact(self, work: Callable[[Database], T], *, write: bool = False) -> T:
        """Do `work` in one transaction: on this memory, or in an eval on its private copy."""
        if (copies := private_copies()) is None:
            return await self._transact_here(work, write)
        place = self._place()
        if place not in copies:
            copies.setdefault(place, self.copy())
        twin: Memory = copies[place]
        return twin._transact_now(work, write)

    async def _transact_here(self, work: Callable[[Database], T], write: bool) -> T:
        return self._transact_now(work, write)

    def _place(self) -> object:
        """Equal for memories that share their content."""
        return self

    def _transact_now(self, work: Callable[[Database], T], write: bool) -> T:
        with self._lock, self._database() as db:
            if write:
                db.execute("BEGIN IMMEDIATE")
            return work(db)

    def _database(self) -> Database:
        if self._connection is None:
            db = self._connect()
            self._close = weakref.finalize(self, db.close)
            self._prepare(db)
            self._connection = db
        return self._connection

    def _before_fork(self) -> None:
        """A database in RAM is simply copied."""

    def _connect(self) -> Database:
        return Database(":memory:", isolation_level=None, check_same_thread=False)

    def _prepare(self, db: Database) -> None:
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
    """A `Memory` in a file, which threads, event loops and processes may share.

    Example:
        Agent("aide", model=..., memory=MemorySQLite("aide.db"))
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self.path = Path(path) if path == ":memory:" else Path(path).expanduser().absolute()

    def __reduce__(self) -> tuple[type[MemorySQLite], tuple[Path]]:
        return type(self), (self.path,)

    async def _transact_here(self, work: Callable[[Database], T], write: bool) -> T:
        return await in_thread(lambda: self._transact_now(work, write))

    def _place(self) -> object:
        return self.path if self.path.is_absolute() else self

    def _before_fork(self) -> None:
        # A child that inherits an open file believes it holds the parent's locks, and loses writes.
        if self._connection and self.path.is_absolute():
            self._close()
            self._connection = None

    def _database(self) -> Database:
        try:
            return super()._database()
        except sqlite3.DatabaseError as error:
            raise type(error)(f"{self.path} cannot be used as a memory: {error}.") from None

    def _connect(self) -> Database:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return Database(self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)

    def _prepare(self, db: Database) -> None:
        super()._prepare(db)
        if db.execute("SELECT 1 FROM sqlite_master WHERE tbl_name NOT GLOB 'agentroute_*'").fetchone():
            return  # The journal mode of an application's database is the application's choice.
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


def _pause_for_fork() -> None:
    _registry_lock.acquire()
    for memory in list(_memories):
        memory._lock.acquire()
        _held_over_fork.append(memory)
        memory._before_fork()


def _resume_after_fork() -> None:
    while _held_over_fork:
        _held_over_fork.pop()._lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_for_fork, after_in_parent=_resume_after_fork, after_in_child=_resume_after_fork
    )


def _session(session_id: str | None) -> str:
    # As JSON, no session's id can be mistaken for the default session.
    return json.dumps(None if session_id is None else str(session_id))


def _storable(text: str) -> str:
    """`text` with any half of a surrogate pair replaced, since SQLite stores UTF-8."""
    return text.encode(errors="replace").decode()


def _encode(message: Message) -> str:
    if not isinstance(message, dict) or "role" not in message:
        raise TypeError(f"A message is a dict with 'role' and 'content'. Got {message!r:.80}.")
    return json.dumps(message)
