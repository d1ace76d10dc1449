"""Signs in a project's source that a file may have tests which no `def` in it shows."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

_SETS_ANY_NAME = (
    r"(?<![.\w])setattr\(|\b(?:globals|locals|vars|exec)\(|__dict__(?:\[|\.update)|\.test\w* *=(?!=)"
)
_IN_OWN_SOURCE = re.compile(
    rf"{_SETS_ANY_NAME}|import \*|metaclass=|def __dir__|^__doc__ *\+?=", re.MULTILINE
)
_COLLECTION_HOOK = re.compile(r"def pytest_(?:pycollect_make|collect_file|collectstart|make_collect_report)")
_FINDS_ITS_CALLER = re.compile(r"\bf_(?:globals|locals)\b|__globals__")
_FINDS_A_MODULE = re.compile(r"sys\.modules|\bgetmodule\(|\bimport_module\(")
_HARMLESS_CALL = re.compile(
    r"(?:os|sys|logging|warnings|random|pytest|unittest|dotenv)\..*|print|load_dotenv|.*\bgetLogger"
)


class Helpers:
    """What the project's files could do to a test file from outside, going by their `sources`."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._setters: list[str] = []
        self._has_collection_hook = self._may_reach_a_caller = False
        for source in sources:
            if re.search(_SETS_ANY_NAME, source):
                self._setters.append(source)
                self._may_reach_a_caller |= bool(_FINDS_A_MODULE.search(source))
            self._may_reach_a_caller |= bool(_FINDS_ITS_CALLER.search(source))
            self._has_collection_hook |= bool(_COLLECTION_HOOK.search(source))

    def may_add_tests(self, name: str, module: ast.Module) -> bool:
        """Whether code may attach tests to the module called `name`, or to its classes."""
        if self._has_collection_hook or _IN_OWN_SOURCE.search(ast.unparse(module)):
            return True
        imports_it = re.compile(rf"\bimport\b.*\b{re.escape(name)}\b|\b{re.escape(name)} import\b")
        if any(map(imports_it.search, self._setters)):
            return True
        # What could give a helper the module or a class to work on.
        handles = {"__name__", "__spec__", "modules", "_getframe", "currentframe"}
        handles.update(
            node.name for node in ast.walk(module) if isinstance(node, ast.ClassDef) and _is_test(node)
        )
        at_import = list(_run_at_import(module))
        # A function of its own that it calls at import may pass them on.
        called = {word for node in at_import if isinstance(node, ast.Call) for word in _words(node)}
        functions = (node for node in at_import if isinstance(node, ast.FunctionDef) and node.name in called)
        if any(not handles.isdisjoint(_words(function)) for function in functions):
            return True
        return any(self._may_attach(node, handles) for node in at_import)

    def _may_attach(self, node: ast.AST, handles: set[str]) -> bool:
        match node:
            case ast.Expr(value=ast.Call() as call):  # It is there for its effect, as pytest-bdd's are.
                return not _is_harmless(call)
            case ast.Call() if not _is_harmless(node):
                return self._may_reach_a_caller or not handles.isdisjoint(_words(node))
            case ast.Assign(value=value) | ast.For(iter=value) if not isinstance(value, ast.Call):
                return not handles.isdisjoint(_words(value))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._may_reach_a_caller and not all(map(_is_harmless, node.decorator_list))
        return False


def may_be_made_from_another(name: str, scope: ast.AST) -> bool:
    """Whether a decorator may make the test `name` of a function in `scope`, as parameterized's does."""
    return any(
        name.startswith(node.name) and not all(map(_is_harmless, node.decorator_list))
        for node in _run_at_import(scope)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )


def _run_at_import(scope: ast.AST) -> Iterator[ast.AST]:
    """Every node but those in the bodies of functions."""
    nodes = [scope]
    for node in nodes:
        yield node
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        nodes += getattr(node, "decorator_list", ()) if is_function else ast.iter_child_nodes(node)


def _is_harmless(call: ast.expr) -> bool:
    return bool(_HARMLESS_CALL.fullmatch(ast.unparse(call.func if isinstance(call, ast.Call) else call)))


def _is_test(cls: ast.ClassDef) -> bool:
    return any("Test" in name for name in (cls.name, *map(ast.unparse, cls.bases)))


def _words(node: ast.AST) -> set[str]:
    return {getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(node)}
