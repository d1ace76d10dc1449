"""Disk space that a journal holds back, for a reply that arrives just as the disk fills."""

from __future__ import annotations

import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...files import private, read_bytes
from ..errors import cannot_read
from .layout import MAX_JOURNAL_BYTES

_RESERVE_BYTES = 2**20
"""Twice the longest reply that a model writes as text."""
_SMALL_REQUEST_BYTES = 2**16
_PREFIX = "agentroute-rescued-"
_POINTER = re.compile(rb"elsewhere: ([^\n]*[/\\]%b\w+)\n" % _PREFIX.encode())


class Reserve:
    """A file of zeros beside a journal. Lines that the journal has no room for are written over them.

    What is too large even for that goes to a temporary file on another disk, and this file then names that
    one. A `JournalFile` has one from when it opens. The lock guards the file, which any thread may enlarge.
    """

    def __init__(self, journal: Path) -> None:
        self._path = journal.with_suffix(".reserve")
        self._size = self._wanted = _RESERVE_BYTES
        self._lock = threading.Lock()

    def renew(self) -> None:
        """Drop what it holds, and hold back as much space as fits. Raises OSError if none does."""
        self.delete()
        with open(self._path, "wb", buffering=0, opener=private) as file:
            file.write(bytes(_RESERVE_BYTES))

    @contextmanager
    def enlarged(self, request_bytes: int) -> Iterator[None]:
        """Have room for a request too, while its call is in flight. Raises OSError if there is none."""
        extra = request_bytes if request_bytes > _SMALL_REQUEST_BYTES else 0
        with self._lock:
            if (lacking := self._wanted + extra - self._size) > 0:
                with open(self._path, "ab", opener=private) as file:
                    file.write(bytes(lacking))
                self._size += lacking
            self._wanted += extra
        try:
            yield
        finally:
            with self._lock:
                self._wanted -= extra

    def keep(self, lines: bytes) -> bool:
        """Hold `lines` in place of what it held, and tell whether there was room for them anywhere."""
        with self._lock:
            earlier = self._elsewhere()
            if not (_write_over(self._path, lines) or self._keep_elsewhere(lines, earlier)):
                return False
            if earlier:
                earlier.unlink(missing_ok=True)
            return True

    def read(self) -> bytes:
        path = self._elsewhere() or self._path
        try:
            return read_bytes(path, MAX_JOURNAL_BYTES).partition(b"\0")[0]
        except FileNotFoundError:
            return b""
        except ValueError as error:
            raise cannot_read(path, error, "Delete it.") from None

    def delete(self) -> None:
        if elsewhere := self._elsewhere():
            elsewhere.unlink(missing_ok=True)
        self._path.unlink(missing_ok=True)

    def _keep_elsewhere(self, lines: bytes, earlier: Path | None) -> bool:
        # The second is RAM, on Linux. It outlasts this process, though not a restart of the machine.
        for folder in (None, "/dev/shm"):
            with suppress(OSError):
                descriptor, name = tempfile.mkstemp(prefix=_PREFIX, dir=folder)
                os.close(descriptor)
                if _write_over(Path(name), lines) and self._point_at(name):
                    return True
                os.unlink(name)
        if earlier:
            self._point_at(earlier)
        return False

    def _point_at(self, file: str | Path) -> bool:
        return _write_over(self._path, b"elsewhere: %b\n" % os.fsencode(file))

    def _elsewhere(self) -> Path | None:
        """The temporary file that holds the lines, if one does."""
        try:
            with open(self._path, "rb") as file:
                found = _POINTER.match(file.readline(4096))
        except FileNotFoundError:
            return None
        return Path(os.fsdecode(found[1])) if found else None


def _write_over(path: Path, content: bytes) -> bool:
    """Write at the start of a file, and end with a zero. Emptying it first would give its space away."""
    try:
        with open(path, "r+b") as file:
            file.write(content + b"\0")
    except OSError:
        return False
    return True
