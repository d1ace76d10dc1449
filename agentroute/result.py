"""What a finished run returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .models.base import Message
from .usage import Usage

OutputT_co = TypeVar("OutputT_co", covariant=True)


@dataclass(frozen=True, slots=True)
class Result(Generic[OutputT_co]):
    """The answer to a run, and what it took. `str(result)` is the answer's text.

    Example:
        result = agent.run("Suggest a city.")
        print(result.output, result.usage.total_cost_usd)
    """

    output: OutputT_co
    usage: Usage
    messages: list[Message] = field(repr=False)
    """The conversation as the model saw it, history included and instructions left out."""
    agent: str = ""
    """The name of the agent that answered, which after a handoff is not the one that was asked."""

    def __str__(self) -> str:
        return str(self.output)
