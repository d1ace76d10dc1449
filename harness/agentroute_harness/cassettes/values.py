"""Python values as plain data and back, for the arguments and results of `recorded` functions.

JSON's own types are stored as they are. Any other value becomes a mapping whose `$type` names its class:

    date(2027, 1, 2)    {"$type": "datetime:date", "value": "2027-01-02"}
    Point(x=1, y=2)     {"$type": "shapes:Point", "value": {"x": 1, "y": 2}}

Reading imports nothing and unpickles nothing. It makes only the kinds of value listed here, from classes that
the process has loaded already.
"""

from __future__ import annotations

import dataclasses
import math
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from ..secrets.finding.names import kind_of

_TYPE = "$type"
_FIELDS_SET = "fields_set"
_LARGEST_PLAIN_INT = 2**63 - 1


class Unstorable(Exception):
    """A value is of a kind that cannot be stored. The message is the name of its class."""


def _write_datetime(moment: datetime) -> str:
    zone = f" {moment.tzinfo.key}" if isinstance(moment.tzinfo, ZoneInfo) else ""
    return moment.isoformat() + zone


def _read_datetime(text: str) -> datetime:
    written, _, zone = text.partition(" ")
    moment = datetime.fromisoformat(written)
    return moment.astimezone(ZoneInfo(zone)) if zone else moment


# For each class: how a value becomes plain data, and how that becomes a value again.
_SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    int: (hex, lambda text: int(text, 16)),
    float: (repr, float),
    # As text, not base64, so that a secret in it is still found.
    bytes: (lambda data: data.decode("latin-1"), lambda text: text.encode("latin-1")),
    datetime: (_write_datetime, _read_datetime),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (lambda span: [span.days, span.seconds, span.microseconds], lambda parts: timedelta(*parts)),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
}


def store(value: Any) -> Any:
    """`value` as plain data from which `restore` makes an equal one. Raises `Unstorable`."""
    try:
        stored = store_with(value, store)
        if state := store_what_can_be(_state_beside_fields(value)):
            stored["state"] = state
    except RecursionError:
        raise Unstorable("value that holds itself") from None
    return stored


def store_what_can_be(attributes: dict[str, Any]) -> dict[str, Any]:
    """`attributes` as plain data, without those that cannot be stored."""
    stored = {}
    for name, value in attributes.items():
        with suppress(Unstorable):
            stored[name] = store(value)
    return stored


def is_storable_kind(kind: type) -> bool:
    """Whether a value of this class can be stored, if all that it holds can."""
    if kind in (str, bool, list, dict, OrderedDict, set, frozenset, tuple, *_SCALARS):
        return True
    return (
        issubclass(kind, Enum | PurePath | BaseModel)
        or _is_named_tuple(kind)
        or dataclasses.is_dataclass(kind)
    )


def typed(value: Any, content: Any) -> dict[str, Any]:
    """`content`, marked with the class of `value`."""
    return {_TYPE: name_of(type(value)), "value": content}


def store_with(value: Any, store_part: Callable[[Any], Any]) -> Any:
    """`value` as plain data, with `store_part` for each value inside it. Raises `Unstorable`."""
    kind = type(value)
    if is_plain(value):
        return value
    if kind is list:
        return list(map(store_part, value))
    if kind is dict and all(type(key) is str and not key.startswith("$") for key in value):
        return {key: store_part(item) for key, item in value.items()}
    return typed(value, _content(value, store_part))


def is_plain(value: Any) -> bool:
    """Whether `value` is stored as it is."""
    if type(value) is int:
        return abs(value) <= _LARGEST_PLAIN_INT
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (str, bool)


