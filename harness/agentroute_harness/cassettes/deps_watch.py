"""Noticing which fields of the deps a recorded call changes, since a replay leaves them alone."""

from __future__ import annotations

from collections import UserDict, UserList, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from inspect import getattr_static
from io import BytesIO, StringIO
from itertools import islice
from queue import Queue
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from ..libraries import is_own_class
from ..transcript.model import FunctionRecord, ToolResult
from .arguments import attributes

WHOLE = "*"
"""The one field of deps that have no named ones, such as a list."""
_MOST_VALUES = 20_000
"""How many of the values inside one field are looked into, the outer ones first."""

_Copies = list[tuple[Any, Any]]
"""Containers and objects, each with a shallow copy of what it held."""


class DepsWatch:
    """The fields that recorded calls have changed, now or when they were recorded.

    A session has one. Each change is one operation on a dict.
    """

    def __init__(self) -> None:
        self.case_deps: object = None
        """An eval case's deps. Without any, each call's own deps or arguments are watched."""
        self.changed_by: dict[str, str] = {}
        """By field, the name of a call that changed it."""
        self.left_unchanged: dict[str, str] = {}
        """The same, for only the calls that were replayed."""

    @contextmanager
    def around(self, name: str, record: ToolResult | FunctionRecord, given: object) -> Iterator[None]:
        """Surround a live call, however it ends, to have `record` name the fields that change meanwhile."""
        watched = given if self.case_deps is None else self.case_deps
        before = fields_of(watched)
        copies = {field: _copies_within(value) for field, value in before.items()}
        try:
            yield
        finally:
            after = fields_of(watched)
            changed = before.keys() ^ after.keys()
            for field in before.keys() & after.keys():
                if _differ([before[field]], [after[field]]) or any(map(_has_changed, copies[field])):
                    changed.add(field)
            record.changed = sorted(changed)
            self.changed_by |= dict.fromkeys(record.changed, name)

    def note_replayed(self, name: str, record: ToolResult | FunctionRecord) -> None:
        self.changed_by |= dict.fromkeys(record.changed, name)
        self.left_unchanged |= dict.fromkeys(record.changed, name)

    def describe_left_unchanged(self) -> str:
        """For the report of a failed test, a line for each change that its replay did not make."""
        return "\n".join(
            f"{name} is recorded, so it did not run. When it did, it changed "
            + ("the deps." if field == WHOLE else f"`{field}`.")
            for field, name in self.left_unchanged.items()
        )


def fields_of(deps: Any) -> dict[str, Any]:
    if deps is None:
        return {}
    if isinstance(deps, tuple) and hasattr(deps, "_asdict"):
        return dict(deps._asdict())
    held = _contents(deps.data if isinstance(deps, UserDict) else deps)
    is_named = isinstance(held, dict) and all(isinstance(name, str) for name in held)
    return held if is_named else {WHOLE: deps}


def _copies_within(value: Any) -> _Copies:
    copies: _Copies = []
    reached, seen = [value], set()
    for each in reached:  # It grows meanwhile.
        if id(each) not in seen and (held := _contents(each)) is not None:
            seen.add(id(each))
            copies.append((each, held))
            reached += islice(held.values() if isinstance(held, dict) else held, _MOST_VALUES - len(reached))
    return copies


def _contents(value: Any) -> Any:
    """A shallow copy, made in one step since a tool may write meanwhile. None for a library's object."""
    if isinstance(value, dict):
        return dict.copy(value)
    if isinstance(value, list | tuple | deque):
        return list(value)
    if isinstance(value, bytearray):
        return [bytes(value)]
    if isinstance(value, StringIO | BytesIO):
        return [value.closed or value.getvalue()]
    if isinstance(value, Queue):
        return list(value.queue)
    if type(value).__module__ == "unittest.mock" and hasattr(value, "mock_calls"):
        return [len(value.mock_calls)]
    if isinstance(value, set):
        return set(value)
    is_data = is_dataclass(type(value)) or isinstance(
        value, BaseModel | SimpleNamespace | UserDict | UserList
    )
    return attributes(value) if is_data or is_own_class(type(value)) else None


def _has_changed(copy: tuple[Any, Any]) -> bool:
    holder, before = copy
    now = _contents(holder)
    if isinstance(now, dict) and not isinstance(holder, dict):
        now = {name: value for name, value in now.items() if name in before or not _is_loaded(holder, name)}
    return _differ(before, now)


def _is_loaded(holder: object, name: str) -> bool:
    """Whether an attribute that appears is only one that an ORM or a `cached_property` has filled in."""
    return name.startswith("_") or hasattr(getattr_static(type(holder), name, None), "__get__")


def _differ(before: Any, now: Any) -> bool:
    try:
        return bool(before != now)
    except Exception:  # Only values that are not the same object are compared, and an array cannot be.
        return True
