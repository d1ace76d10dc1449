"""How much of a stored conversation is sent. The current run is always sent whole."""

from __future__ import annotations

import json
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..agent import Agent
from ..models.base import Message, ModelChoice, message_text
from ..models.settings import RetryPolicy
from ..run import Run

_SUMMARIZE = "Summarize this conversation briefly. Keep every name, number, decision and open question."
_PRIVACY_ROUTING = ("data_collection", "zdr", "only", "ignore")
_BYTES_PER_TOKEN = 4
_TOKENS_PER_ATTACHMENT = 1000


@dataclass(frozen=True)
class HistorySlidingWindow:
    """Sends at most the last `n` messages, from a user message on.

    Example:
        Agent("aide", model=..., memory=Memory(), history=HistorySlidingWindow(40))
    """

    n: int

    def __post_init__(self) -> None:
        _require_count("n", self.n)

    async def select(self, messages: list[Message], run: Run) -> list[Message]:
        return messages[_exchange_start(messages, len(messages) - self.n) :]


@dataclass(frozen=True)
class HistoryTruncate:
    """Sends the latest exchanges that fit, at four bytes a token.

    Example:
        Agent("aide", model=..., memory=Memory(), history=HistoryTruncate(8000))
    """

    max_tokens: int

    def __post_init__(self) -> None:
        _require_count("max_tokens", self.max_tokens)

    async def select(self, messages: list[Message], run: Run) -> list[Message]:
        start, room = len(messages), self.max_tokens
        while start > 0:
            room -= _estimate_tokens(messages[start - 1])
            if room < 0:
                break
            start -= 1
        return messages[_exchange_start(messages, start) :]


@dataclass(frozen=True)
class HistorySummarize:
    """Once more than `max_messages` are unsummarized, `model` sums up all but the last `keep`.

    The summary is stored in the memory, so later runs reuse it.

    Example:
        Agent("aide", model=..., memory=Memory(), history=HistorySummarize("claude-haiku-5.5"))
    """

    model: ModelChoice
    _: KW_ONLY
    max_messages: int = 20
    keep: int = 6

    def __post_init__(self) -> None:
        _require_count("keep", self.keep)
        if self.keep >= self.max_messages:
            raise ValueError(f"keep ({self.keep}) must be less than max_messages ({self.max_messages}).")

    async def select(self, messages: list[Message], run: Run) -> list[Message]:
        # A summary is stored beside the conversation that it sums up, so none is kept for `messages=`.
        memory = run.context.memory if run.has_stored_history else None
        session_id = run.context.session_id
        covers, summary = (0, "") if memory is None else await memory.get_summary(session_id)
        if len(messages) - covers > self.max_messages:
            cut = _exchange_start(messages, len(messages) - self.keep)
            lines = [f"Summary so far: {summary}"] if summary else []
            lines += map(_as_line, messages[covers:cut])
            result = await self._summarizer(run).arun("\n".join(lines))
            covers, summary = cut, result.output
            if memory is not None:
                await memory.set_summary(session_id, covers, summary)
        if not summary:
            return messages
        return [
            Message(role="user", content=f"Summary of our conversation so far:\n{summary}"),
            *messages[covers:],
        ]

    def _summarizer(self, run: Run) -> Agent[str]:
        agent = run.agent
        given: dict[str, Any] = dict(agent.settings or {})
        settings: Any = {name: given[name] for name in RetryPolicy._fields if name in given}
        # The conversation must not reach a host that the agent keeps it from.
        if routing := {
            name: value
            for name, value in (given.get("provider") or {}).items()
            if name in _PRIVACY_ROUTING or self.model == agent.model
        }:
            settings["provider"] = routing
        return Agent(
            f"{agent.name}-summary",
            model=self.model,
            instructions=_SUMMARIZE,
            settings=settings,
            price=agent.price if self.model == agent.model else None,
            api_key=agent.api_key,
            base_url=agent.base_url,
        )


def _exchange_start(messages: list[Message], earliest: int) -> int:
    """The first user message from `earliest` on. Cutting there never parts a call from its result."""
    positions = range(max(earliest, 0), len(messages))
    return next((position for position in positions if messages[position]["role"] == "user"), len(messages))


def _as_line(message: Message) -> str:
    calls = "".join(f" {json.dumps(call['function'])}" for call in message.get("tool_calls", []))
    return f"{message['role']}: {message_text(message)}{calls}"


def _estimate_tokens(message: Message) -> int:
    content = message.get("content")
    attachments = sum("text" not in part for part in content) if isinstance(content, list) else 0
    size = len(_as_line(message).encode(errors="replace"))
    return math.ceil(size / _BYTES_PER_TOKEN) + attachments * _TOKENS_PER_ATTACHMENT


def _require_count(name: str, value: int) -> None:
    if not isinstance(value, int) or value < 0:
        raise ValueError(f"{name} must be a whole number, 0 or more. Got {value!r}.")
