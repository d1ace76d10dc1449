"""Finding what a recorded tool or function changes in the objects that it is given.

A change is plain data that names one container by the path to it, and says what became of its contents:

    {"at": ["deps", "refunded"], "add": [12]}
    {"at": ["deps", "orders", 101], "set": {"balance": 25}, "was": {"balance": 40}}

docs/cassette-format.md lists the fields, and `repeating.py` makes the changes again.
"""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from itertools import takewhile
from typing import Any

from ...transcript.model import Change
from .. import values
from ..errors import ErrorCassette
from .containers import Contents, contents, is_plain_class
from .steady import is_steady

EXISTING, SHARED, OBJECT = "$at", "$same", "$object"
"""These mark a value that was there already, one that stands in several places, and a plain object."""

_Path = tuple[Any, ...]
_ABSENT = object()


class ChangeFinder:
    """Tells what live calls have changed, given a root object for each from which all the rest is reached.

    A recorder makes one. Calls that overlap share one picture of the state before, so each change is found
    once: by the first call to end after it. A replay ends them in that order. The lock guards both fields.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._roots: list[Any] = []
        self._before: dict[int, tuple[Any, Contents]] = {}
        """By its `id`, each container that an open call can reach, and what it held."""

    def begin(self, root: Any) -> None:
        with self._lock:
            self._roots.append(root)
            self._reach([root])

    def end(self, root: Any) -> FoundChanges:
        with self._lock:
            del self._roots[list(map(id, self._roots)).index(id(root))]
            paths = self._reach([root])
            found = []
            for key, path in paths.items():
                holder, old = self._before[key]
                if (new := contents(holder)) is not None and _differ(old, new):
                    found.append((path, holder, old, new))
                    self._before[key] = holder, new
            self._before = {key: self._before[key] for key in self._reach(self._roots)}
            return FoundChanges(paths, found)

    def _reach(self, roots: Iterable[Any]) -> dict[int, _Path]:
        """The shortest path to each container, as things stood before. One that is new is taken as it is."""
        paths: dict[int, _Path] = {}
        to_visit: deque[tuple[_Path, Any]] = deque(((), root) for root in roots)
        while to_visit:
            path, value = to_visit.popleft()
            if id(value) in paths:
                continue
            _, held = self._before.get(id(value)) or (value, contents(value))
            if held is not None:
                self._before[id(value)], paths[id(value)] = (value, held), path
                to_visit += (
                    ((*path, step), part) for step, part in _steps(held) if not values.is_plain(part)
                )
        return paths


class FoundChanges:
    """The changes of one call, which it stores such that a replay gets each object in the same places.

    Args:
        paths: By its `id`, the path to each container that was there before.
        found: For each one that changed: its path, itself, and its old and new contents.
    """

    def __init__(self, paths: dict[int, _Path], found: list[tuple[_Path, Any, Any, Any]]) -> None:
        self._paths, self._found = paths, found
        self._uses: Counter[int] = Counter()
        self._shared: dict[int, int] = {}
        """A number for each new container that stands in several places, by its `id`."""

    def stored(self, name: str) -> list[Change]:
        """The changes as plain data. Raises `ErrorCassette`, with the call's `name`, if one cannot be."""
        changes = list(self._each_change(name))
        repeated = [key for key, uses in self._uses.items() if uses > 1]
        self._shared = {key: number for number, key in enumerate(repeated)}
        return list(self._each_change(name)) if repeated else changes

    def _each_change(self, name: str) -> Iterator[Change]:
        for path, holder, old, new in self._found:
            try:
                fields = {key: part for key, part in self._fields(holder, old, new).items() if part}
                if fields:
                    yield {"at": values.store(list(path)), **fields}
            except (values.Unstorable, RecursionError) as error:
                kind = error if isinstance(error, values.Unstorable) else "value that holds itself"
                raise ErrorCassette(
                    f"{name} is recorded, and put a {kind} in {'.'.join(map(str, path))}, which a replay "
                    "cannot do again.\n  Keep plain data there, or make that change in other code."
                ) from None

    def _fields(self, holder: Any, old: Any, new: Any) -> dict[str, Any]:
        if isinstance(old, set):
            return {"add": _sorted(new - old), "drop": _sorted(old - new)}
        if isinstance(old, list):
            start = _common_start(old, new)
            kept = _common_start(old[start:][::-1], new[start:][::-1])
            added = list(map(self._value, new[start : len(new) - kept]))
            # What is only appended goes at the end, however long the list is by then.
            return {"add": added, "span": start < len(old) and [start, len(old) - kept, len(old)]}
        changed = {
            key: value
            for key, value in new.items()
            if not _same(old.get(key, _ABSENT), value) and not self._is_resource(holder, key, value)
        }
        # A new number most likely comes of the old one, so it only holds for the same start.
        numbers = {key: old[key] for key in changed if type(old.get(key)) in (int, float, Decimal)}
        return {
            "set": values.store_with(changed, self._value),
            "was": values.store({key: was for key, was in numbers.items() if is_steady(str(key), was)}),
            "drop": [values.store(key) for key in old if key not in new],
        }

    def _is_resource(self, holder: Any, key: Any, value: Any) -> bool:
        """Whether `value` is a client or the like, which is made on first use and is no state."""
        if isinstance(getattr(type(holder), str(key), None), cached_property):
            return True
        if any(hasattr(type(value), name) for name in ("close", "aclose", "__exit__", "__aexit__")):
            try:
                FoundChanges(self._paths, [])._value(value)
            except (values.Unstorable, RecursionError):
                return True
        return False

    def _value(self, value: Any) -> Any:
        held = None if isinstance(value, tuple) else contents(value)
        if held is None:
            return values.store(value, self._value)
        if id(value) in self._paths:
            return {EXISTING: values.store(list(self._paths[id(value)]))}
        self._uses[id(value)] += 1
        kind = type(value)
        if is_plain_class(kind):
            stored = {OBJECT: values.name_of(kind), "value": values.store_with(held, self._value)}
        else:
            stored = values.store(value, self._value)
        return {SHARED: self._shared[id(value)], "value": stored} if id(value) in self._shared else stored


def _steps(held: Contents) -> Iterable[tuple[Any, Any]]:
    if isinstance(held, set):
        return ()  # No path leads to a member.
    return held.items() if isinstance(held, dict) else enumerate(held)


def _same(old: Any, new: Any) -> bool:
    return old is new or (values.is_plain(old) and type(old) is type(new) and old == new)


def _differ(old: Any, new: Any) -> bool:
    if isinstance(old, set):
        return bool(old != new)
    if isinstance(old, list):
        return not len(old) == len(new) == _common_start(old, new)
    return old.keys() != new.keys() or not all(_same(old[key], new[key]) for key in old)


def _common_start(old: list[Any], new: list[Any]) -> int:
    return sum(takewhile(bool, map(_same, old, new)))


def _sorted(members: set[Any]) -> list[Any]:
    return sorted(map(values.store, members), key=repr)
