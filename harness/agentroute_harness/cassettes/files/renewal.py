"""Carrying on with a --rerecord that was cut short."""

from __future__ import annotations

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from ...files import delete_file, digest, ignored_folder, read_bytes
from .layout import WORK_FOLDER

_RESUME_SECONDS = 24 * 3600


class Renewal:
    """Marks when a command first began. Until it finishes, no cassette is renewed a second time."""

    def __init__(self, cassettes: Path, command: str) -> None:
        self._mark = ignored_folder(cassettes / WORK_FOLDER) / f"renewing-{digest(command)}"
        if not self._mark.exists() or time.time() - self._mark.stat().st_mtime > _RESUME_SECONDS:
            self._mark.touch()
        self.began = self._mark.stat().st_mtime

    def finish(self) -> None:
        self._mark.unlink(missing_ok=True)
        folder = self._mark.parent
        if [path.name for path in folder.glob("*")] == [".gitignore"]:  # Leave no empty folders behind.
            delete_file(folder / ".gitignore", up_to=folder.parents[1])


def note_renewed(cassette: Path) -> None:
    """Stamp a cassette that was just recorded anew. Its time alone would not do: git changes that too."""
    with suppress(OSError):  # Without the stamp, the cassette itself is still saved.
        content = _content(cassette)
        (ignored_folder(cassette.parent / WORK_FOLDER) / f"{cassette.name}.renewed").write_bytes(content)


def is_renewed(cassette: Path, since: float | None) -> bool:
    stamp = cassette.parent / WORK_FOLDER / f"{cassette.name}.renewed"
    with suppress(FileNotFoundError, ValueError):
        return since is not None and stamp.stat().st_mtime > since and read_bytes(stamp) == _content(cassette)
    return False


def _content(cassette: Path) -> bytes:
    return hashlib.sha256(read_bytes(cassette)).digest()
