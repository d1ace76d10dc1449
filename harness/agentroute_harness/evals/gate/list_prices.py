"""Comparing costs at one set of prices, so that a new version of the price table does not move the gate.

A call that the table priced stores the unit prices with it, and a line of the baseline keeps those that it
first met. A later sample is gated on what it would have cost at those.
"""

from __future__ import annotations

from collections.abc import Iterable

from agentroute.models.base import ListPrice

from ...transcript.contents import every_run
from ...transcript.model import Transcript
from ..baseline.entry import BaselineCase
from ..results import Attempt, ListedCost


def listed_costs(transcript: Transcript) -> list[ListedCost]:
    """The target's calls in `transcript` that the table priced, summed by model and price."""
    found: dict[tuple[str, ListPrice], ListedCost] = {}
    runs = (run for run in every_run(transcript) if run.role not in ("judge", "user"))
    for turn in (turn for run in runs for turn in run.turns):
        if price := turn.reply.list_price:
            model = turn.reply.model or turn.request.config.models[turn.fallback]
            found.setdefault((model, price), ListedCost(model, price)).usage.add(turn.reply.usage)
    return list(found.values())


def cost_at_prices_of(line: BaselineCase | None, attempt: Attempt) -> float | None:
    """The cost of `attempt`, had the table's prices stayed as `line` has them."""
    cost = attempt.usage.cost
    if cost is None or line is None:
        return cost
    for listed in attempt.listed:
        now = _token_cost(listed, listed.price)
        if now and listed.model in line.prices:
            # As a share, since the cost may also hold a service tier's factor.
            cost += listed.usage.total_cost_usd * (_token_cost(listed, line.prices[listed.model]) / now - 1)
    return max(0.0, round(cost, 12))


def prices_to_keep(line: BaselineCase | None, attempts: Iterable[Attempt]) -> dict[str, ListPrice]:
    """Those of `line`, and for any other model the price that `attempts` met."""
    met = {listed.model: listed.price for attempt in attempts for listed in attempt.listed}
    return dict(sorted((met | (line.prices if line else {})).items()))


def _token_cost(listed: ListedCost, price: ListPrice) -> float:
    usage = listed.usage
    uncached = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
    tokens = uncached, usage.cached_tokens, usage.cache_write_tokens, usage.output_tokens
    return sum(count * each for count, each in zip(tokens, price, strict=True))
