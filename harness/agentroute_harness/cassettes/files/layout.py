"""Where a cassette's files lie.

cassettes/
    _shared/                 large prompts and sets of tools, each stored once
    test_trip/
        test_nights.yaml     a cassette
        .journal/            journals, locks and drafts, which git ignores
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from ...config import load_config
from ...files import MAX_FILE_BYTES

MAX_JOURNAL_BYTES = 4 * MAX_FILE_BYTES
WORK_FOLDER = ".journal"
SHARED_FOLDER = "_shared"
_NEVER_CASSETTES = {WORK_FOLDER, ".git", "__pycache__", "node_modules"}


def journal_of(cassette: Path) -> Path:
    return cassette.parent / WORK_FOLDER / f"{cassette.name}.jsonl"


def cassette_of(journal: Path) -> Path:
    return journal.parent.parent / journal.stem


def replaced_copy_of(cassette: Path) -> Path:
    """Where a test or a case leaves a cassette that no longer fits it, since it may fit a renamed one."""
    return cassette.parent / WORK_FOLDER / f"{cassette.name}.replaced"


def cassette_files(folder: Path) -> Iterator[Path]:
    """Every cassette under `folder`, in order of name."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != WORK_FOLDER)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".yaml"))


def shared_folder_for(cassette: Path) -> Path:
    """Where the shared parts of `cassette` are written.

    This is always beside the cassette or above it, so that a folder of recordings can be copied whole.
    """
    root = project_of(cassette.parent)
    if root and cassette.is_relative_to(configured := load_config(root).cassettes):
        return configured / SHARED_FOLDER
    folders = [folder for folder in cassette.parents if root is None or root in folder.parents]
    # Failing a folder of the usual name, the project's top-level folder that holds the cassette.
    fallback = folders[-1] if root and folders else cassette.parent
    return next((folder for folder in folders if folder.name == "cassettes"), fallback) / SHARED_FOLDER


def project_of(folder: Path) -> Path | None:
    """The root of the project that holds `folder`, if one does."""
    for candidate in (folder, *folder.parents):
        if (candidate / "pyproject.toml").exists() or (candidate / ".git").exists():
            return candidate
    return None


def walk_project(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder under `top` that could hold a cassette, with the names of its files."""
    for parent, folders, names in os.walk(top):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
        folders[:] = [name for name in folders if name not in _NEVER_CASSETTES]
        yield Path(parent), names
