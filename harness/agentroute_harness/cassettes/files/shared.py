"""Shared parts: large prompts, sets of tools and schemas, stored once for all the cassettes that use them.

A part's file is named after its kind and a digest of its content, as in `tools-5d41402abc4b.yml`, and never
changes. So any number of processes may write it, and a file of that name will do wherever it is found.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from agentroute.limits import PastLimit

from ...files import LfsPointer, check_size, ignored_folder, read_text, replace_file, shown
from .document import validate_part
from .layout import SHARED_FOLDER, WORK_FOLDER, project_of, shared_folder_for, walk_project
from .yaml_style import emit, parse

PART_NAME = re.compile(r"(?:instructions|tools|output|message)-[0-9a-f]{12}\.yml")
_SMALLEST_PART = 2000
"""In characters of JSON. Anything shorter is easier to read inside the cassette."""


class MissingPart(ValueError):
    """A cassette refers to a shared part that is nowhere to be found, or whose file has been changed."""


class OversizedPart(MissingPart, PastLimit):
    """A shared part's file has been changed, and is now too large to read."""


def part_name(kind: str, value: Any) -> str | None:
    """The name of the part that would hold `value`, or None when it is too small to share."""
    text = json.dumps(value)
    if len(text) < _SMALLEST_PART:
        named = PART_NAME.search(text)
        return named[0] if named and value == stand_in(named[0]) else None
    return f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:12]}.yml"


def stand_in(name: str) -> Any:
    """A value to hold the place of a missing part. Saving it writes the reference to that part again."""
    text = f"<missing: {name}>"
    tool = {"name": text, "description": "", "parameters": {}}
    message = {"role": "system", "content": text}
    return {"instructions": text, "tools": [tool], "output": {"title": text}, "message": message}[
        _kind_of(name)
    ]


def read_part(cassette: str | Path, kind: str, name: str) -> Any:
    """The value of a part that `cassette` refers to. All readers get one object, so never change it."""
    if not PART_NAME.fullmatch(name) or not name.startswith(kind):
        raise ValueError(f"{name!r} is not the name of a shared part that holds {kind}")
    file = find_part(cassette, name)
    if file is None:
        expected = shared_folder_for(Path(os.path.abspath(cassette))) / name
        raise MissingPart(f"its shared part {shown(expected)} is missing")
    return _read(file)


def store_part(cassette: Path, name: str, value: Any) -> None:
    """See that the part is in a shared folder beside or above `cassette`, and is whole."""
    if value == stand_in(name):
        return
    file = _first_file(_folders_above(cassette), name)
    if file:
        with suppress(ValueError, OSError):
            _read(file)
            return
    path = Path(file) if file else shared_folder_for(cassette) / name
    text = emit({_kind_of(name): value})
    value_in(text, name)  # A cassette never refers to a part that does not open.
    replace_file(path, text, scratch=ignored_folder(path.parent / WORK_FOLDER))


def find_part(cassette: str | Path, name: str) -> str | None:
    """The file of the part called `name`, looked for nearest to `cassette` first."""
    return _first_file(_folders_above(cassette), name) or _first_file(_other_folders(cassette), name)


def _first_file(folders: Iterable[str], name: str) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def _folders_above(cassette: str | Path) -> tuple[str, ...]:
    return _shared_folders_from(os.path.dirname(os.path.abspath(cassette)))


@lru_cache(maxsize=256)
def _shared_folders_from(folder: str) -> tuple[str, ...]:
    """Where a shared folder may be: in `folder`, and in each one above it."""
    return tuple(str(each / SHARED_FOLDER) for each in (Path(folder), *Path(folder).parents))


def _other_folders(cassette: str | Path) -> Iterator[str]:
    """Where to look when a cassette was moved or copied away from its parts, or they were put away."""
    projects = (project_of(Path(os.path.abspath(cassette)).parent), project_of(Path.cwd()))
    searched = list(_folders_above(cassette))
    for root in dict.fromkeys(filter(None, projects)):
        for folder, _ in walk_project(root):
            if folder.name == SHARED_FOLDER:
                searched.append(str(folder))
                yield str(folder)
    yield from (os.path.join(folder, WORK_FOLDER) for folder in searched)


def _read(file: str) -> Any:
    status = os.stat(file)
    try:
        check_size(status.st_size)
    except PastLimit as error:
        raise OversizedPart(f"its shared part {shown(Path(file))} cannot be read: {error}") from None
    return _read_version(file, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=256)
def _read_version(file: str, modified: int, size: int) -> Any:
    try:
        return value_in(read_text(file), os.path.basename(file))
    except LfsPointer as error:
        raise LfsPointer(f"its shared part {shown(Path(file))} cannot be read: {error}") from None
    except ValueError:
        raise MissingPart(f"its shared part {shown(Path(file))} has been changed or damaged") from None


def value_in(text: str, name: str) -> Any:
    """The value in the text of a part's file. Raises ValueError unless it is what `name` was made from."""
    kind = _kind_of(name)
    part = parse(text)
    validate_part(part)  # Its result is not used, since that has each tool's fields in another order.
    if part_name(kind, part.get(kind)) != name:
        raise ValueError(f"the content of {name} does not fit its name")
    return part[kind]


def _kind_of(name: str) -> str:
    return name.partition("-")[0]
