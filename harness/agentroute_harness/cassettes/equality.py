"""Equality as JSON has it. Python's own takes `True` for 1 and `False` for 0."""

from __future__ import annotations

from typing import Any

_MOST_REMEMBERED = 64
_CONTAINERS = (dict, list, tuple)

_Flag = tuple[tuple[Any, ...], bool]
"""The path to a 0, a 1 or a bool inside some data, and whether it is a bool."""

_known_flags: dict[int, tuple[object, list[_Flag]]] = {}
"""By the `id` of recorded data, which is kept here so that nothing else can get that `id`."""


def equal(recorded: Any, live: Any) -> bool:
    if recorded != live:
        return False
    return isinstance(recorded, str) or _agrees(_flags(recorded), live)


def same_flags(recorded: Any, live: Any) -> bool:
    """Whether data that Python finds equal is so for JSON too. This is for data that is compared often.

    Every turn of every cassette of an agent has the same list of tools, which is walked only once this way.
    """
    known = _known_flags.get(id(recorded))
    if known is None:
        if len(_known_flags) >= _MOST_REMEMBERED:
            _known_flags.clear()
        known = _known_flags[id(recorded)] = recorded, _flags(recorded)
    return _agrees(known[1], live)


def _agrees(flags: list[_Flag], live: Any) -> bool:
    for path, is_bool in flags:
        value = live
        for key in path:
            value = value[key]
        if (type(value) is bool) != is_bool:
            return False
    return True


def _flags(data: Any) -> list[_Flag]:
    flags: list[_Flag] = []
    to_visit: list[tuple[tuple[Any, ...], Any]] = [((), data)]
    while to_visit:
        path, value = to_visit.pop()
        if isinstance(value, _CONTAINERS):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if type(item) is not str:
                    to_visit.append(((*path, key), item))
        elif value in (0, 1):
            flags.append((path, type(value) is bool))
    return flags
