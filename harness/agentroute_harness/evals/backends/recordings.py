"""Lending a job's cassette and journal to a worker on another disk, and taking back what it records."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ...cassettes.files.layout import WORK_FOLDER, journal_of
from ...files import ignored_folder, private, replace_file
from ...secrets import Scrubber


@dataclass(frozen=True, slots=True)
class Change:
    is_journal: bool
    data: bytes | None
    """None when the file is gone."""
    appends: bool = False


class Original:
    """The coordinator's side. While recording it holds the cassette's lock, as a case run here would."""

    def __init__(self, cassette: Path, *, is_recording: bool) -> None:
        self._cassette = cassette
        self._lock = None
        if is_recording:
            from ...cassettes.files.journal import Journal

            self._lock = Journal(cassette, Scrubber(), wait=0, renewing=False)

    def contents(self) -> list[Change]:
        journal = _read(journal_of(self._cassette)) if self._lock else None
        return [Change(False, _read(self._cassette)), Change(True, journal)]

    def update(self, changes: list[Change]) -> None:
        for change in changes:
            path = journal_of(self._cassette) if change.is_journal else self._cassette
            if change.data is None:
                path.unlink(missing_ok=True)
            elif change.is_journal:
                with open(path, "ab" if change.appends else "wb", opener=private) as file:
                    file.write(change.data)
            else:
                replace_file(path, change.data.decode(), scratch=ignored_folder(path.parent / WORK_FOLDER))

    def release(self) -> None:
        if self._lock:
            self._lock.close(saved=False, finished=False)


class Copy:
    """The worker's side."""

    def __init__(self, cassette: Path, contents: list[Change]) -> None:
        self._paths = {False: cassette, True: journal_of(cassette)}
        self._known = {change.is_journal: change.data for change in contents}
        for is_journal, data in self._known.items():
            if data is not None:
                self._paths[is_journal].parent.mkdir(parents=True, exist_ok=True)
                self._paths[is_journal].write_bytes(data)

    def changes(self) -> list[Change]:
        """Since the last call. A journal is never reported gone ahead of the cassette that replaced it."""
        changes: list[Change] = []
        for is_journal in (True, False):
            known, data = self._known[is_journal], _read(self._paths[is_journal])
            if is_journal and known and data and len(data) > len(known) and data.startswith(known):
                changes.insert(0, Change(True, data[len(known) :], appends=True))
            elif data != known:
                changes.insert(0, Change(is_journal, data))
            self._known[is_journal] = data
        return changes

    def remove(self) -> None:
        for path in self._paths.values():
            path.unlink(missing_ok=True)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
