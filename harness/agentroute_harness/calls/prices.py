"""The prices that a project sets in `[tool.agentroute.prices]`."""

from __future__ import annotations

from collections.abc import Mapping

from agentroute.intercept import Layer
from agentroute.models.base import Price
from agentroute.models.prices import apply_price

from .chain import Call, Flow, Handler, Proceed, Response

__tracebackhide__ = True


class GivenPrices(Handler):
    """Gives a call its model's price. A live reply is priced at it before the price table is asked."""

    layer = Layer.OBSERVE

    def __init__(self, prices: Mapping[str, Price]) -> None:
        self._prices = prices

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        call.price = self._prices.get(call.model)
        response = yield from proceed(call)
        apply_price(response.reply.usage, call.price)  # For a recording from before the price was set.
        return response
