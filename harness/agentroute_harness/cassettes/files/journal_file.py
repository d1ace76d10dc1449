"""The file under a journal: lines of JSON that survive a kill and a full disk."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...files import MAX_FILE_BYTES, private, read_bytes, replace_file
from ...secrets import Scrubber

MAX_JOURNAL_BYTES = 4 * MAX_FILE_BYTES
_RESERVE_BYTES = 128 * 2**10


class JournalFile:
    """Appends lines to one file, with no known secret in them. Its `Journal` holds the lock on it.

    Each line is written whole as it comes, so a kill can cut only the last. A second file, the reserve, holds
    back some disk space. A reply that arrives as the disk fills is written there, and the next recording
    moves it into the journal.
    """

    def __init__(self, path: Path, scrubber: Scrubber) -> None:
        self.path = path
        self._scrubber = scrubber
        self._reserve = path.with_suffix(".reserve")
        self._unwritten: list[Any] = []
        """The lines that are only in the reserve, if they are on disk at all."""
        self._checked_for = 0
        """How many secrets were known when the file was last searched for them."""

    def reserve_space(self) -> None:
        """Empty the reserve into the journal, and hold back as much space as fits. OSError if none does."""
        self._unwritten = _lines_in(self._reserve)
        self._write()
        with open(self._reserve, "wb", buffering=0, opener=private) as file:
            file.write(bytes(_RESERVE_BYTES))

    def release_space(self) -> None:
        if not self._unwritten:
            self._reserve.unlink(missing_ok=True)

    def read(self) -> list[Any]:
        return _lines_in(self.path)

    def append(self, lines: list[Any]) -> None:
        """Write `lines`, after any that could not be written before.

        Raises OSError when a write fails, even if the reserve then takes the lines: paying must stop.
        """
        self._unwritten += lines
        try:
            self._write()
        except OSError:
            with suppress(OSError), open(self._reserve, "wb", opener=private) as file:
                file.write(self._scrubbed_text(self._unwritten).encode("ascii"))
            raise
        self._remove_late_secrets()

    def _write(self) -> None:
        if self._unwritten:
            with open(self.path, "ab", opener=private) as file:
                if not file.tell():  # There is no earlier line, and these are searched as they are written.
                    self._checked_for = self._scrubber.count
                file.write(self._scrubbed_text(self._unwritten).encode("ascii"))
            self._unwritten = []

    def _remove_late_secrets(self) -> None:
        """A secret that is recognised only now may stand in an earlier line, unlabelled."""
        if self._checked_for != self._scrubber.count:
            count, lines = self._scrubber.count, self.read()
            if (text := self._scrubbed_text(lines)) != _text(lines):
                replace_file(self.path, text, is_private=True)
            self._checked_for = count

    def _scrubbed_text(self, lines: list[Any]) -> str:
        text = _text(lines)
        if self._scrubber.without_known(text) == text:
            return text
        return _text(self._scrubber.data(lines, from_model=True))


def _lines_in(path: Path) -> list[Any]:
    """The lines that are whole."""
    lines = []
    with suppress(FileNotFoundError):
        for line in read_bytes(path, MAX_JOURNAL_BYTES).split(b"\n"):
            with suppress(ValueError, RecursionError):
                lines.append(json.loads(line))
    return lines


def _text(lines: list[Any]) -> str:
    # The newline comes first, to close any line that a kill left open.
    return "".join(f"\n{json.dumps(line)}" for line in lines)
