"""Lending cassettes to a worker on another disk, and taking back what it records."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ....cassettes.errors import ErrorCassette, cannot_read
from ....cassettes.files.bundles import files_of
from ....cassettes.files.journal import Journal
from ....cassettes.files.journal_file import parse_lines
from ....cassettes.files.layout import MAX_JOURNAL_BYTES, WORK_FOLDER, cassette_of, journal_of
from ....cassettes.files.renewal import note_renewed
from ....cassettes.files.reserve import Reserve
from ....cassettes.files.shared import PART_NAME
from ....config import Config
from ....files import MAX_FILE_BYTES, ignored_folder, read_bytes, replace_file
from ....secrets import Scrubber
from ..messages import Borrow, Files, Returned, Wrote
from ..process import Channel
from .project_copy import ProjectCopy


class Lender:
    """The command's side, for one worker. It holds the lock of each cassette that the worker is recording."""

    def __init__(self, config: Config) -> None:
        self._folders = (config.root, config.cassettes)
        self._is_renewing = config.record == "all"
        self._locks: dict[Path, Journal] = {}
        self._parts_sent: set[Path] = set()
        self._parts_owed: Files = {}
        """Shared parts that are not on this disk yet. A worker sends each once, however many need it."""

    def files(self, cassette: Path) -> Files:
        """The cassette, after those of its shared parts that the worker does not have yet."""
        parts = [path for path in files_of(cassette)[:-1] if path not in self._parts_sent]
        files = {path: _read(path) for path in (*parts, cassette)}
        self._parts_sent.update(parts)
        return files

    def lend(self, cassette: Path) -> Files | ErrorCassette:
        """Lock a cassette, and return its files and journal, or else the error for the worker to raise."""
        if not any(map(cassette.is_relative_to, self._folders)):
            return ErrorCassette(f"{cassette} is outside the project, so a cluster cannot record it.")
        try:
            lock = Journal(cassette, Scrubber(), wait=0, renewing=False)
        except ErrorCassette as error:
            return error
        self._locks[cassette] = lock
        try:
            return self.files(cassette) | {journal_of(cassette): _read(journal_of(cassette))}
        except ErrorCassette as error:
            self.release(cassette)
            return error

    def keep(self, wrote: Wrote) -> None:
        """Write what the worker has recorded. Raises OSError even if the space in reserve then saves it."""
        journals = {lock.file.path: lock.file for lock in self._locks.values()}
        for path, content in wrote.appended.items():
            journals[path].append(parse_lines(content))
        parts = {path: whole for path, whole in wrote.files.items() if PART_NAME.fullmatch(path.name)}
        self._parts_owed |= parts
        if wrote.files.keys() - journals.keys():  # No cassette may be written before its parts.
            self._write_parts()
        for path, whole in wrote.files.items():
            if path in parts:
                continue
            try:
                _replace(path, whole)
            except OSError:
                if whole and path in journals:  # It was rewritten to hide a secret, and may hold a new reply.
                    journals[path].append(parse_lines(whole))
                raise
            if self._is_renewing and path in self._locks:
                note_renewed(path)

    def add_to_journals(self, journals: dict[Path, bytes]) -> bool:
        """Append lines to journals that are not lent. False if one cannot be opened, as when it is locked."""
        is_done = True
        for path, lines in journals.items():
            try:
                journal = Journal(cassette_of(path), Scrubber(), wait=0, renewing=False)
            except ErrorCassette:
                is_done = False
                continue
            try:
                journal.file.append(parse_lines(lines))
            finally:
                journal.close(saved=False, finished=False)
        return is_done

    def _write_parts(self) -> None:
        for path, whole in list(self._parts_owed.items()):
            _replace(path, whole)
            del self._parts_owed[path]

    def release(self, cassette: Path) -> None:
        self._locks.pop(cassette).close(saved=False, finished=False)

    def release_all(self) -> None:
        for cassette in list(self._locks):
            self.release(cassette)


class Borrower:
    """The worker's side. It remembers what the command has of each borrowed file, and sends the changes."""

    def __init__(self, channel: Channel, copy: ProjectCopy) -> None:
        self._channel, self._copy = channel, copy
        self._sent: dict[Path, bytes | None] = {}
        """What the command has of each borrowed file, by its original path. The lock guards it."""
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, cassette: Path) -> Iterator[None]:
        """Hold a cassette of the copy for recording, and send it back at the end."""
        original = self._copy.original_path(cassette)
        if original is None:
            raise ErrorCassette(f"{cassette} is outside the project, so a cluster cannot record it.")
        files = self._channel.ask(Borrow(original))
        self._copy.write(files)
        self._sent.update(files)
        try:
            yield
        finally:
            # The journal comes last, since it may go only once the cassette that replaces it is there.
            self._send(*files_of(cassette), cassette, journal_of(cassette))
            if rescued := Reserve(journal_of(cassette)).read():  # This worker's own disk is full.
                self._channel.send(Wrote(files={}, appended={journal_of(original): rescued}))
            for path in (original, journal_of(original)):
                self._sent.pop(path, None)
            self._channel.send(Returned(original))

    def report(self, cassette: Path) -> None:
        """Send back what a borrowed cassette's journal has gained."""
        self._send(journal_of(cassette))

    def _send(self, *paths: Path) -> None:
        wrote = Wrote({}, {})
        with self._lock:
            for path in paths:
                original = self._copy.original_path(path)
                if original is None:
                    continue
                before, now = self._sent.get(original), _read(path)
                if now == before:
                    continue
                if path.suffix == ".jsonl" and now and now.startswith(before or b""):
                    wrote.appended[original] = now[len(before or b"") :]
                else:
                    wrote.files[original] = now
                self._sent[original] = now
            self._channel.send(wrote)


def _read(path: Path) -> bytes | None:
    try:
        return read_bytes(path, MAX_JOURNAL_BYTES if path.suffix == ".jsonl" else MAX_FILE_BYTES)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise cannot_read(path, error, "") from None


def _replace(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    elif path.parent.name == WORK_FOLDER:
        replace_file(path, content.decode(), is_private=True)
    else:
        replace_file(path, content.decode(), scratch=ignored_folder(path.parent / WORK_FOLDER))