def _content(value: Any, store_part: Callable[[Any], Any]) -> Any:
    kind = type(value)
    if kind in _SCALARS:
        write, _ = _SCALARS[kind]
        return write(value)
    if isinstance(value, Enum):
        return store_part(value.value)
    if isinstance(value, PurePath):
        return value.as_posix()
    if kind in (dict, OrderedDict):
        return [[store_part(key), store_part(item)] for key, item in value.items()]
    if kind in (set, frozenset):
        return sorted(map(store_part, value), key=repr)  # A set's own order differs between processes.
    if _is_named_tuple(kind) and any(map(kind_of, value._fields)):  # A secret is found by its name.
        return {name: store_part(item) for name, item in value._asdict().items()}
    if kind is tuple or _is_named_tuple(kind):
        return list(map(store_part, value))
    if isinstance(value, BaseModel):
        return {name: store_part(field) for name, field in value}
    if dataclasses.is_dataclass(kind):
        return {field.name: store_part(getattr(value, field.name)) for field in dataclasses.fields(kind)}
    raise Unstorable(kind.__name__)


def _state_beside_fields(value: Any) -> dict[str, Any]:
    """What else a dataclass or a model holds, such as the attributes that `__post_init__` set."""
    if isinstance(value, BaseModel):
        has_all_set = value.model_fields_set == {name for name, _ in value}
        fields_set = {} if has_all_set else {_FIELDS_SET: sorted(value.model_fields_set)}
        return fields_set | (value.__pydantic_private__ or {})
    if dataclasses.is_dataclass(type(value)):
        fields = {field.name for field in dataclasses.fields(value)}
        return {name: part for name, part in getattr(value, "__dict__", {}).items() if name not in fields}
    return {}


def restore(data: Any) -> Any:
    """The value that `store` was given. Raises `LookupError`, `TypeError` or `ValueError` if it cannot."""
    if isinstance(data, list):
        return list(map(restore, data))
    if not isinstance(data, dict):
        return data
    if _TYPE not in data:
        return {key: restore(item) for key, item in data.items()}
    kind, content = loaded_class(data[_TYPE]), restore(data["value"])
    if kind in _SCALARS:
        _, read = _SCALARS[kind]
        return read(content)
    if kind in (dict, OrderedDict, set, frozenset, tuple) or issubclass(kind, Enum | PurePath):
        return kind(content)
    if _is_named_tuple(kind):
        return kind(**content) if isinstance(content, dict) else kind(*content)
    state = dict(restore(data.get("state", {})))
    if issubclass(kind, BaseModel):
        _require_fields(kind, content, set(kind.model_fields))
        fields_set = set(state.pop(_FIELDS_SET, content))
        model = kind.model_construct(_fields_set=fields_set, **content)  # It was validated when first made.
        if model.__pydantic_private__ is not None:
            model.__pydantic_private__.update(state)
        return model
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        _require_fields(kind, content, {field.name for field in dataclasses.fields(kind)})
        made = object.__new__(kind)
        for name, field in {**content, **state}.items():
            object.__setattr__(made, name, field)
        return made
    raise TypeError(f"{kind.__name__} is not a kind of value that is stored")


def _require_fields(kind: type, content: dict[str, Any], names: set[str]) -> None:
    if missing := names - content.keys():
        raise ValueError(f"{kind.__name__} now has a field {min(missing)!r}, which was not recorded")


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def name_of(kind: type) -> str:
    """The name under which a class is stored."""
    if issubclass(kind, Path):
        return "pathlib:Path"  # Its real class depends on the system.
    # Python 3.13 has pathlib's classes in a private module.
    return f"{kind.__module__.removesuffix('._local')}:{kind.__qualname__}"


def loaded_class(name: str) -> Any:
    """The class that `name_of` gave this name. Raises `LookupError` if none is loaded."""
    module, _, qualified = str(name).partition(":")  # A damaged file may hold anything here.
    found: object = sys.modules.get(module)
    for part in qualified.split("."):
        found = getattr(found, "__dict__", {}).get(part)  # Not getattr, which may import lazily.
    if isinstance(found, type):
        return found
    # One that was defined in a function is in no module. It may have been defined anew for each call.
    alike = [kind for kind in _subclasses(object) if kind.__qualname__ == qualified]
    if alike := [kind for kind in alike if kind.__module__ == module]:
        return alike[-1]
    raise LookupError(f"no class {qualified} of the module {module} is loaded")


def _subclasses(kind: type) -> Iterator[type]:
    direct: list[type] = type.__subclasses__(kind)
    for subclass in direct:
        yield subclass
        yield from _subclasses(subclass)
