"""Pricing a call whose provider reported no cost."""

from __future__ import annotations

import math
import re
from contextlib import suppress

from ..usage import Usage
from .base import Price


def check_price(price: Price | None) -> None:
    match price:
        case None:
            return
        case (int() | float() as inward, int() | float() as outward):
            if 0 <= inward < math.inf and 0 <= outward < math.inf:
                return
    raise ValueError(f"price is (input, output) in USD per million tokens, such as (3, 15). Got {price!r}.")


def apply_price(usage: Usage, price: Price | None) -> None:
    """Price an unpriced call at `price`. Without a token count only a free model can be priced."""
    if usage.unpriced_calls and price and (usage.input_tokens or usage.output_tokens or not any(price)):
        _settle(usage, (usage.input_tokens * price[0] + usage.output_tokens * price[1]) / 1e6)


def apply_price_table(usage: Usage, asked: str, answered: str | None) -> None:
    """Price an unpriced call from the genai-prices table, if the model is in it."""
    if not usage.unpriced_calls or not usage.input_tokens or asked.startswith("ollama/"):
        return

    import genai_prices

    cached = min(usage.cached_tokens, usage.input_tokens)
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - cached),
    )
    # A provider's own name for a model is often not in the table. The name we asked for stands in,
    # unless a model of another family answered.
    names = [answered] if answered else []
    if not answered or _family(answered) == _family(asked):
        names.append(asked)
    for name in names:
        with suppress(LookupError):
            found = genai_prices.calc_price(counts, name, provider_id="openrouter" if "/" in name else None)
            if found.total_price or name.endswith(":free"):  # An entry with no prices gives 0.
                _settle(usage, float(found.total_price))
                return


def _settle(usage: Usage, cost: float) -> None:
    usage.total_cost_usd = round(usage.total_cost_usd + cost, 12)
    usage.unpriced_calls = 0


def _family(name: str) -> str:
    return re.split(r"[^a-z]", name.rpartition("/")[2].lower())[0]
