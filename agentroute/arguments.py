"""From the parameters that a model fills in to their JSON schema and their validator."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter

from .schema import Schema, portable


class Arguments(NamedTuple):
    schema: Schema
    parse: Callable[[str], dict[str, Any]]
    """From the model's JSON to keyword arguments. Raises pydantic's ValidationError."""


def describe_arguments(parameters: list[Parameter], tool: str) -> Arguments:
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
    return Arguments(schema, adapter.validate_json)
