"""Where the cassette of a test or a wide fixture lives, and the owner that it names."""

from __future__ import annotations

import inspect
from functools import lru_cache
from pathlib import Path
from typing import Any

import pytest

from ..config import Config
from ..files import digest, read_bytes, safe_name
from ..libraries import is_installed
from ..secrets.credentials import environment_secrets
from ..secrets.finding.values import is_plain_word


def place_of_test(item: pytest.Item, config: Config) -> tuple[Path, str]:
    return _folder(item, config) / f"{safe_name(_name_of(item))}.yaml", owner_of(item, config)


def place_of_fixture(
    node: pytest.Collector, function: Any, name: str, variant: str, config: Config
) -> tuple[Path, str]:
    """The same whichever test asks for the fixture first. `variant` tells its parameters apart."""
    function = inspect.unwrap(function)
    source = Path(inspect.getsourcefile(function) or node.path)
    is_ours = source.is_relative_to(config.root) and not is_installed(str(source))
    # A fixture that a library makes, such as the one behind setUpClass, belongs to the node it serves.
    owner = owner_of(node, config)
    if is_ours:
        is_top_level = function.__qualname__ == function.__name__
        owner = _relative(source, config.root).as_posix() + (f"::{function.__name__}" if is_top_level else "")
    if isinstance(node, pytest.Module | pytest.Class):
        folder = _folder(node, config)
        if is_ours and source != node.path:
            name = f"{source.stem}.{name}"
    else:
        folder = _file_folder(source, config) if is_ours else config.cassettes
    variant = without_variables(variant, source)
    return folder / f"{safe_name(f'fixture.{name}{variant}')}.yaml", owner


def owner_of(node: pytest.Item | pytest.Collector, config: Config) -> str:
    """Its pytest id, but from the project's root wherever pytest was started."""
    names = [*_classes(node), *([_name_of(node)] if isinstance(node, pytest.Item) else [])]
    return "::".join([_relative(node.path, config.root).as_posix(), *names])


def owner_by_place(cassette: Path, config: Config) -> str:
    """A guess at the owner of a cassette that cannot be read. If its file is gone, that name is made up."""
    *folders, name = (
        part.partition("~")[0] for part in cassette.relative_to(config.cassettes).with_suffix("").parts
    )
    name = name.rpartition(".")[2] if name.startswith("fixture.") and "[" not in name else name
    for end in range(len(folders), 0, -1):
        for top in ("tests/", ""):
            if (config.root / (file := f"{top}{'/'.join(folders[:end])}.py")).exists():
                return "::".join([file, *folders[end:], name])
    return f"{'/'.join(folders)}.py::{name}"


def _name_of(item: pytest.Item) -> str:
    function, bracket, parameters = item.name.partition("[")
    return function + without_variables(bracket + parameters, item.path)


def without_variables(parameters: str, source: Path) -> str:
    """`parameters` with the name of each secret variable in place of its value, so the same on any machine.

    A value that `source` spells out is a dummy, and stays: another machine's variable may not have it.
    """
    if not parameters:
        return parameters
    for value, name in environment_secrets():
        if value in parameters and not is_plain_word(value) and value.encode() not in read_bytes(source):
            parameters = parameters.replace(value, name)
    return parameters


def _classes(node: pytest.Item | pytest.Collector) -> list[str]:
    return [parent.name for parent in node.listchain() if isinstance(parent, pytest.Class)]


def _folder(node: pytest.Item | pytest.Collector, config: Config) -> Path:
    folder, classes = _file_folder(node.path, config), _classes(node)
    return folder.joinpath(*classes) if classes else folder


@lru_cache(maxsize=64)
def _file_folder(file: Path, config: Config) -> Path:
    relative = _relative(file, config.root)
    parts = relative.with_suffix("").parts
    if parts[0] == "tests" and len(parts) > 1:
        parts = parts[1:]
    elif (config.root / "tests" / relative).exists():  # Its twin under tests/ has the plain name.
        parts = (*parts[:-1], f"{parts[-1]}~{digest(relative.as_posix())}")
    return config.cassettes.joinpath(*parts)


@lru_cache(maxsize=64)
def _relative(path: Path, root: Path) -> Path:
    return path.relative_to(root) if path.is_relative_to(root) else Path(path.name)
