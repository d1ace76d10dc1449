"""Finding the suites in files and folders."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from ..files import digest, read_bytes, shown, source_files
from .errors import ErrorSuite
from .suite import Suite

_SUITE_MAKER = re.compile(r"(?!unittest|doctest|TestSuite)[\w.]*[Ss]uites?")
_DEEPEST = 3
"""How far into lists and dicts a suite is looked for. Other globals may be large, or hold themselves."""


def default_paths(root: Path) -> list[Path]:
    """Where suites are looked for when no path is given."""
    return [Path("evals") if Path("evals").exists() else root / "evals"]


def find_suites(paths: Iterable[Path], root: Path) -> list[Suite]:
    suites: dict[str, Suite] = {}
    paths = list(paths)
    for file in (file for path in paths for file in python_files(Path(os.path.abspath(path)))):
        for suite in suites_in(file, root):
            claim_name(suite, suites)
    if not suites:
        raise ErrorSuite(
            f"There is no Suite in {', '.join(map(str, paths))}. `agentroute init` writes an example."
        )
    return list(suites.values())


def claim_name(suite: Suite, taken: dict[str, Suite]) -> None:
    """Two suites of one name would overwrite each other's cassettes."""
    if taken.setdefault(suite.name, suite) is not suite:
        files = f"{shown(taken[suite.name].file)} and {shown(suite.file)}"
        raise ErrorSuite(f"Two suites are called {suite.name!r}, in {files}. Rename one.")


def may_hold_suites(file: Path) -> bool:
    """Other files are not imported, since a script or a test beside the suites may do anything."""
    if file.suffix != ".py" or file.name == "conftest.py":
        return False
    try:
        source = read_bytes(file)
    except ValueError as error:
        raise ErrorSuite(f"{shown(file)} cannot be read: {error}.") from None
    if not re.search(rb"[Ss]uite", source):
        return False
    return _makes_a_suite(source) if file.name.startswith("test_") else True


def suites_in(file: Path, root: Path) -> list[Suite]:
    """The suites among a module's globals, on their own or in lists and dicts."""
    try:
        module = _import(file, root)
    except (Exception, SystemExit) as error:
        raise ErrorSuite(_describe(error, file, root)) from None
    return list(dict.fromkeys(_suites_among(vars(module).values(), _DEEPEST)))


def python_files(path: Path) -> Iterator[Path]:
    if not path.exists():
        is_default = path.name == "evals"
        advice = (
            "`agentroute init` writes an example." if is_default else "To choose a suite by name, use -k."
        )
        raise ErrorSuite(f"{shown(path)} does not exist. {advice}")
    if path.is_file():
        if path.suffix != ".py":
            raise ErrorSuite(f"{shown(path)} is not a Python file. Name the file that holds the Suite.")
        yield path
    yield from filter(may_hold_suites, source_files(path))


def _suites_among(values: Iterable[object], depth: int) -> Iterator[Suite]:
    for value in values:
        if isinstance(value, Suite):
            yield value
        elif depth and isinstance(value, dict | list | tuple):
            yield from _suites_among(dict.values(value) if isinstance(value, dict) else value, depth - 1)


def _makes_a_suite(source: bytes) -> bool:
    """Whether importing a test file would make a suite, directly or through a function of its own."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return b"Suite(" in source  # Then importing it reports the mistake.
    makers: set[str] = set()
    for statement in statements:
        called = {ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)}
        if called & makers or any(map(_SUITE_MAKER.fullmatch, called)):
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                makers.add(statement.name)
            elif not (isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)):
                return True
    return False


def _import(file: Path, root: Path) -> ModuleType:
    """Import under the name that the project's own code would use, so that both get one module."""
    top = file.parent
    while (top / "__init__.py").exists():
        top = top.parent
    # Last on the path, so that a suite called email.py or support.py shadows nothing.
    sys.path += [
        str(folder) for folder in dict.fromkeys((root, root / "src", top)) if str(folder) not in sys.path
    ]
    first, *rest = file.relative_to(top).with_suffix("").parts
    entry = top / first / "__init__.py" if rest else file
    found = importlib.util.find_spec(first) if first.isidentifier() else None
    if not (found and found.origin and Path(found.origin).resolve() == entry.resolve()):
        first = _import_under_alias(entry)
    return importlib.import_module(".".join([first, *rest]).removesuffix(".__init__"))


def _import_under_alias(file: Path) -> str:
    """For a module or package whose own name is taken by another, or is no identifier."""
    name = f"agentroute_suite_{digest(str(file))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return name


def _describe(error: BaseException, file: Path, root: Path) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename) == file
        or (
            Path(frame.filename).is_relative_to(root)
            and not re.search("site-packages|agentroute", frame.filename[len(str(root)) :])
        )
    ]
    place = f"{shown(Path(frames[-1].filename))}, line {frames[-1].lineno}" if frames else shown(file)
    return (
        f"{place}: {error}" if isinstance(error, ErrorSuite) else f"{place}: {type(error).__name__}: {error}"
    )
