"""What tools, validators and instruction functions can see of a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .usage import Usage

if TYPE_CHECKING:
    import typing_extensions

    from .memory.store import Memory
    from .models.base import Message

    DepsT = typing_extensions.TypeVar("DepsT", default=Any)
else:
    DepsT = TypeVar("DepsT")


@dataclass(slots=True)
class Context(Generic[DepsT]):
    """One live instance a run. The model never sees it."""

    deps: DepsT = field(default=None, repr=False)  # type: ignore[assignment]
    usage: Usage = field(default_factory=Usage)
    messages: list[Message] = field(default_factory=list, repr=False)
    memory: Memory | None = None
    step: int = 0
    """The current turn, from 1."""
    retry: int = 0
    """How many tool calls and answers have been sent back to the model so far."""
    session_id: str | None = None
