"""The interface of `Agent(history=...)`."""

from __future__ import annotations

from typing import Protocol

from ..models.base import Message
from ..run import Run


class History(Protocol):
    """Chooses how much of a conversation is sent, as `HistorySlidingWindow` does."""

    async def select(self, messages: list[Message], run: Run) -> list[Message]:
        """The messages to send in place of the earlier `messages`. Called once, as a run starts."""
