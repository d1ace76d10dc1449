"""One logged conversation, whatever it was read from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from agentroute.messages import last_user_index
from agentroute.models.base import Message, message_text

from ..evals.tool_answers import ToolAnswer


@dataclass
class Conversation:
    """Messages in chat-completions form, and where they were found."""

    messages: list[Message]
    other_answers: list[ToolAnswer] = field(default_factory=list)
    """What the trace's own tool spans say. The messages may lack a result that no model was sent."""
    history_length: int | None = None
    """How many messages end with the user's last turn, if a later one only seems to be the user's."""
    source: str = ""

    @property
    def last_turn(self) -> int | None:
        """The position of the user's last turn."""
        return last_user_index(self.messages[: self.history_length])


def without_beginnings(conversations: Iterable[Conversation]) -> list[Conversation]:
    """Those that no other goes on from. Each request in a log repeats the messages of those before it."""
    marked = [(conversation, _marks(conversation)) for conversation in conversations]
    continued = {mark for _, marks in marked for mark in marks[:-1]}
    return [conversation for conversation, marks in marked if marks[-1] not in continued]


def _marks(conversation: Conversation) -> list[int]:
    """A hash of each beginning. Instructions play no part, since they may hold the time."""
    said = [(each["role"], message_text(each)) for each in conversation.messages if each["role"] != "system"]
    return list(accumulate(said, lambda mark, message: hash((mark, message)), initial=0))
