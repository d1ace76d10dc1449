"""What a finished run returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .models.base import Message
from .usage import Usage

OutputT_co = TypeVar("OutputT_co", covariant=True)


@dataclass(frozen=True, slots=True)
class Result(Generic[OutputT_co]):
    output: OutputT_co
    usage: Usage
    messages: list[Message] = field(repr=False)
    """The conversation as the model saw it, history included and instructions left out."""

    def __str__(self) -> str:
        return str(self.output)
