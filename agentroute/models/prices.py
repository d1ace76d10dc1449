"""Pricing a call whose provider reported no cost: at a price that the user gave, or from genai-prices."""

from __future__ import annotations

import ipaddress
import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..usage import LARGEST_TALLY, Usage, token_count
from .base import ListPrice, Price, Receipt
from .error_bodies import as_dict

if TYPE_CHECKING:
    from genai_prices import types as table

_FAR_AHEAD = datetime(2200, 1, 1, tzinfo=UTC)
_UNREADABLE = (LookupError, ValueError, TypeError, ArithmeticError)
# Models that nobody can run at home. At a local address they are behind a gateway, and cost what they cost.
_ONLY_SOLD = re.compile(r"(.*/)?(gpt-(?!oss)|chatgpt|o\d|text-embedding|claude|gemini|grok)", re.IGNORECASE)
_LOCAL_NAME = re.compile(r"[^.:]+|.*\.(localhost|local|internal|lan)")


def check_price(price: Price | None) -> None:
    """Raise ValueError unless `price` is None or two amounts."""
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


def count_tokens(usage: Usage, receipt: Receipt) -> None:
    """Fill in the token counts from `receipt`, unless `usage` has them already."""
    if not usage.input_tokens and (counts := _extract(receipt, None)):
        _take_counts(usage, counts)


def apply_price_table(
    usage: Usage, asked: str, answered: str | None, receipt: Receipt | None = None
) -> ListPrice | None:
    """Price an unpriced call from the genai-prices table, if the model is in it, and return that price.

    `asked` and `answered` are the model's name in the request and in the response. With a `receipt`, all that
    was billed is priced, such as searches, audio and the service tier. Without, only the tokens in `usage`.
    """
    receipt = receipt or Receipt()
    if (
        not usage.unpriced_calls
        or not usage.input_tokens
        or asked.startswith("ollama/")
        or not receipt.is_whole
    ):
        return None
    # A provider's own name for a model is often not in the table. The name we asked for stands in,
    # unless a model of another family answered.
    names = [answered] if answered else []
    if not answered or _family(answered) == _family(asked):
        names.append(asked)
    for name in names:
        with suppress(*_UNREADABLE):
            seller, model = _look_up(name, receipt)
            counts = _extract(receipt, seller) or _counts_in(usage)
            if receipt.web_searches and not model.get_prices(datetime.now(UTC)).web_searches_kcount:
                continue
            cost, price = _cost(seller, model, counts, _tier(receipt.body))
            if cost or name.endswith(":free"):  # An entry with no prices gives 0.
                _take_counts(usage, counts)
                _settle(usage, cost)
                return price
    return None


def _look_up(name: str, receipt: Receipt) -> tuple[table.Provider, table.ModelInfo]:
    """Who sold the call, and their entry for the model. Raises LookupError if either is unknown."""
    from genai_prices.data_snapshot import get_snapshot

    prices, address = get_snapshot(), urlsplit(receipt.url)
    try:
        seller = prices.find_provider(None, None, address._replace(query="").geturl())
    except LookupError:
        if not receipt.seller and _is_local(address.hostname or "") and not _ONLY_SOLD.match(name):
            raise  # A server of the user's own may be free, under the name of a model that others sell.
        seller_id = receipt.seller or ("openrouter" if "/" in name else None)
        try:
            seller = prices.find_provider(name.lower(), seller_id, None)
        except LookupError:
            seller = prices.find_provider(None, receipt.api[0], None)
    return prices.find_provider_model(name, seller, None, None)


def _extract(receipt: Receipt, seller: table.Provider | None) -> table.Usage | None:
    """The counts in a response, as `seller` means them, or else as the API's own company does."""
    reported = as_dict(receipt.body.get("usage"))
    if not (reported or receipt.body.get("usageMetadata")):
        return None

    from genai_prices.data_snapshot import get_snapshot

    company, shape = receipt.api
    readers = [get_snapshot().find_provider(None, company, None)]
    if seller and shape != "default":  # Each company's "default" is another shape.
        readers.insert(0, seller)
    for reader in readers:
        with suppress(*_UNREADABLE):
            counts = reader.extract_usage(receipt.body, api_flavor=shape)[1]
            # Some servers count reasoning within the output, some beside it, and some only in the total.
            counted = int(counts.input_tokens) + int(counts.output_tokens)
            if not 0 <= counted < LARGEST_TALLY:
                return None
            uncounted = (token_count(reported.get("total_tokens")) or counted) - counted
            if uncounted < 0 and reader is not readers[-1]:
                continue
            if uncounted > 0:
                counts.output_tokens = int(counts.output_tokens) + uncounted
            if receipt.web_searches:
                counts.web_searches = receipt.web_searches
            return counts
    return None


def _counts_in(usage: Usage) -> table.Usage:
    import genai_prices

    cached = min(usage.cached_tokens, usage.input_tokens)
    return genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - cached),
    )


def _take_counts(usage: Usage, counts: table.Usage) -> None:
    def tokens(kind: str) -> int:
        return token_count(counts.reported_value(f"{kind}_tokens"))

    usage.input_tokens, usage.output_tokens = tokens("input"), tokens("output")
    usage.cached_tokens = tokens("cache_read") or usage.cached_tokens
    usage.cache_write_tokens = tokens("cache_write") or usage.cache_write_tokens
    usage.reasoning_tokens = tokens("output_reasoning") or usage.reasoning_tokens


def _tier(body: dict[str, Any]) -> dict[str, str]:
    """The service tier and the speed that a response says it was served at."""
    said = body | as_dict(body.get("usage"))
    return {name: said[name] for name in ("service_tier", "speed") if isinstance(said.get(name), str)}


def _cost(
    seller: table.Provider, model: table.ModelInfo, counts: table.Usage, tier: dict[str, str]
) -> tuple[float, ListPrice]:
    """The cost and the price at the dearest hour, of today or after any change that the table announces.

    So a recording is never dearer for having been made later.
    """
    now = datetime.now(UTC)
    hours = range(24) if isinstance(model.prices, list) else [0]
    moments = (day.replace(hour=hour) for day in (now, _FAR_AHEAD) for hour in hours)
    times = {id(model.get_prices(time)): time for time in moments}
    bills = (
        model.calc_price(counts, seller, genai_request_timestamp=time, price_context=tier)
        for time in times.values()
    )
    dearest = max(bills, key=lambda bill: bill.total_price)
    return float(dearest.total_price), _list_price(dearest.model_price)


def _list_price(prices: table.ModelPrice) -> ListPrice:
    def rate(name: str, otherwise: float = 0.0) -> float:
        price = getattr(prices, name, None)
        return otherwise if price is None else float(getattr(price, "base", price))  # It may have tiers.

    plain = rate("input_mtok")
    return plain, rate("cache_read_mtok", plain), rate("cache_write_mtok", plain), rate("output_mtok")


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return bool(_LOCAL_NAME.fullmatch(host))


def _settle(usage: Usage, cost: float) -> None:
    usage.total_cost_usd = round(usage.total_cost_usd + cost, 12)
    usage.unpriced_calls = 0


def _family(name: str) -> str:
    return re.split(r"[^a-z]", name.rpartition("/")[2].lower())[0]
