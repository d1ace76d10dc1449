"""Validators for the files that every run reads, made without importing more of pydantic than its core."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from pydantic_core import SchemaValidator, core_schema

from agentroute.plain_types import core_schema_of

T = TypeVar("T")


def validator_for(shape: type[T], *, is_exact: bool = False) -> Callable[[Any], T]:
    """For dataclasses and TypedDicts of plain types. An exact one converts no value and skips no field."""
    config = core_schema.CoreConfig(strict=is_exact, extra_fields_behavior="forbid" if is_exact else "ignore")
    definitions: dict[type, Any] = {}

    def refer_to(record: Any) -> core_schema.CoreSchema:
        if record not in definitions:
            definitions[record] = None  # It may hold itself.
            fields = {name: core_schema_of(hint, refer_to) for name, hint in get_type_hints(record).items()}
            describe = _dataclass if dataclasses.is_dataclass(record) else _typed_dict
            definitions[record] = {**describe(record, fields), "ref": record.__name__, "config": config}
        return core_schema.definition_reference_schema(record.__name__)

    root = refer_to(shape)
    return SchemaValidator(core_schema.definitions_schema(root, list(definitions.values()))).validate_python


def _typed_dict(record: Any, fields: dict[str, Any]) -> core_schema.CoreSchema:
    return core_schema.typed_dict_schema(
        {
            name: core_schema.typed_dict_field(schema, required=name in record.__required_keys__)
            for name, schema in fields.items()
        }
    )


def _dataclass(record: Any, fields: dict[str, Any]) -> core_schema.CoreSchema:
    for field in dataclasses.fields(record):
        defaults: Any = {"default": field.default, "default_factory": field.default_factory}
        if given := {kind: value for kind, value in defaults.items() if value is not dataclasses.MISSING}:
            fields[field.name] = core_schema.with_default_schema(fields[field.name], **given)
    arguments = core_schema.dataclass_args_schema(
        record.__name__, [core_schema.dataclass_field(name, schema) for name, schema in fields.items()]
    )
    return core_schema.dataclass_schema(record, arguments, list(fields), slots=hasattr(record, "__slots__"))
