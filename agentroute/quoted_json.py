"""Undoing a common slip of models: an object or a list sent as a string that holds its JSON."""

from __future__ import annotations

import json
from typing import Any

Schema = dict[str, Any]


def unquote_json(text: str, schema: Schema) -> str:
    """The JSON `text`, with each string unpacked that stands where `schema` wants an object or a list.

    A string stays wherever the schema also allows a string. With nothing to unpack, `text` itself comes back.

        >>> unquote_json('{"ids": "[1, 2]"}', {"properties": {"ids": {"type": "array"}}})
        '{"ids": [1, 2]}'
    """
    try:
        value = json.loads(text)
        unpacked = _unquote(value, [schema], schema)
        return text if unpacked == value else json.dumps(unpacked)
    except (ValueError, RecursionError):
        return text  # Validation will tell the model what is wrong with it.


def _unquote(value: Any, schemas: list[Any], root: Schema) -> Any:
    """`value` with its strings unpacked. It may fit any one of `schemas`."""
    options = [option for schema in schemas for option in _alternatives(schema, root)]
    if isinstance(value, str):
        value = _unpacked(value, options)
    if isinstance(value, dict):
        objects = [option for option in options if _allows(option, "object")]
        return {
            name: _unquote(field, [_field_schema(option, name) for option in objects], root)
            for name, field in value.items()
        }
    if isinstance(value, list):
        arrays = [option for option in options if _allows(option, "array")]
        return [
            _unquote(item, [_item_schema(option, position) for option in arrays], root)
            for position, item in enumerate(value)
        ]
    return value


def _unpacked(text: str, options: list[Schema]) -> Any:
    if any(_allows(option, "string") for option in options):
        return text
    try:
        value = json.loads(text)
    except ValueError:
        return text
    if isinstance(value, dict) and any(_allows(option, "object") for option in options):
        return value
    if isinstance(value, list) and any(_allows(option, "array") for option in options):
        return value
    return text


def _alternatives(schema: Any, root: Schema) -> list[Schema]:
    """The plain schemas that a union or a reference stands for."""
    if not isinstance(schema, dict):
        return [{}] if schema else []
    if "$ref" in schema:
        name = str(schema["$ref"]).rpartition("/")[2]
        return _alternatives(root if name == "#" else root.get("$defs", {}).get(name, {}), root)
    members = schema.get("anyOf") or schema.get("oneOf")
    if members and "type" not in schema:
        return [option for member in members for option in _alternatives(member, root)]
    return [schema]


def _allows(schema: Schema, json_type: str) -> bool:
    declared = schema.get("type", json_type)
    return json_type in declared if isinstance(declared, list) else bool(declared == json_type)


def _field_schema(schema: Schema, name: str) -> Any:
    return schema.get("properties", {}).get(name, schema.get("additionalProperties", True))


def _item_schema(schema: Schema, position: int) -> Any:
    fixed = schema.get("prefixItems", [])
    return fixed[position] if position < len(fixed) else schema.get("items", True)
