"""Whose cassette a file is, and whether that owner is certainly gone."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Container
from functools import cache, cached_property
from pathlib import Path

from ...files import read_bytes, source_texts
from ...yaml_text import parse_yaml
from .layout import cassette_files
from .unseen_tests import Helpers, may_be_made_from_another

EVAL_OWNER = "eval "
"""How an eval case's owner begins. Any other owner is a pytest id: `file.py::Class::name[parameters]`."""
FURTHER_MARK = "+extra"
"""In the file name of a further sample. A safe name holds no "+", so that is never another case's file."""

_FILE_NAME = re.compile(rb"""[/"']([^/"'\n]{1,120}\.yaml)""")


def read_owner(path: Path) -> str | None:
    """The owner named at the top of a cassette. None for one of `use_cassette`, or any other file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = parse_yaml(file.readline(100) + file.readline(10_000))
    except (OSError, ValueError):
        return None
    owner = head.get("owner") if isinstance(head, dict) and "format" in head else None
    return owner if isinstance(owner, str) else None


class Owners:
    """The owners of a project's cassettes, as their files named them when this was made.

    It tells from the source alone whether a test is gone, so that no selection or skip can mislead it. In
    any doubt, the test still exists. The cassettes whose paths are `in_use` are not looked at.
    """

    def __init__(self, root: Path, cassettes: Path, *, in_use: Container[str] = ()) -> None:
        self._root = root
        self._module = cache(self._read_module)
        self._may_be_added_to = cache(self._check_for_helpers)
        self._bindings = cache(_bindings)
        owners = ((path, read_owner(path)) for path in cassette_files(cassettes) if str(path) not in in_use)
        self.by_cassette = {path: owner for path, owner in owners if owner}

    def orphans(self) -> list[Path]:
        return [path for path in self.by_cassette if self.is_orphan(path)]

    def is_orphan(self, path: Path) -> bool:
        return self._is_gone(self.by_cassette[path]) and not self.is_named(path)

    def may_be_gone(self, owner: str) -> bool:
        """Whether the source does not show this test, though code may yet make it."""
        return self._is_gone(owner, is_certain=False)

    def is_named(self, path: Path) -> bool:
        """Whether some code may open this cassette by its path."""
        return os.fsencode(path.name) in self._named_files

    @cached_property
    def _named_files(self) -> set[bytes]:
        return {name for source in source_texts(self._root) for name in _FILE_NAME.findall(source)}

    @cached_property
    def _helpers(self) -> Helpers:
        return Helpers(source.decode(errors="replace") for source in source_texts(self._root))

    def _is_gone(self, owner: str, *, is_certain: bool = True) -> bool:
        file, _, test = owner.partition("::")
        if owner.startswith(EVAL_OWNER) or not file.endswith(".py"):
            return False
        if not (self._root / file).exists():
            return True
        scope: ast.Module | ast.ClassDef | None = self._module(file)
        is_modules_doctest = test.rpartition(".")[2] == _module_name(file)
        if scope and is_modules_doctest and ">>>" in (ast.get_docstring(scope) or ""):
            return False
        for name in _names_to_find(file, test):
            if scope is None:
                return False
            bound = self._bindings(scope).get(name)
            if not bound:
                return not (is_certain and self._may_get(file, scope, name))
            scope = bound[0] if len(bound) == 1 and isinstance(bound[0], ast.ClassDef) else None
        return False

    def _may_get(self, file: str, scope: ast.Module | ast.ClassDef, name: str) -> bool:
        """Whether `scope` may come by a test that its source does not name."""
        return _may_inherit(scope) or may_be_made_from_another(name, scope) or self._may_be_added_to(file)

    def _check_for_helpers(self, file: str) -> bool:
        module = self._module(file)
        return module is None or self._helpers.may_add_tests(_module_name(file), module)

    def _read_module(self, file: str) -> ast.Module | None:
        try:
            return ast.parse(read_bytes(self._root / file))
        except (OSError, SyntaxError, ValueError):
            return None


def _names_to_find(file: str, test: str) -> list[str]:
    """The names that the file must bind for the test to exist, outermost first. Empty if unknown."""
    names = list(filter(None, test.partition("[")[0].split("::")))
    # A doctest is named after its module and then its object, as in `shop.prices.Basket.total`.
    if doctest := re.fullmatch(rf"(?:\w+\.)*{re.escape(_module_name(file))}\.(\w+)[\w.]*", test):
        return [doctest[1]]
    # Any other plugin may name its tests as it likes.
    return names if all(name.isidentifier() for name in names) else []


def _module_name(file: str) -> str:
    path = Path(file)
    return path.parent.name if path.stem == "__init__" else path.stem


def _bindings(scope: ast.AST) -> dict[object, list[ast.AST]]:
    bindings: dict[object, list[ast.AST]] = {}
    to_visit = list(ast.iter_child_nodes(scope))
    for node in to_visit:
        for name in _names_bound(node):
            bindings.setdefault(name, []).append(node)
        if not isinstance(node, ast.ClassDef):  # Its methods are names of that class alone.
            to_visit += ast.iter_child_nodes(node)
    return bindings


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
