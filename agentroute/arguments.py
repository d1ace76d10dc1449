"""From the parameters that a model fills in to their JSON schema and their validator."""

from __future__ import annotations

import math
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from pydantic_core import SchemaValidator, core_schema

from .plain_types import NotPlain, core_schema_of, json_schema_of
from .schema import Schema, portable

_NOT_CALLED = ("cls", "metadata", "serialization", "config", "computed_fields", "members")


class Arguments(NamedTuple):
    schema: Schema
    parse: Callable[[str], dict[str, Any]]
    """From the model's JSON to keyword arguments. Raises pydantic's ValidationError."""
    calls_back: bool
    """Whether parsing may run the user's code, such as a validator."""


def plain_arguments(parameters: list[Parameter]) -> Arguments:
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
    return Arguments(schema | {"type": "object"}, validator.validate_json, calls_back=False)


def rich_arguments(parameters: list[Parameter], tool: str) -> Arguments:
    from pydantic import PydanticUserError, TypeAdapter

    def collect(**arguments: Any) -> dict[str, Any]:
        return arguments

    collect.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    collect.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    try:
        adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(collect)  # type: ignore[arg-type]
        schema = portable(adapter.json_schema())
    except PydanticUserError as error:
        raise TypeError(
            f"Tool {tool} has a parameter that a model cannot fill in: {error.message.splitlines()[0]}\n"
            "Pass such objects in deps, and read them from a parameter annotated Context."
        ) from None
    return Arguments(
        schema, adapter.validate_json, _calls_back(adapter.core_schema, (collect, list, dict, set))
    )


def _calls_back(core: Any, harmless: tuple[object, ...]) -> bool:
    if isinstance(core, list | tuple):
        return any(_calls_back(part, harmless) for part in core)
    if not isinstance(core, dict):
        return callable(core) and core not in harmless
    if core.get("custom_init") or core.get("post_init"):
        return True
    # A mapping with no type of its own is by field name, and a field may be called anything.
    skipped = _NOT_CALLED if isinstance(core.get("type"), str) else ()
    return any(_calls_back(part, harmless) for key, part in core.items() if key not in skipped)


def _is_scalar(value: object) -> bool:
    return value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))
