"""The copy of the project in which a worker on a cluster runs."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from .project import Snapshot

_EVENTS_THAT_USE_FILES = {
    "open",
    "import",
    "os.rename",
    "sqlite3.connect",
    "ctypes.dlopen",
    "subprocess.Popen",
}


class ProjectCopy:
    """The project's files, on a machine that is not the command's.

    Each lies at its own full path below `folder`, so relative paths mean what they do in the original.

    A file that the snapshot left for later is a blank of the right size, which can be listed and tested for.
    When Python is about to open one, an audit hook calls `fetch` for its content. The hook is never removed,
    since the process serves one run.
    """

    def __init__(self, folder: Path, snapshot: Snapshot, fetch: Callable[[Path], bytes | None]) -> None:
        self.folder, self._modules, self._fetch = folder.resolve(), snapshot.modules, fetch
        self._anchor = snapshot.root.anchor
        for each in snapshot.folders:
            self.local_path(each).mkdir(parents=True, exist_ok=True)
        self.write(snapshot.files)
        for path, size in snapshot.later.items():
            with open(self.local_path(path), "wb") as blank:
                blank.truncate(size)
            self.local_path(path).chmod(0)  # So that code outside Python gets an error rather than zeros.
        if not (marker := self.local_path(snapshot.root / "pyproject.toml")).exists():
            marker.touch()  # In the original, it may be .git that marks the root.
        self._absent = {str(self.local_path(path)) for path in (*snapshot.later, *snapshot.withheld)}
        """The files whose content has to be asked for."""
        self._asked_for: set[str] = set()
        self._lock = threading.RLock()
        self._pid = os.getpid()

    def local_path(self, original: Path) -> Path:
        return self.folder / original.relative_to(original.anchor)

    def original_path(self, path: Path) -> Path | None:
        """Where a path of the copy is on the command's machine. None for any other path."""
        path = Path(os.path.abspath(path))
        return self._anchor / path.relative_to(self.folder) if path.is_relative_to(self.folder) else None

    def write(self, files: Mapping[Path, bytes | None]) -> None:
        for original, content in files.items():
            path = self.local_path(original)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o700)  # It may be a script.

    def enter(self, cwd: Path) -> None:
        """Move this process into the copy."""
        self.local_path(cwd).mkdir(parents=True, exist_ok=True)
        os.chdir(self.local_path(cwd))
        sys.dont_write_bytecode = True
        # First, so that a copy of the project which is installed on this machine is never used.
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._on_event)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        return PathFinder.find_spec(
            name, [str(self.local_path(place).parent) for place in self._modules[name]]
        )

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS_THAT_USE_FILES or os.getpid() != self._pid:  # A forked child cannot ask.
            return
        if event == "subprocess.Popen" and isinstance(arguments[1], list):
            named = [os.path.join(arguments[2] or "", word) for word in map(os.fsdecode, arguments[1])]
        else:
            named = list(arguments[:2])
        for name in named:
            if isinstance(name, str | bytes | os.PathLike):
                self._fill(os.path.abspath(os.fsdecode(name)))

    def _fill(self, path: str) -> None:
        if path not in self._absent:
            return
        with self._lock:
            if path in self._asked_for:
                return
            self._asked_for.add(path)
            original = self._anchor / Path(path).relative_to(self.folder)
            content = self._fetch(original)
            if os.path.exists(path):
                os.chmod(path, 0o700)
                self.write({original: content})
