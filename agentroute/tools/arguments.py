"""From the parameters that a model fills in to their JSON schema and their validator."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter

from ..schema import Schema, portable


class Arguments(NamedTuple):
    """How one list of parameters is described and checked. Tools share these, so none may be changed."""

    schema: Schema
    parse: Callable[[str], dict[str, Any]]
    """Turns the model's JSON into keyword arguments, or raises pydantic's `ValidationError`."""


def describe_arguments(parameters: tuple[Parameter, ...], tool: str) -> Arguments:
    """The schema and validator of `parameters`. Raises `TypeError` if a model cannot fill one in."""
    try:
        if _is_hashable(parameters):
            return _build_once(parameters, repr(parameters))
        return _build(parameters)
    except PydanticUserError as error:
        raise TypeError(
            f"Tool {tool} has a parameter that a model cannot fill in: {error.message.splitlines()[0]}\n"
            "Pass such objects in deps, and read them from a parameter annotated Context."
        ) from None


@lru_cache(maxsize=1024)
def _build_once(parameters: tuple[Parameter, ...], spelling: str) -> Arguments:
    """Spares the work when an agent is built anew for each request or test.

    `spelling` keeps apart what compares equal but is described differently, such as defaults of 1 and True.
    """
    return _build(parameters)


def _build(parameters: tuple[Parameter, ...]) -> Arguments:
    def collect(**arguments: Any) -> dict[str, Any]:
        return arguments

    collect.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    collect.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(collect)  # type: ignore[arg-type]
    return Arguments(portable(adapter.json_schema()), adapter.validate_json)


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True
