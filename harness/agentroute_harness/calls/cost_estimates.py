"""What a call may cost, before its bill has arrived."""

from __future__ import annotations

from typing import NamedTuple

from agentroute.models.base import message_text
from agentroute.models.error_bodies import as_dict
from agentroute.models.prices import apply_price, apply_price_table
from agentroute.usage import Usage, token_count

from ..text import plain_spelling
from .chain import Call

_CHARS_PER_TOKEN = 4
_TOKENS_PER_ATTACHMENT = 1500
_USUAL_OUTPUT_TOKENS = 1000
_LONGEST_OUTPUT_TOKENS = 128_000
"""The output limit of the large models. The price table has none for each model."""
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_REPLY_COUNTS = ("n", "candidate_count")
_OUTPUT_WEIGHT = 5
"""How many input tokens one of output commonly costs."""
_CACHE_DISCOUNT = 0.9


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
        read = paid.input_tokens - _CACHE_DISCOUNT * min(paid.cached_tokens, paid.input_tokens)
        written = paid.output_tokens
        if not (read or written):
            read, written = prompt_tokens(call), _USUAL_OUTPUT_TOKENS
        cost, before = paid.total_cost_usd, self._highest.get(call.model, _Highest())
        self._highest[call.model] = _Highest(
            for_a_call=max(before.for_a_call, cost),
            for_a_token=max(before.for_a_token, cost / (read + written)),
            for_a_weighted_token=max(before.for_a_weighted_token, cost / (read + _OUTPUT_WEIGHT * written)),
        )

    def likely(self, call: Call) -> float | None:
        """The model's dearest call, or this one at its price if that is more. None if neither is known."""
        highest = self._highest.get(call.model)
        listed = listed_cost(call, prompt_tokens(call), _USUAL_OUTPUT_TOKENS)
        signs = [cost for cost in (highest and highest.for_a_call, listed) if cost is not None]
        return max(signs, default=None)

    def worst(self, model: str, input_tokens: int, output_tokens: int) -> float | None:
        """So many tokens, at the highest rates that `model` has charged. None before its first bill."""
        if (highest := self._highest.get(model)) is None:
            return None
        return max(
            highest.for_a_call,
            highest.for_a_token * (input_tokens + output_tokens),
            highest.for_a_weighted_token * (input_tokens + _OUTPUT_WEIGHT * output_tokens),
        )


def listed_cost(call: Call, input_tokens: int, output_tokens: int) -> float | None:
    """So many tokens, at the price of the call's model. None if it has none."""
    usage = Usage(input_tokens, output_tokens, unpriced_calls=1)
    apply_price(usage, call.known_price())
    apply_price_table(usage, call.model, None)
    return usage.cost


def most_output_tokens(call: Call) -> int:
    """The most that a model may write for a call. Earlier replies, however short, say nothing of that."""
    if "operation" in call.config.settings:  # It is no chat, but a service such as embedding or reranking.
        return _USUAL_OUTPUT_TOKENS
    limit = _number_among(call, _OUTPUT_LIMITS) or _LONGEST_OUTPUT_TOKENS
    return limit * (_number_among(call, _REPLY_COUNTS) or 1)


def _number_among(call: Call, names: tuple[str, ...]) -> int:
    """The highest number that a call sets under one of `names`, however it is spelt, or else 0."""
    settings = call.config.settings | as_dict(call.config.settings.get("extra_body"))
    spellings = set(map(plain_spelling, names))
    values = [value for name, value in settings.items() if plain_spelling(name) in spellings]
    return max(map(token_count, values), default=0)


def prompt_tokens(call: Call) -> int:
    """About how many tokens a call's messages take."""
    chars = len(call.config.instructions) + sum(len(message_text(message)) for message in call.messages)
    contents = (message.get("content") for message in call.messages)
    attachments = sum("text" not in part for parts in contents if isinstance(parts, list) for part in parts)
    return 1 + chars // _CHARS_PER_TOKEN + attachments * _TOKENS_PER_ATTACHMENT
