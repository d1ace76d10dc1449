"""Carrying on with a --rerecord that was cut short."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from ..files import delete_file, digest, ignored_folder
from .storage import WORK_FOLDER

_RESUME_SECONDS = 24 * 3600


class Renewal:
    """Marks when a command first began. Until it finishes, any cassette written since counts as renewed."""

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


def is_renewed(cassette: Path, since: float | None) -> bool:
    with suppress(FileNotFoundError):
        return since is not None and cassette.stat().st_mtime > since
    return False
