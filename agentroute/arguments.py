"""From the parameters that a model fills in to their JSON schema and their validator."""

from __future__ import annotations

import math
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from .plain_types import NotPlain, core_schema_of, json_schema_of
from .schema import Schema, portable

Parse = Callable[[str], dict[str, Any]]
"""From the model's JSON to keyword arguments. Raises pydantic's ValidationError."""


def plain_arguments(parameters: list[Parameter]) -> tuple[Schema, Parse]:
    """The same as `rich_arguments`, without importing pydantic, or else `NotPlain`."""
    fields, properties = [], {}
    for parameter in parameters:
        default = parameter.default
        if parameter.kind is Parameter.VAR_KEYWORD:
            raise NotPlain(parameter)
        core = core_schema_of(parameter.annotation)
        described = json_schema_of(core)
        if default is not Parameter.empty:
            if not _is_scalar(default):
                raise NotPlain(default)
            core = core_schema.with_default_schema(core, default=default)
            described = dict(sorted({**described, "default": default}.items()))
        fields.append(core_schema.arguments_parameter(parameter.name, core, mode="keyword_only"))
        properties[parameter.name] = described
    schema: Schema = {"additionalProperties": False, "properties": properties}
    if required := [parameter.name for parameter in parameters if parameter.default is Parameter.empty]:
        schema["required"] = required
    validator = SchemaValidator(core_schema.call_schema(core_schema.arguments_schema(fields), dict))
    return schema | {"type": "object"}, validator.validate_json


def rich_arguments(parameters: list[Parameter], tool: str) -> tuple[Schema, Parse]:
    from pydantic import PydanticUserError, TypeAdapter

    def collect(**arguments: Any) -> dict[str, Any]:
        return arguments

    collect.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    collect.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    try:
        adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(collect)  # type: ignore[arg-type]
        return portable(adapter.json_schema()), adapter.validate_json
    except PydanticUserError as error:
        raise TypeError(
            f"Tool {tool} has a parameter that a model cannot fill in: {error.message.splitlines()[0]}\n"
            "Pass such objects in deps, and read them from a parameter annotated Context."
        ) from None


def _is_scalar(value: object) -> bool:
    return value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))
