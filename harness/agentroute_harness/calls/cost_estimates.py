"""What a call may cost, before its bill has arrived."""

from __future__ import annotations

from typing import NamedTuple

from agentroute.models.base import message_text
from agentroute.models.prices import apply_price, apply_price_table
from agentroute.usage import Usage

from .chain import Call

_CHARS_PER_TOKEN = 4
_TOKENS_PER_ATTACHMENT = 1500
_USUAL_OUTPUT_TOKENS = 1000


class _Highest(NamedTuple):
    """The most that one model has charged, in USD."""

    for_a_call: float = 0.0
    for_a_token: float = 0.0


class CostEstimates:
    """Learns from each bill. One model's bills say nothing of another, which may cost a thousandfold."""

    def __init__(self) -> None:
        self._highest: dict[str, _Highest] = {}

    def note_bill(self, call: Call, paid: Usage) -> None:
        tokens = paid.input_tokens + paid.output_tokens or prompt_tokens(call) + _USUAL_OUTPUT_TOKENS
        before = self._highest.get(call.model, _Highest())
        self._highest[call.model] = _Highest(
            max(before.for_a_call, paid.total_cost_usd), max(before.for_a_token, paid.total_cost_usd / tokens)
        )

    def likely(self, call: Call) -> float | None:
        """The model's dearest call, or this one at its price if that is more. None if neither is known."""
        usage = Usage(prompt_tokens(call), _USUAL_OUTPUT_TOKENS, unpriced_calls=1)
        apply_price(usage, call.known_price())
        apply_price_table(usage, call.model, None)
        highest = self._highest.get(call.model)
        signs = [cost for cost in (highest and highest.for_a_call, usage.cost) if cost is not None]
        return max(signs, default=None)

    def cautious(self, model: str, tokens: int) -> float | None:
        """For a prompt of so many tokens, though the calls so far were short. None before the first bill."""
        if (highest := self._highest.get(model)) is None:
            return None
        return max(highest.for_a_call, highest.for_a_token * (tokens + _USUAL_OUTPUT_TOKENS))


def prompt_tokens(call: Call) -> int:
    """About how many tokens a call's messages take."""
    chars = len(call.config.instructions) + sum(len(message_text(message)) for message in call.messages)
    contents = (message.get("content") for message in call.messages)
    attachments = sum("text" not in part for parts in contents if isinstance(parts, list) for part in parts)
    return 1 + chars // _CHARS_PER_TOKEN + attachments * _TOKENS_PER_ATTACHMENT
