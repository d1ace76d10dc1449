"""A cassette together with the shared parts that it refers to: listing, deleting and tidying them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...files import LfsPointer, delete_file, ignored_folder, read_bytes
from .layout import SHARED_FOLDER, WORK_FOLDER, project_of, walk_project
from .shared import PART_NAME, find_part

# Found in the bytes, so that a cassette which does not parse, as after a merge, still keeps its parts.
_REFERENCE = re.compile(rb"""\$shared["']?:\s*["']?(%b)""" % PART_NAME.pattern.encode())
_FORMAT_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?format: \d", re.MULTILINE)


def files_of(cassette: Path) -> list[Path]:
    """The files that make up a cassette: the shared parts that can be found, and then its own file.

    Copy them in this order, and the cassette is never there without its parts. The list is empty when there
    is no such cassette.
    """
    if not cassette.exists():
        return []
    parts = (find_part(cassette, name) for name in sorted(parts_named_in([cassette])))
    return [*(Path(part) for part in parts if part), cassette]


def delete_cassette(cassette: Path, *, up_to: Path) -> None:
    """Delete a cassette, and each folder below `up_to` that this empties. `tidy_shared` sees to its parts."""
    delete_file(cassette, up_to=up_to)


def parts_named_in(cassettes: Iterable[Path], *, if_unknown: Iterable[Path] = ()) -> set[str]:
    """The names of the shared parts that `cassettes` refer to.

    One whose content is out of reach, as behind a Git LFS pointer, may refer to any part in `if_unknown`.
    """
    names: set[str] = set()
    for cassette in cassettes:
        try:
            names.update(name.decode() for name in _REFERENCE.findall(read_bytes(cassette)))
        except (LfsPointer, PermissionError):
            names.update(part.name for part in if_unknown)
        except (OSError, ValueError):  # It is gone, or too large to be a cassette.
            continue
    return names


def tidy_shared(cassettes: Path) -> None:
    """After recording, put away the shared parts that no cassette of the project uses any more.

    Git then shows an edited prompt as one renamed file. The parts go to a folder that git ignores, where a
    cassette that comes back from a backup or a stash still finds them. `cassette prune` empties it.
    """
    with suppress(OSError):  # A part left in place does no harm, and the recording itself has succeeded.
        project = _ProjectFiles(cassettes)
        if not project.parts and not project.put_away:
            return
        used = parts_named_in(project.yaml_files, if_unknown=project.parts)
        moved = [_put_away(part) for part in project.parts if part.name not in used]
        if moved:
            # Another process may have saved a cassette meanwhile, and one may have an unusual suffix.
            used = parts_named_in(_ProjectFiles(cassettes).every_cassette(), if_unknown=moved)
        for part in {*project.put_away, *moved}:
            if part.name in used:
                part.replace(part.parent.parent / part.name)


def unused_parts(cassettes: Path, *, without: Iterable[Path] = ()) -> list[Path]:
    """The shared parts that no cassette of the project would use, once those in `without` are deleted."""
    project = _ProjectFiles(cassettes)
    if not project.parts:
        return []
    used = parts_named_in(set(project.every_cassette()).difference(without), if_unknown=project.parts)
    return sorted(part for part in project.parts if part.name not in used)


def delete_unused_parts(cassettes: Path) -> None:
    """Delete for good the shared parts that no cassette of the project uses."""
    tidy_shared(cassettes)
    for part in _ProjectFiles(cassettes).put_away:
        part.unlink(missing_ok=True)


class _ProjectFiles:
    """The files of the project whose cassette folder is `cassettes`, as one walk found them."""

    def __init__(self, cassettes: Path) -> None:
        self._folders = dict(walk_project(project_of(cassettes) or cassettes))
        if cassettes not in self._folders:  # It may be a link, which a walk does not follow.
            self._folders.update(walk_project(cassettes))
        shared = [folder for folder in self._folders if folder.name == SHARED_FOLDER]
        self.parts = [part for folder in shared for part in _parts_in(folder)]
        self.put_away = [part for folder in shared for part in _parts_in(folder / WORK_FOLDER)]
        self.yaml_files = [
            folder / name
            for folder, names in self._folders.items()
            for name in names
            if name.endswith(".yaml")
        ]

    def every_cassette(self) -> list[Path]:
        """The files that begin as a cassette does, whatever their names."""
        files = (folder / name for folder, names in self._folders.items() for name in names)
        return [file for file in files if file.suffix == ".yaml" or _begins_like_a_cassette(file)]


def _parts_in(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*.yml") if PART_NAME.fullmatch(file.name)]


def _begins_like_a_cassette(file: Path) -> bool:
    with suppress(OSError):
        if file.is_file():  # Opening a pipe would wait for its writer.
            with file.open("rb") as opened:
                return _FORMAT_LINE.search(opened.read(200)) is not None
    return False


def _put_away(part: Path) -> Path:
    return part.replace(ignored_folder(part.parent / WORK_FOLDER) / part.name)
