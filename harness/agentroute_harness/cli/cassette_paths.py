"""The files that a `cassette` command reads and writes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from .failures import BadInput


def cassettes_in(paths: tuple[Path, ...]) -> Iterator[tuple[Path, Path]]:
    """Each cassette in `paths` or else in the project, and its path inside the folder that was named."""
    from ..cassettes.files.layout import cassette_files
    from ..config import load_config
    from ..files import shown

    for path in paths or [load_config(Path.cwd()).cassettes]:
        if not path.exists():
            hint = "" if paths else " Nothing has been recorded yet."
            raise BadInput(f"{shown(path)} does not exist.{hint}")
        if path.is_dir():
            yield from ((file, file.relative_to(path)) for file in cassette_files(path))
        else:
            yield path, Path(path.name)


class Destinations:
    """The files that one import or export has written, so that none is replaced unasked."""

    def __init__(self, *, force: bool) -> None:
        self.written: set[Path] = set()
        self._force = force

    def check(self, target: Path) -> None:
        """Raise ValueError, with the reason, unless `target` may be written."""
        from ..files import shown

        if target in self.written:
            raise ValueError(f"another file has just been written to {shown(target)}")
        if target.exists() and not self._force:
            raise ValueError(f"{shown(target)} exists. Pass --force to replace it")


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))
