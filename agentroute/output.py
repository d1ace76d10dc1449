"""Typed output: what the model is asked for, and how its answer is validated."""

from __future__ import annotations

import re
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError, create_model

from .errors import Misshapen
from .models.base import OUTPUT_TOOL, ToolSchema
from .schema import describe_problems, portable

_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*)```", re.DOTALL | re.IGNORECASE)


class OutputType:
    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            self.schema = portable(self._adapter.json_schema())
        except PydanticUserError as error:
            reason = error.message.splitlines()[0]
            raise TypeError(f"output={annotation!r} is not a type a model can write: {reason}") from None
        # Providers want an object at the root, so lists, unions and scalars go inside one.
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

    def parse(self, text: str) -> Any:
        """The typed value, or `Retry` with what the model must correct."""
        if not text.lstrip().startswith(("{", "[", '"')) and (fenced := _FENCED.search(text)):
            text = fenced[1]
        try:
            if self._wrapper and re.match(r'\s*\{.*"value"\s*:', text, re.DOTALL):
                return self._wrapper.validate_json(text).value
            return self._adapter.validate_json(text)
        except ValidationError as error:
            raise Misshapen(describe_problems(error)) from None
