"""Lazy package exports, so that a program pays only for the modules it uses."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any


def export_lazily(package: str, names_by_module: Mapping[str, str]) -> None:
    """Give `package` the space-separated names of each module, to be imported on first use.

    `dir()`, and so `help()` and tab completion, list the package's `__all__` before that.
    """
    module = sys.modules[package]
    homes = {name: home for home, names in names_by_module.items() for name in names.split()}

    def get_name(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = import_module(homes[name], package)
        value = getattr(home, name) if hasattr(home, name) else import_module(f".{name}", home.__name__)
        setattr(module, name, value)
        return value

    def list_names() -> list[str]:
        return sorted({*module.__all__, *(name for name in vars(module) if name.startswith("__"))})

    vars(module).update(__getattr__=get_name, __dir__=list_names)
