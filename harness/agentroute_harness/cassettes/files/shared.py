"""Shared parts: large prompts, sets of tools and schemas, stored once for all the cassettes that use them.

A part's file is named after its kind and a digest of its content, as in `tools-5d41402abc4b.yml`, and never
changes. So any number of processes may write it, and a file of that name will do wherever it is found.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .layout import SHARED_FOLDER, WORK_FOLDER, project_of, walk_project

PART_NAME = re.compile(r"(?:instructions|tools|output)-[0-9a-f]{12}\.yml")


def find_part(cassette: str | Path, name: str) -> Path | None:
    """The file of the part called `name`, looked for nearest to `cassette` first."""
    for folder in _shared_folders(os.path.abspath(cassette)):
        if os.path.isfile(file := os.path.join(folder, name)):
            return Path(file)
    return None


def _shared_folders(cassette: str) -> Iterator[str | Path]:
    folder = cassette
    while (parent := os.path.dirname(folder)) != folder:
        folder = parent
        yield os.path.join(folder, SHARED_FOLDER)
    # The cassette has been moved or copied away from its parts, or they have been put away.
    projects = (project_of(Path(cassette).parent), project_of(Path.cwd()))
    elsewhere = [parent / SHARED_FOLDER for parent in Path(cassette).parents]
    for root in dict.fromkeys(filter(None, projects)):
        for found, _ in walk_project(root):
            if found.name == SHARED_FOLDER:
                elsewhere.append(found)
                yield found
    yield from (found / WORK_FOLDER for found in elsewhere)
