"""Lazy package exports, so that a program pays only for the modules it uses."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_exports(package: str, names_by_module: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module `__getattr__` that imports each space-separated name on first use."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def __getattr__(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = import_module(homes[name], package)
        value = getattr(home, name) if hasattr(home, name) else import_module(f".{name}", home.__name__)
        setattr(sys.modules[package], name, value)
        return value

    return __getattr__
