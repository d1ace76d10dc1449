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
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from .errors import look_alike

_TYPE = "$type"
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
        return store_with(value, store)
    except RecursionError:
        raise Unstorable("value that holds itself") from None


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
    return {_TYPE: _name_of(type(value)), "value": content}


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
    if kind is tuple or _is_named_tuple(kind):
        return list(map(store_part, value))
    if isinstance(value, BaseModel):
        return {name: store_part(field) for name, field in value}
    if dataclasses.is_dataclass(kind):
        return {field.name: store_part(getattr(value, field.name)) for field in dataclasses.fields(kind)}
    raise Unstorable(kind.__name__)


def restore(data: Any) -> Any:
    """The value that `store` was given. Raises `LookupError`, `TypeError` or `ValueError` if it cannot."""
    if isinstance(data, list):
        return list(map(restore, data))
    if not isinstance(data, dict):
        return data
    if _TYPE not in data:
        return {key: restore(item) for key, item in data.items()}
    kind, content = _loaded_class(data[_TYPE]), restore(data["value"])
    if kind in _SCALARS:
        _, read = _SCALARS[kind]
        return read(content)
    if kind in (dict, OrderedDict, set, frozenset, tuple) or issubclass(kind, Enum | PurePath):
        return kind(content)
    if _is_named_tuple(kind):
        return kind(*content)
    if issubclass(kind, BaseModel):
        _require_fields(kind, content, set(kind.model_fields))
        return kind.model_construct(**content)  # It was validated when it was first made.
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        _require_fields(kind, content, {field.name for field in dataclasses.fields(kind)})
        made = object.__new__(kind)
        for name, field in content.items():
            object.__setattr__(made, name, field)
        return made
    raise TypeError(f"{kind.__name__} is not a kind of value that is stored")


def store_error(error: BaseException) -> dict[str, Any]:
    """An exception as plain data: its class and text, and those of its attributes that can be stored."""
    fields = {}
    for name, value in {**vars(error), "args": error.args}.items():
        try:
            fields[name] = store(value)
        except Unstorable:
            continue
    if fields.get("args") == store((str(error),)):
        del fields["args"]
    return {"type": _name_of(type(error)), "message": str(error), "fields": fields}


def restore_error(stored: dict[str, Any]) -> Exception:
    """An exception that reads like the stored one, and that an `except` of its class catches."""
    name, text = stored["type"].rpartition(":")[2].rpartition(".")[2], stored["message"]
    fields = restore(stored.get("fields", {}))
    try:
        kind = _loaded_class(stored["type"])
    except LookupError:
        kind = Exception
    # A group cannot be made without its members.
    if not issubclass(kind, Exception) or issubclass(kind, ExceptionGroup):
        kind = Exception
    args = fields.pop("args", (text,))
    for make in (lambda: kind.__new__(kind, *args), lambda: look_alike(kind, name, text)):
        try:
            error: Exception = make()
            error.args = args
            vars(error).update(fields)
            if str(error) == text and type(error).__name__ == name:
                return error
        except Exception:  # The class is anybody's, and may need more than was stored.
            continue
    # pydantic's ValidationError, for one, cannot be subclassed, but can still be caught as a ValueError.
    base = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    return look_alike(base, name, text)


def _require_fields(kind: type, content: dict[str, Any], names: set[str]) -> None:
    if missing := names - content.keys():
        raise ValueError(f"{kind.__name__} now has a field {min(missing)!r}, which was not recorded")


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def _name_of(kind: type) -> str:
    if issubclass(kind, Path):
        return "pathlib:Path"  # Its real class depends on the system.
    # Python 3.13 has pathlib's classes in a private module.
    return f"{kind.__module__.removesuffix('._local')}:{kind.__qualname__}"


def _loaded_class(name: str) -> Any:
    """The class that `_name_of` gave this name. Raises `LookupError` if none is loaded."""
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
