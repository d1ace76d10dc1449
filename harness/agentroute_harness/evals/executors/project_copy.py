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
    """Each file lies at its own full path below `folder`, so relative paths mean what they do at home.

    A file that the snapshot left for later is a blank of the right size, which can be listed and tested for.
    When Python is about to open one, an audit hook calls `fetch` for its content. The hook is never removed,
    since the process serves one run.
    """

    def __init__(self, folder: Path, snapshot: Snapshot, fetch: Callable[[Path], bytes | None]) -> None:
        self._folder, self._modules, self._fetch = folder.resolve(), snapshot.modules, fetch
        self._anchor = snapshot.root.anchor
        for each in snapshot.folders:
            self.here(each).mkdir(parents=True, exist_ok=True)
        self.write(snapshot.files)
        for path, size in snapshot.later.items():
            with open(self.here(path), "wb") as blank:
                blank.truncate(size)
            self.here(path).chmod(0)  # So that code outside Python gets an error rather than zeros.
        if not (marker := self.here(snapshot.root / "pyproject.toml")).exists():
            marker.touch()  # At home, it may be .git that marks the root.
        self._absent = {str(self.here(path)) for path in (*snapshot.later, *snapshot.withheld)}
        self._asked_for: set[str] = set()
        self._lock = threading.RLock()
        self._pid = os.getpid()

    def here(self, path_at_home: Path) -> Path:
        return self._folder / path_at_home.relative_to(path_at_home.anchor)

    def at_home(self, path: Path) -> Path | None:
        """Where a path of the copy is on the command's machine. None for any other path."""
        path = Path(os.path.abspath(path))
        return self._anchor / path.relative_to(self._folder) if path.is_relative_to(self._folder) else None

    def as_at_home(self, text: str) -> str:
        return text.replace(str(self._folder), "")

    def write(self, files: Mapping[Path, bytes | None]) -> None:
        for path_at_home, content in files.items():
            path = self.here(path_at_home)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o700)  # It may be a script.

    def enter(self, cwd: Path) -> None:
        """Move this process into the copy."""
        self.here(cwd).mkdir(parents=True, exist_ok=True)
        os.chdir(self.here(cwd))
        sys.dont_write_bytecode = True
        # First, so that a copy of the project which is installed on this machine is never used.
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._on_event)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        return PathFinder.find_spec(name, [str(self.here(place).parent) for place in self._modules[name]])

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
            path_at_home = self._anchor / Path(path).relative_to(self._folder)
            content = self._fetch(path_at_home)
            if os.path.exists(path):
                os.chmod(path, 0o700)
                self.write({path_at_home: content})
