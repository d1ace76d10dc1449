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
_LONG_OUTPUT_TOKENS = 4000
_LONGEST_OUTPUT_TOKENS = 16_000
"""A higher limit is most often just the model's own maximum."""
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens")
_OUTPUT_WEIGHT = 5
"""How many input tokens one of output commonly costs."""


class _Highest(NamedTuple):
    """The most that one model has charged, in USD."""

    for_a_call: float = 0.0
    for_a_token: float = 0.0
    for_a_weighted_token: float = 0.0


class CostEstimates:
    """Learns from each bill. One model's bills say nothing of another, which may cost a thousandfold."""

    def __init__(self) -> None:
        self._highest: dict[str, _Highest] = {}

    def note_bill(self, call: Call, paid: Usage) -> None:
        tokens = paid.input_tokens + paid.output_tokens or prompt_tokens(call) + _USUAL_OUTPUT_TOKENS
        weighted = tokens + (_OUTPUT_WEIGHT - 1) * paid.output_tokens
        cost, before = paid.total_cost_usd, self._highest.get(call.model, _Highest())
        self._highest[call.model] = _Highest(
            for_a_call=max(before.for_a_call, cost),
            for_a_token=max(before.for_a_token, cost / tokens),
            for_a_weighted_token=max(before.for_a_weighted_token, cost / weighted),
        )

    def likely(self, call: Call) -> float | None:
        """The model's dearest call, or this one at its price if that is more. None if neither is known."""
        highest = self._highest.get(call.model)
        listed = _at_its_price(call, prompt_tokens(call), _USUAL_OUTPUT_TOKENS)
        signs = [cost for cost in (highest and highest.for_a_call, listed) if cost is not None]
        return max(signs, default=None)

    def cautious(self, call: Call, tokens: int) -> float | None:
        """With a prompt of `tokens` and a long reply, whatever came so far. None before the first bill."""
        if (highest := self._highest.get(call.model)) is None:
            return None
        output = _long_output(call)
        return max(
            highest.for_a_call,
            highest.for_a_token * (tokens + output),
            highest.for_a_weighted_token * (tokens + _OUTPUT_WEIGHT * output),
        )


def listed_cost(call: Call, tokens: int) -> float | None:
    """With a prompt of `tokens` and a long reply, at the model's price. None if it has none."""
    return _at_its_price(call, tokens, _long_output(call))


def _at_its_price(call: Call, input_tokens: int, output_tokens: int) -> float | None:
    usage = Usage(input_tokens, output_tokens, unpriced_calls=1)
    apply_price(usage, call.known_price())
    apply_price_table(usage, call.model, None)
    return usage.cost


def _long_output(call: Call) -> int:
    for limit in map(call.config.settings.get, _OUTPUT_LIMITS):
        if isinstance(limit, int):
            return min(limit, _LONGEST_OUTPUT_TOKENS)
    return _LONG_OUTPUT_TOKENS


def prompt_tokens(call: Call) -> int:
    """About how many tokens a call's messages take."""
    chars = len(call.config.instructions) + sum(len(message_text(message)) for message in call.messages)
    contents = (message.get("content") for message in call.messages)
    attachments = sum("text" not in part for parts in contents if isinstance(parts, list) for part in parts)
    return 1 + chars // _CHARS_PER_TOKEN + attachments * _TOKENS_PER_ATTACHMENT
