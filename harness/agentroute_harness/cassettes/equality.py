"""Equality as JSON has it. Python's own takes `True` for 1 and `False` for 0."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

_MOST_REMEMBERED = 64

_Flag = tuple[tuple[Any, ...], bool]
"""The path to a 0, a 1 or a bool inside some data, and whether it is a bool."""

_known_flags: dict[int, tuple[object, list[_Flag]]] = {}
"""By the `id` of recorded data, which is kept here so that nothing else can get that `id`."""


def equal(recorded: Any, live: Any) -> bool:
    if recorded != live:
        return False
    return isinstance(recorded, str) or _agrees(list(_flags(recorded)), live)


def same_flags(recorded: Any, live: Any) -> bool:
    """Whether data that Python finds equal is so for JSON too. This is for data that is compared often.

    Every turn of every cassette of an agent has the same list of tools, which is walked only once this way.
    """
    known = _known_flags.get(id(recorded))
    if known is None:
        if len(_known_flags) >= _MOST_REMEMBERED:
            _known_flags.clear()
        known = _known_flags[id(recorded)] = recorded, list(_flags(recorded))
    return _agrees(known[1], live)


def _agrees(flags: list[_Flag], live: Any) -> bool:
    return all(isinstance(reduce(getitem, path, live), bool) == is_bool for path, is_bool in flags)


def _flags(data: Any) -> Iterator[_Flag]:
    to_visit: list[tuple[tuple[Any, ...], Any]] = [((), data)]
    while to_visit:
        path, value = to_visit.pop()
        if isinstance(value, dict | list | tuple):
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            to_visit += [((*path, key), item) for key, item in entries if not isinstance(item, str)]
        elif value in (0, 1):
            yield path, isinstance(value, bool)
