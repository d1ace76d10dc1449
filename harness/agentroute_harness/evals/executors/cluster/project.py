"""Which of the project's files a cluster may have, and the snapshot from which a worker copies them."""

from __future__ import annotations

import importlib.util
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ....config import Config
from ....files import check_size, shown
from ....text import visible
from ...errors import ErrorSuite
from ...job import CASSETTE_FOLDER
from ..interface import Workers

_UPLOAD_BYTES = 32 * 2**20
_WITHHELD = re.compile(
    r"\..*|.*\.(?:env|pem|key|p12|pfx)|id_(?:rsa|dsa|ecdsa|ed25519)|__pycache__|node_modules|site-packages",
    re.IGNORECASE | re.DOTALL,
)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What a worker is sent at the start, to make its copy of the project from."""

    root: Path
    folders: list[Path]
    files: dict[Path, bytes]
    later: dict[Path, int]
    """The files that a worker asks for when it opens them, with their sizes."""
    withheld: list[Path]
    """The files that it may not have."""
    modules: dict[str, list[Path]]
    """Where each of the project's top-level modules is."""


class Project:
    """The command's side of the project's files. Make it once the suites are imported."""

    def __init__(self, config: Config, workers: Workers) -> None:
        self._root, self._cassettes = config.root, config.cassettes
        self._real_root = config.root.resolve()
        self._extras = list(map(workers.absolute, workers.send))
        self._mentioned: set[Path] = set()
        for path in (*map(workers.absolute, workers.paths), *self._extras):
            if not self._may_send(path):
                raise ErrorSuite(
                    f"{shown(path)} cannot go to the workers: it is outside the project ({self._root}), "
                    "hidden, a key or a virtual environment."
                )

    def snapshot(self) -> Snapshot:
        """The imported modules, what `--send` names, and the smaller of the files that git tracks."""
        folders, sizes, withheld = self._walk()
        imported = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
        now = {path for path in sizes if str(path) in imported or any(map(path.is_relative_to, self._extras))}
        room = _UPLOAD_BYTES
        for path in sorted(self._tracked() & sizes.keys(), key=sizes.__getitem__):
            if sizes[path] <= room and not path.is_relative_to(self._cassettes):
                now.add(path)
                room -= sizes[path]
        files = {path: content for path in now if (content := self.read(path)) is not None}
        later = {path: size for path, size in sizes.items() if path not in files}
        return Snapshot(self._root, folders, files, later, withheld, dict(self._modules()))

    def read(self, path: Path) -> bytes | None:
        """A file's content, or None if it is withheld or cannot be read."""
        if not self._may_send(path):
            if path not in self._mentioned:
                self._mentioned.add(path)
                message = f"{shown(path)} may hold secrets, so the workers do without."
                print(visible(message), file=sys.stderr, flush=True)
            return None
        try:
            check_size(path.stat().st_size)
            return path.read_bytes()
        except OSError:
            return None
        except ValueError as error:
            raise ErrorSuite(
                f"{shown(path)} cannot go to the workers: {error}. "
                "Keep large data outside the project, where they can reach it."
            ) from None

    def _walk(self) -> tuple[list[Path], dict[Path, int], list[Path]]:
        """The folders that may be sent, the size of each file that may, and the files that may not."""
        folders, sizes, withheld = [self._root], {}, []
        cases = self._cassettes / CASSETTE_FOLDER
        for folder in folders:
            with suppress(OSError):  # What cannot be listed here cannot be used by the suite either.
                for path in folder.iterdir():
                    if _is_withheld(path) or (path.is_symlink() and not self._may_send(path)):
                        withheld.append(path)
                    elif path.is_file():
                        sizes[path] = path.stat().st_size
                    # Each job brings its own cassette. A link to a folder above would have no end.
                    elif (
                        path.is_dir()
                        and path != cases
                        and not folder.resolve().is_relative_to(path.resolve())
                    ):
                        folders.append(path)
        return folders, sizes, list(filter(os.path.isfile, withheld))

    def _tracked(self) -> set[Path]:
        try:
            listed = subprocess.run(["git", "ls-files", "-z"], cwd=self._root, capture_output=True).stdout
        except OSError:
            return set()
        return {self._root / os.fsdecode(name) for name in listed.split(b"\0")}

    def _modules(self) -> Iterator[tuple[str, list[Path]]]:
        """Each top-level name that Python finds in the project here, imported yet or not."""
        names = {name.partition(".")[0] for name in list(sys.modules)}
        for folder in map(Path, map(os.path.abspath, sys.path)):
            if self._may_send(folder) and folder.is_dir():
                names.update(child.name.partition(".")[0] for child in folder.iterdir())
        for name in filter(str.isidentifier, names):
            with suppress(ImportError, ValueError):
                if spec := importlib.util.find_spec(name):
                    found = spec.submodule_search_locations or (
                        [str(spec.origin)] if spec.has_location else []
                    )
                    places = [Path(os.path.abspath(place)) for place in found]
                    if places and all(map(self._may_send, places)):
                        yield name, places

    def _may_send(self, path: Path) -> bool:
        # A link must not lead out of the project, or to a file that is itself withheld.
        return _is_open(path, self._root) and _is_open(Path(os.path.realpath(path)), self._real_root)


def _is_open(path: Path, root: Path) -> bool:
    steps = (step for step in (path, *path.parents) if root in step.parents)
    return path.is_relative_to(root) and not any(map(_is_withheld, steps))


def _is_withheld(path: Path) -> bool:
    return bool(_WITHHELD.fullmatch(path.name)) or any(
        os.path.exists(path / mark) for mark in _ENVIRONMENT_MARKS
    )
