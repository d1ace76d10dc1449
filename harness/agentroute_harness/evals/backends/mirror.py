"""A worker's copy of the project, which fills as the suite imports, opens, tests and lists its files.

No one can tell beforehand which files a tool will read, and sending them all would hand a cluster data
that has nothing to do with the suite. The hooks are never removed: the process serves one run.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from ...config import Config
from ..plan import CASSETTE_FOLDER
from .messages import AskFiles, Extent, Files, Shipment, Source

_GO_BETWEENS = ("os", "pathlib", "glob", "shutil")
_SEEKERS_OF_CODE = ("importlib", "importlib_metadata", "_frozen_importlib_external", "agentroute_harness")


class Mirror:
    """Each file is at its own full path below `folder`, so relative paths mean what they do at home."""

    def __init__(self, folder: Path, config: Config, shipment: Shipment, ask: Callable[[AskFiles], Files]):
        self._folder = folder.resolve()
        self._modules, self._ask = shipment.modules, ask
        self._root = os.path.join(self.place(config.root), "")
        # Each job brings its own cassette.
        self._cassettes = os.path.join(self.place(config.cassettes), CASSETTE_FOLDER, "")
        self._asked: set[tuple[str, Extent]] = set()
        self._written: set[Path] = set()
        self._lock = threading.RLock()
        self._is_writing = False
        self._pid = os.getpid()
        self._write(shipment.files)

    def place(self, path: Path) -> Path:
        return self._folder / path.relative_to(path.anchor)

    def as_at_home(self, text: str) -> str:
        return text.replace(str(self._folder), "")

    def enter(self, source: Source) -> Source:
        """Move this process into the copy, and return `source` as seen from there."""
        cwd = self.place(source.cwd)
        cwd.mkdir(parents=True, exist_ok=True)
        os.chdir(cwd)
        sys.dont_write_bytecode = True
        # First, so that a copy of the project which is installed on this machine is never used.
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._on_event)
        # Looking at a file, as exists() does, raises no audit event.
        os.stat, os.lstat = self._fetching(os.stat), self._fetching(os.lstat)
        return replace(source, paths=[self.place(path) for path in source.paths], cwd=cwd)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        places = [self.place(place) for place in self._modules[name]]
        for place in places:
            self._fetch(place, "code")
        for folder in sys.path_importer_cache.copy():
            if folder.startswith(str(self._folder)):
                del sys.path_importer_cache[folder]  # It remembers the folder as it was, or as absent.
        return PathFinder.find_spec(name, [str(place.parent) for place in places])

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & os.O_TRUNC and not isinstance(arguments[0], int):
            self._fetch(os.path.dirname(arguments[0]), "itself")
        elif event in ("open", "sqlite3.connect", "os.chdir"):
            self._fetch(arguments[0], "itself")
        elif event in ("os.listdir", "os.scandir") and not _seeks_code(sys._getframe(1)):
            self._fetch(arguments[0] or ".", "listing")
        elif event == "subprocess.Popen" and isinstance(arguments[1], list):
            for word in arguments[1]:
                self._fetch(word, "itself")

    def _fetching(self, look: Any) -> Any:
        @wraps(look)
        def fetch_and_look(path: Any, **options: Any) -> Any:
            if options.get("dir_fd") is None:
                self._fetch(path, "itself")
            return look(path, **options)

        for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if look in abilities:
                abilities.add(fetch_and_look)
        return fetch_and_look

    def _fetch(self, given: object, extent: Extent) -> None:
        # A forked child has no line to the coordinator.
        if not isinstance(given, str | bytes | os.PathLike) or os.getpid() != self._pid:
            return
        path = os.path.join(os.path.abspath(os.fsdecode(given)), "")
        if not path.startswith(self._root) or path.startswith(self._cassettes) or "__pycache__" in path:
            return
        with self._lock:
            if not self._is_writing and (path, extent) not in self._asked:
                self._asked.add((path, extent))
                self._write(self._ask(AskFiles(Path(self.as_at_home(path)), extent)))

    def _write(self, files: Files) -> None:
        self._is_writing = True
        try:
            # Once only, since a case may have made, changed or removed the file.
            for home in files.keys() - self._written:
                path, data = self.place(home), files[home]
                (path if data is None else path.parent).mkdir(parents=True, exist_ok=True)
                if data is not None and not path.exists():
                    path.write_bytes(data)
                    path.chmod(0o700)  # It may be a script.
            self._written.update(files)
        finally:
            self._is_writing = False


def _seeks_code(frame: FrameType | None) -> bool:
    """Whether a folder is being listed for its modules or suites, which are here already."""
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _GO_BETWEENS:
            return package in _SEEKERS_OF_CODE
        frame = frame.f_back
    return False
