"""Schemas for types that JSON has by itself, made with pydantic's core alone.

Importing the rest of pydantic takes longer than replaying a hundred tests, and most tools need none of it.
The schemas are those that pydantic would make.
"""

from __future__ import annotations

from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

from .schema import Schema

_SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


class NotPlain(Exception):
    """Only pydantic itself can describe this."""


def _refuse(hint: Any) -> NoReturn:
    raise NotPlain(hint)


def core_schema_of(hint: Any, otherwise: Callable[[Any], Any] = _refuse) -> Any:
    """What validates `hint`. Any part of it that is not plain is passed to `otherwise`."""
    if hint is Any:
        return {"type": "any"}
    if hint in (str, int, float, bool):
        return {"type": hint.__name__}
    origin, members = get_origin(hint) or hint, get_args(hint)
    if origin is Literal and {type(member) for member in members} in ({str}, {int}):
        return {"type": "literal", "expected": list(members)}
    if origin not in (list, dict, Union, UnionType):
        return otherwise(hint)
    match [core_schema_of(member, otherwise) for member in members if member is not NoneType]:
        case [_, *_] as choices if origin in (Union, UnionType):
            either = {"type": "union", "choices": choices} if len(choices) > 1 else choices[0]
            return {"type": "nullable", "schema": either} if NoneType in members else either
        case _ if NoneType in members:
            return otherwise(hint)
        case [] | [_] as items if origin is list:
            return {"type": "list", "items_schema": items[0] if items else {"type": "any"}}
        case [] | [_, _] as pair if origin is dict:
            keys, values = pair or [{"type": "any"}] * 2
            return {"type": "dict", "keys_schema": keys, "values_schema": values}
    return otherwise(hint)


def json_schema_of(core: Any) -> Schema:
    """What a model is told of a plain core schema."""
    match core:
        case {"type": "any"}:
            return {}
        case {"type": kind} if kind in _SCALARS:
            return {"type": _SCALARS[kind]}
        case {"type": "literal", "expected": [first, _, *_] as values}:
            return {"enum": values, "type": _SCALARS[type(first).__name__]}
        case {"type": "list", "items_schema": items}:
            return {"items": json_schema_of(items), "type": "array"}
        case {"type": "dict", "keys_schema": {"type": "str" | "any"}, "values_schema": values}:
            return {"additionalProperties": json_schema_of(values) or True, "type": "object"}
        case {"type": "union", "choices": choices} if all(each["type"] in _SCALARS for each in choices):
            return {"anyOf": list(map(json_schema_of, choices))}
        case {"type": "nullable", "schema": inner} if described := json_schema_of(inner):
            return {"anyOf": [*described.get("anyOf", [described]), {"type": "null"}]}
    raise NotPlain(core)
