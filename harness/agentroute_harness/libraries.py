"""Telling the code of the project under test from that of its libraries."""

from __future__ import annotations

import sys
from collections.abc import Collection
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType

_LIBRARY_PACKAGES = {"agentroute", "agentroute_harness", *sys.stdlib_module_names}
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")


def is_library(module: str, file: str) -> bool:
    """Whether the module of that name and file is Python's, ours or an installed package's."""
    return is_built_in(module) or is_installed(file)


def is_own_class(kind: type) -> bool:
    """Whether the project under test defines this class."""
    return not is_library(kind.__module__, getattr(sys.modules.get(kind.__module__), "__file__", None) or "")


def projects_code(function: object) -> CodeType | None:
    """The code of a function or a method, if the project under test defines it."""
    while isinstance(function, partial | MethodType):
        function = function.func if isinstance(function, partial) else function.__func__
    if type(function) is not FunctionType:
        return None
    return None if is_library(function.__module__ or "", function.__code__.co_filename) else function.__code__


def is_library_frame(frame: FrameType) -> bool:
    """Like `is_library`, for the code that runs in `frame`."""
    return is_library(frame.f_globals.get("__name__", ""), frame.f_code.co_filename)


def projects_caller(go_betweens: Collection[str]) -> CodeType | None:
    """The code that called the caller through the modules in `go_betweens`, if it is the project's."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__") in go_betweens:
        frame = frame.f_back
    if frame is None or is_library_frame(frame):
        return None
    return frame.f_code


def place_of(code: CodeType) -> str:
    """The name by which a cassette knows a function."""
    return code.co_qualname.rpartition("<locals>.")[2]


def is_installed(file: str) -> bool:
    """Whether a source file is part of an installed package."""
    return any(folder in file for folder in _LIBRARY_FOLDERS)


def is_built_in(module: str) -> bool:
    """Whether a module is Python's or ours, and so is never the project's, wherever it is installed."""
    return module.partition(".")[0] in _LIBRARY_PACKAGES
