"""What tools, validators and instruction functions can see of a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

from .memory.store import Memory
from .models.base import Message
from .usage import Usage

DepsT = TypeVar("DepsT", default=Any)


@dataclass(slots=True)
class Context(Generic[DepsT]):
    """The live state of a run, for its tools, validators and instructions. The model never sees it.

    Example:
        @agent.tool
        def balance(ctx: Context[Customer]) -> int:
            return ctx.deps.points
    """

    deps: DepsT = field(default=None, repr=False)  # type: ignore[assignment]
    usage: Usage = field(default_factory=Usage)
    messages: list[Message] = field(default_factory=list, repr=False)
    memory: Memory | None = None
    step: int = 0
    """The current turn, from 1."""
    retry: int = 0
    """How many tool calls and answers have been sent back to the model so far."""
    session_id: str | None = None
