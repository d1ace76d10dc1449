"""Whose cassette a file is, and whether that owner is certainly gone."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Container, Iterator
from functools import cache
from pathlib import Path

from ..yaml_text import parse_yaml
from .storage import WORK_FOLDER

EVAL_OWNER = "eval "
"""How an eval case's owner begins. Any other owner is a pytest id: `file.py::Class::name[parameters]`."""

_MAKES_TESTS_AT_RUN_TIME = re.compile(
    r"import \*|\b(?:globals|locals|vars|exec)\(|(?<![.\w])setattr\(|metaclass="
)


def cassette_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != WORK_FOLDER)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".yaml"))


def read_owner(path: Path) -> str | None:
    """The owner named at the top of a cassette. None for one of `use_cassette`, or any other file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = parse_yaml(file.readline(100) + file.readline(10_000))
    except (OSError, ValueError):
        return None
    owner = head.get("owner") if isinstance(head, dict) and "format" in head else None
    return owner if isinstance(owner, str) else None


class TestFinder:
    """Tells from the source alone whether a test is gone, so no selection or skip can mislead it."""

    __test__ = False

    def __init__(self, root: Path) -> None:
        self._root = root
        self._module = cache(self._read_module)

    def orphans(self, folder: Path, in_use: Container[str] = ()) -> Iterator[Path]:
        for path in cassette_files(folder):
            if str(path) not in in_use and (owner := read_owner(path)) and self.is_gone(owner):
                yield path

    def is_gone(self, owner: str) -> bool:
        file, *names = owner.partition("[")[0].split("::") if "[" not in owner.partition("::")[0] else [""]
        if owner.startswith(EVAL_OWNER) or not file.endswith(".py"):
            return False
        if not (self._root / file).exists():
            return True
        scope: ast.Module | ast.ClassDef | None = self._module(file)
        for name in names:
            if scope is None:
                return False
            bound = [node for node in ast.walk(scope) if name in _names_bound(node)]
            if not bound:
                return not _may_inherit(scope)
            scope = bound[0] if len(bound) == 1 and isinstance(bound[0], ast.ClassDef) else None
        return False

    def _read_module(self, file: str) -> ast.Module | None:
        try:
            source = (self._root / file).read_bytes()
            return (
                None
                if _MAKES_TESTS_AT_RUN_TIME.search(source.decode(errors="replace"))
                else ast.parse(source)
            )
        except (OSError, SyntaxError, ValueError):
            return None


def _names_bound(node: ast.AST) -> tuple[object, ...]:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return (name,)
        case ast.alias(name=name, asname=other):
            return name, other
        case ast.Name(id=name, ctx=ast.Store()):
            return (name,)
    return ()


def _may_inherit(scope: ast.Module | ast.ClassDef) -> bool:
    if isinstance(scope, ast.Module):
        return False
    bases = (ast.unparse(base).removeprefix("unittest.") for base in scope.bases)
    has_decorator = any(not ast.unparse(node).startswith("pytest.mark.") for node in scope.decorator_list)
    return has_decorator or any(
        base not in ("object", "TestCase", "IsolatedAsyncioTestCase") for base in bases
    )
