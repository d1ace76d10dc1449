"""Reading and writing what an object holds, alike for a dict, a list, a set and an object's attributes."""

from __future__ import annotations

import sys
from collections import UserDict, UserList, deque
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from ...libraries import is_built_in, is_library
from .. import values

Contents = dict[Any, Any] | list[Any] | set[Any]

MAPPINGS = (dict, UserDict)
_USERS_PARTS = ("deps", "context")
"""Where agent frameworks keep the user's own object, in the context that they give a tool."""


def contents(value: Any) -> Contents | None:
    """A shallow copy of what `value` holds. None for a scalar, or a library's object such as a client."""
    if values.is_plain(value) or isinstance(value, type | Enum):
        return None
    if isinstance(value, MAPPINGS):
        return dict(list(value.items()))  # The list is made in one step, though another thread may write.
    if isinstance(value, list | tuple | deque | UserList):
        return list(value)
    if isinstance(value, set):
        return set(value)
    kind = type(value)
    if kind is SimpleNamespace or is_own_class(kind):
        return attributes(value)
    if is_dataclass(kind) or isinstance(value, BaseModel):
        held = attributes(value)
        if users_parts := {name: held[name] for name in _USERS_PARTS if name in held}:
            return users_parts
        return None if is_built_in(kind.__module__) else held
    return None


def is_container(value: Any) -> bool:
    """Whether `value` has `contents`. It does not copy a large dict or list to tell."""
    return isinstance(value, dict | list) or contents(value) is not None


def put(holder: Any, entries: dict[Any, Any], dropped: list[Any]) -> None:
    """Set and delete a mapping's entries or an object's attributes. No validator or setter runs."""
    is_mapping = isinstance(holder, MAPPINGS)
    for key in dropped:
        with suppress(KeyError, AttributeError):
            if is_mapping:
                del holder[key]
            else:
                object.__delattr__(holder, key)
    for key, value in entries.items():
        if is_mapping:
            holder[key] = value
        else:
            object.__setattr__(holder, key, value)


def is_own_class(kind: type) -> bool:
    """Whether the project under test defines this class."""
    return not is_library(kind.__module__, getattr(sys.modules.get(kind.__module__), "__file__", None) or "")


def is_plain_class(kind: Any) -> bool:
    """Whether it is a class of the project's whose objects are just their attributes, and no dataclass."""
    return is_own_class(kind) and kind.__new__ is object.__new__ and not values.is_storable_kind(kind)


def attributes(value: Any) -> dict[str, Any]:
    """An object's attributes, those in slots included."""
    state: Any = object.__getstate__(value)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}
