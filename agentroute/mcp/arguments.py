"""Checking a call's arguments against an MCP tool's schema, before approval and with no SDK."""

from __future__ import annotations

from typing import Any

from ..errors import Retry
from ..schema import Schema, describe_problems, merged_root
from ..tools import Tool

_CORE_TYPES = {
    "string": ["str"],
    "integer": ["int"],
    "number": ["int", "float"],
    "boolean": ["bool"],
    "array": ["list"],
    "object": ["dict"],
    "null": ["none"],
}


class CheckedTool(Tool[..., Any]):
    """Gives each parameter its JSON type, so that an approver sees what the server will."""

    def validate(self, arguments: str) -> dict[str, Any]:
        from pydantic_core import SchemaValidator, ValidationError, core_schema

        parameters = merged_root(self.schema["parameters"])
        required = parameters.get("required") or []
        fields = {
            name: core_schema.typed_dict_field(_core_schema(schema), required=name in required)
            for name, schema in parameters["properties"].items()
        }
        validator = SchemaValidator(core_schema.typed_dict_schema(fields, extra_behavior="allow"))
        try:
            return dict(validator.validate_python(super().validate(arguments)))
        except ValidationError as error:
            raise Retry(describe_problems(error)) from None


def _core_schema(schema: Schema | bool) -> Any:
    names = _json_types(schema)
    if not names or not all(name in _CORE_TYPES for name in names):
        return {"type": "any"}
    return {"type": "union", "choices": [{"type": core} for name in names for core in _CORE_TYPES[name]]}


def _json_types(schema: Schema | bool) -> list[str]:
    if not isinstance(schema, dict):
        return ["any"]
    if "anyOf" in schema:
        return [name for option in schema["anyOf"] for name in _json_types(option)]
    declared = schema.get("type", "any")
    return declared if isinstance(declared, list) else [declared]
