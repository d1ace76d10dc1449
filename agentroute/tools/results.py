"""Turning what a tool returns into the text that the model reads."""

from __future__ import annotations

from typing import Any

from ..json_text import readable_json


def result_text(value: Any) -> str:
    """A tool's return value as the model reads it: text as it is, anything else as JSON."""
    if isinstance(value, str):
        return str.__str__(value)  # A plain str, also for a member of a str enum.

    from pydantic_core import PydanticSerializationError, to_json

    try:
        return to_json(value, fallback=str, bytes_mode="base64").decode()
    except PydanticSerializationError as error:
        if "surrogates not allowed" not in str(error):
            raise
        return _with_half_surrogates(value)


def _with_half_surrogates(value: Any) -> str:
    """JSON for a value with text that UTF-8 cannot hold, such as half an emoji. That part is escaped."""
    from pydantic import TypeAdapter
    from pydantic_core import to_jsonable_python

    def convert(other: Any) -> Any:
        return to_jsonable_python(other, fallback=str, bytes_mode="base64")

    def with_text_keys(part: Any) -> Any:
        if isinstance(part, dict):
            return {
                key if isinstance(key, str) else str(convert(key)): with_text_keys(item)
                for key, item in part.items()
            }
        if isinstance(part, list | tuple | set | frozenset):
            return [with_text_keys(item) for item in part]
        return part

    plain = with_text_keys(TypeAdapter(Any).dump_python(value))
    return readable_json(plain, default=convert, separators=(",", ":"))
