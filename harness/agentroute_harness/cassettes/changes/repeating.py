"""Making again, in a replay, the changes that `finding.py` found."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ...transcript.model import Change
from .. import values
from ..errors import Difference
from ..matching import Revealed, reveal
from .containers import contents, is_plain_class, put
from .finding import EXISTING, OBJECT, SHARED


def repeat(changes: list[Change], root: Any, revealed: Revealed, name: str) -> Difference | None:
    """Make all the changes under `root`. If one does not fit what is there now, make none, and say why."""
    if not changes:
        return None
    reader = _Reader(root)
    try:
        # Each path is as things stood before any change, so all are followed first.
        for edit in list(map(reader.edit, reveal(changes, revealed))):
            edit()
    except values.RESTORE_ERRORS as problem:
        return Difference(f"The change that {name} made cannot be made again: {problem}.")
    return None


class _Reader:
    """Reads the changes of one call, against the objects that are there now."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._shared: dict[int, Any] = {}
        self._contents: dict[int, Any] = {}

    def edit(self, change: Change) -> Callable[[], None]:
        """What makes one change."""
        holder, where = self._follow(change["at"]), _shown(change["at"])
        held = self._held(holder)
        added, dropped = self._value(change.get("add", [])), self._value(change.get("drop", []))
        fields = change.keys() - {"at"}
        if isinstance(held, dict) and fields <= {"set", "was", "drop"}:
            entries = dict(self._value(change.get("set", {})))
            for key, was in self._value(change.get("was", {})).items():
                if held.get(key) != was:
                    raise ValueError(f"{where}.{key} was {was} before the call, and is now another value")
            return partial(put, holder, entries, dropped)
        if isinstance(held, set) and fields <= {"add", "drop"} and held.issuperset(dropped):
            return partial(holder.symmetric_difference_update, (set(added) - held) | set(dropped))
        if isinstance(held, list) and fields <= {"add", "span"} and not isinstance(holder, tuple):
            start, stop, length = change.get("span", [len(held)] * 3)
            if length == len(held):
                return partial(_refill, holder, held[:start] + added + held[stop:])
        raise ValueError(f"{where} is not as it was before the call")

    def _held(self, holder: Any) -> Any:
        if id(holder) not in self._contents:
            self._contents[id(holder)] = contents(holder)
        return self._contents[id(holder)]

    def _follow(self, path: list[Any]) -> Any:
        found = self._root
        for step in values.restore(path):
            try:
                found = self._held(found)[step]
            except (LookupError, TypeError):
                raise LookupError(f"there is no {_shown(path)}") from None
        return found

    def _value(self, data: Any) -> Any:
        if isinstance(data, dict) and EXISTING in data:
            return self._follow(data[EXISTING])
        if isinstance(data, dict) and SHARED in data:
            return self._shared.setdefault(data[SHARED], self._value(data["value"]))
        if isinstance(data, dict) and OBJECT in data:
            kind = values.loaded_class(data[OBJECT])
            if not is_plain_class(kind):
                raise TypeError(f"{kind.__name__} is not a kind of value that is stored")
            made = object.__new__(kind)
            put(made, self._value(data["value"]), [])
            return made
        return values.restore(data, self._value)


def _refill(sequence: Any, items: list[Any]) -> None:
    sequence.clear()
    sequence.extend(items)


def _shown(path: list[Any]) -> str:
    return ".".join(map(str, path))
