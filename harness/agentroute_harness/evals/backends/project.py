"""Which of the project's files may go to a cluster. Its code goes first, and data as the suite uses it."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import all_suffixes
from pathlib import Path

from ...files import shown
from ...text import visible
from ..errors import ErrorSuite
from .messages import Extent, Files, Shipment, Source

MAX_BYTES = 256 * 2**20

_WITHHELD = re.compile(
    r"\..*|.*\.(?:env|pem|key|p12|pfx)|id_(?:rsa|dsa|ecdsa|ed25519)|__pycache__|node_modules|site-packages",
    re.IGNORECASE | re.DOTALL,
)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Project:
    def __init__(self, root: Path) -> None:
        self._root, self._real_root = root, root.resolve()
        self._mentioned: set[Path] = set()

    def shipment(self, source: Source, extras: Iterable[Path]) -> Shipment:
        """What the suites have imported, and `extras`. Call it once they are loaded."""
        extras = [Path(os.path.abspath(path)) for path in extras]
        for path in (*source.paths, *extras):
            if not self._may_send(path):
                raise ErrorSuite(
                    f"{shown(path)} cannot go to the workers: it is outside the project ({self._root}), "
                    "hidden, a key or a virtual environment."
                )
        imported = {name: _file_of(module) for name, module in sys.modules.copy().items()}
        own = {name: file for name, file in imported.items() if file and self._may_send(file)}
        files = [*source.paths, *own.values(), *(file for path in extras for file in self._below(path))]
        return Shipment(self._read(files), dict(self._modules(own)))

    def files(self, path: Path, extent: Extent) -> Files:
        """What a worker needs for `path` to look there as it does here."""
        if not self._may_send(path):
            if os.path.isfile(path) and path not in self._mentioned:
                self._mentioned.add(path)
                print(visible(f"{shown(path)} may hold secrets, so the workers do without."), file=sys.stderr)
            return {}
        wanted = [path.parent, path]
        if extent == "code":
            wanted += (file for file in self._below(path) if file.name.endswith(tuple(all_suffixes())))
        elif extent == "listing" and os.path.isdir(path):
            wanted += filter(self._may_send, path.iterdir())
        return self._read(wanted)

    def _modules(self, imported: Iterable[str]) -> Iterator[tuple[str, list[Path]]]:
        """Each top-level name that Python finds in the project here, imported yet or not."""
        names = {name.partition(".")[0] for name in imported}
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

    def _below(self, path: Path) -> Iterator[Path]:
        yield path
        for parent, folders, names in os.walk(path):
            folders[:] = [name for name in folders if self._may_send(Path(parent, name))]
            yield from filter(self._may_send, (Path(parent, name) for name in names))

    def _may_send(self, path: Path) -> bool:
        # A link must not lead out of the project, or to a file that is itself withheld.
        return _is_open(path, self._root) and _is_open(Path(os.path.realpath(path)), self._real_root)

    def _read(self, paths: Iterable[Path]) -> Files:
        files: Files = {}
        size = 0
        for path in dict.fromkeys(paths):
            if os.path.isdir(path):
                files[path] = None
            elif os.path.isfile(path):
                size += path.stat().st_size
                if size > MAX_BYTES:
                    raise ErrorSuite(
                        f"{shown(path)} takes what is sent to a worker at once past {MAX_BYTES >> 20} MiB. "
                        "Keep large data outside the project, where the workers can reach it."
                    )
                files[path] = path.read_bytes()
        return files


def _file_of(module: object) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(os.path.abspath(file)) if isinstance(file, str) else None


def _is_open(path: Path, root: Path) -> bool:
    if not path.is_relative_to(root):
        return False
    for name in path.relative_to(root).parts:
        root /= name
        if _WITHHELD.fullmatch(name) or any(os.path.exists(root / mark) for mark in _ENVIRONMENT_MARKS):
            return False
    return True
