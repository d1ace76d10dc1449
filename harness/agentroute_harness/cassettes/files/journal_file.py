"""The file under a journal: lines of JSON that survive a kill and a full disk."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentroute.json_text import load_json

from ...files import private, read_bytes, replace_file
from ...secrets import Scrubber
from ..errors import cannot_read
from .document import MAX_NESTING
from .layout import MAX_JOURNAL_BYTES
from .reserve import Reserve


class JournalFile:
    """Appends lines to one file, with no known secret in them. Its `Journal` holds the lock on it.

    Each line is written whole as it comes, so a kill can cut only the last. One that does not fit on the disk
    goes to the `reserve`, and the next recording moves it into the journal.
    """

    def __init__(self, path: Path, scrubber: Scrubber) -> None:
        self.path = path
        self.reserve = Reserve(path)
        self.has_lost_lines = False
        """Whether some lines are in neither the file nor the reserve."""
        self._scrubber = scrubber
        self._unwritten: list[Any] = []
        """The lines that are only in the reserve, if they are on disk at all."""
        self._has_read_reserve = False
        self._checked_for = 0
        """How many secrets were known when the file was last searched for them."""

    def open(self) -> None:
        """Empty the reserve into the journal, and hold back disk space again. OSError if there is none."""
        self._unwritten = parse_lines(self.reserve.read())
        self._has_read_reserve = True
        self._write()
        self.reserve.renew()

    def close(self) -> None:
        if self._has_read_reserve and not self._unwritten:
            self.reserve.delete()

    def delete(self) -> None:
        self._unwritten = []
        self.path.unlink(missing_ok=True)

    def read(self) -> list[Any]:
        return parse_lines(self._content())

    def append(self, lines: list[Any]) -> None:
        """Write `lines`, after any that could not be written before.

        Raises OSError when a write fails, even if the reserve then takes the lines: paying must stop.
        """
        self._unwritten += lines
        try:
            self._write()
        except OSError:
            self.has_lost_lines = not self.reserve.keep(self._scrubbed_text(self._unwritten).encode("ascii"))
            raise
        self._remove_late_secrets()

    def _content(self) -> bytes:
        try:
            return read_bytes(self.path, MAX_JOURNAL_BYTES)
        except FileNotFoundError:
            return b""
        except ValueError as error:
            raise cannot_read(self.path, error, "Delete it.") from None

    def _write(self) -> None:
        if not self._unwritten:
            return
        size = self.path.stat().st_size if self.path.exists() else 0
        if not size:  # There is no earlier line, and these are searched as they are written.
            self._checked_for = self._scrubber.count
        try:
            with open(self.path, "ab", opener=private) as file:
                file.write(self._scrubbed_text(self._unwritten).encode("ascii"))
        except OSError:
            with suppress(OSError):  # The part that did fit would only take up the last of the room.
                os.truncate(self.path, size)
            raise
        self._unwritten, self.has_lost_lines = [], False

    def _remove_late_secrets(self) -> None:
        """A secret that is recognised only now may stand in an earlier line, unlabelled."""
        count = self._scrubber.count
        if self._checked_for == count:
            return
        content = self._content()
        if self._scrubber.may_hold_new_secret(content.decode("latin-1"), since=self._checked_for):
            lines = parse_lines(content)
            if (text := self._scrubbed_text(lines)) != _text(lines):
                replace_file(self.path, text, is_private=True)
        self._checked_for = count

    def _scrubbed_text(self, lines: list[Any]) -> str:
        text = _text(lines)
        if self._scrubber.without_known(text) == text:
            return text
        return _text(self._scrubber.data(lines, from_model=True))


def parse_lines(content: bytes) -> list[Any]:
    """The lines that are whole."""
    lines = []
    for line in content.split(b"\n"):
        with suppress(ValueError):
            lines.append(load_json(line, limit=MAX_NESTING))
    return lines


def _text(lines: list[Any]) -> str:
    # The newline comes first, to close any line that a kill left open.
    return "".join(f"\n{json.dumps(line)}" for line in lines)
