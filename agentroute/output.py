"""Typed output: what the model is asked for, and how its answer is validated."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from .errors import InvalidOutput
from .json_text import json_at
from .models.base import OUTPUT_TOOL, ToolSchema
from .quoted_json import unquote_json
from .schema import describe_problems, portable

_FENCE = re.compile(r"(?:`{3,}|~{3,})(?:json[c5]?)?\s*", re.IGNORECASE)
_CLOSED_FENCE = re.compile(r"```(?:json)?[ \t]*\n(.*)```", re.DOTALL | re.IGNORECASE)


class OutputType:
    """An agent's `output=`: its JSON schema, the tool that stands for it, and its parser.

    Providers want an object at the root of a schema, so a list, a union or a scalar is asked for as the
    field `value` of one.
    """

    def __init__(self, annotation: Any) -> None:
        from pydantic import PydanticUserError, TypeAdapter, create_model

        self.annotation = annotation
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            self._bare_schema = portable(self._adapter.json_schema())
        except PydanticUserError as error:
            reason = error.message.splitlines()[0]
            raise TypeError(f"output={annotation!r} is not a type a model can write: {reason}") from None
        self.schema = self._bare_schema
        self._wrapper: TypeAdapter[Any] | None = None
        if self.schema.get("type") != "object":
            self._wrapper = TypeAdapter(create_model("Answer", value=(annotation, ...)))
            self.schema = portable(self._wrapper.json_schema())
        self.tool = ToolSchema(
            name=OUTPUT_TOOL,
            description="Give your final answer. Call this alone, after any other tools you need.",
            parameters=self.schema,
        )

    @property
    def is_wrapped(self) -> bool:
        """Whether the schema holds the answer in a field called `value`."""
        return self._wrapper is not None

    def allows(self, value: object) -> bool:
        """Whether `value` is of this type as it stands, with no conversion."""
        from pydantic import ValidationError

        try:
            return self._adapter.validate_python(value, strict=True) is value
        except ValidationError:
            return False

    def parse(self, text: str) -> Any:
        """The typed value in a model's answer. Raises `InvalidOutput` with what the model must correct."""
        text = _out_of_fence(text)
        if self._wrapper and re.match(r'\s*\{.*"value"\s*:', text, re.DOTALL):
            return _validate(self._wrapper, self.schema, text).value
        return _validate(self._adapter, self._bare_schema, text)


def _validate(adapter: Any, schema: dict[str, Any], text: str) -> Any:
    from pydantic import ValidationError

    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        if (unquoted := unquote_json(text, schema)) != text:
            return _validate(adapter, schema, unquoted)
        raise InvalidOutput(describe_problems(error)) from None


def _out_of_fence(text: str) -> str:
    """The JSON in the code fence of `text`, closed or not. With no such fence, `text` itself."""
    if text.lstrip().startswith(("{", "[", '"')):
        return text
    if fence := _FENCE.search(text):
        inside = text[fence.end() :]
        with suppress(ValueError):
            # Only a parser can tell where the value ends, since a string in it may hold a fence.
            _, end = json_at(inside)
            if _ends_the_block(inside[end:]):
                return inside[:end]
    closed = _CLOSED_FENCE.search(text)
    return closed[1] if closed else text


def _ends_the_block(rest: str) -> bool:
    """Whether what follows a JSON value shows that it was the whole answer, and not the first of several."""
    rest = rest.strip()
    return not rest or (rest.startswith(("`", "~~~")) and len(_FENCE.findall(rest)) <= 1)
