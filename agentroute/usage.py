"""The tally of tokens, money and model calls."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

LARGEST_TALLY = 10**15
"""No true count of tokens, calls or dollars comes near this, and sums of smaller ones stay finite."""


def token_count(reported: Any) -> int:
    """A number of tokens from a server's response. One that cannot be true counts as not reported."""
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= (count := int(reported)) < LARGEST_TALLY:
            return count
    return 0


@dataclass(slots=True)
class Usage:
    """The tokens, money and model calls that a run has used.

    Cached tokens are part of `input_tokens`, and reasoning tokens part of `output_tokens`.

    Example:
        total = Usage()
        total.add(agent.run("Suggest a city.").usage)
        print(total.model_calls, total.cost)
    """

    input_tokens: int = 0
    output_tokens: int = 0
    total_cost_usd: float = 0.0
    model_calls: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    unpriced_calls: int = 0
    """Calls of unknown cost. While there are any, `total_cost_usd` is only a lower bound."""

    @property
    def cost(self) -> float | None:
        """The cost in USD, or None when that of any call is unknown."""
        return None if self.unpriced_calls else self.total_cost_usd

    @property
    def is_possible(self) -> bool:
        """False for figures that no run can give, as in a file that has been damaged."""
        return all(0 <= getattr(self, name) < LARGEST_TALLY for name in Usage.__dataclass_fields__)

    def add(self, other: Usage) -> None:
        """Fold `other` into this tally."""
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        # Rounding keeps a sum independent of the order in which concurrent calls finish.
        self.total_cost_usd = round(self.total_cost_usd + other.total_cost_usd, 12)
        self.model_calls += other.model_calls
        self.cached_tokens += other.cached_tokens
        self.cache_write_tokens += other.cache_write_tokens
        self.reasoning_tokens += other.reasoning_tokens
        self.unpriced_calls += other.unpriced_calls

    def copy(self) -> Usage:
        """An independent tally with the same figures."""
        return Usage(
            self.input_tokens,
            self.output_tokens,
            self.total_cost_usd,
            self.model_calls,
            self.cached_tokens,
            self.cache_write_tokens,
            self.reasoning_tokens,
            self.unpriced_calls,
        )

    @classmethod
    def total(cls, parts: Iterable[Usage]) -> Usage:
        """A new tally holding the sum of `parts`."""
        total = cls()
        for part in parts:
            total.add(part)
        return total
