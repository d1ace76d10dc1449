"""Model calls that a cassette of format 1 holds as plain HTTP, because it knew only three APIs."""

from __future__ import annotations

from collections.abc import Callable

from agentroute.errors import ErrorModel
from agentroute.intercept import Layer
from agentroute.models.base import Reply, assistant_message

from ..calls.chain import Call, Flow, Handler, Proceed, Response
from ..providers.messages import HttpRequest, HttpResponse
from ..secrets import Scrubber
from ..transcript.model import Exchange
from .bodies import stored_content
from .sdk_adapter import SdkCall

__tracebackhide__ = True


class PlainHttpCalls(Handler):
    """Answers one call from a plain exchange, if `take` finds one, so that nobody pays to record it again.

    It stands just above the cassette's own handlers, so the call has its place in the trace.
    """

    layer = Layer.RECORD

    def __init__(self, take: Callable[[HttpRequest], Exchange | None], scrubber: Scrubber) -> None:
        self._take = take
        self._scrubber = scrubber

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        assert isinstance(call, SdkCall)
        if (exchange := self._take(call.http.request)) is None:
            return (yield from proceed(call))
        try:
            received = call.http.read_response(_response_in(exchange), self._scrubber, price=call.price)
        except ErrorModel as error:  # Format 1 kept an outage if the test passed.
            return Response(Reply(assistant_message(None), error.usage), error)
        return Response(received.reply, failure=received.failure, wire=received.wire)


def _response_in(exchange: Exchange) -> HttpResponse:
    if "status" not in exchange:
        raise ErrorModel("The connection failed when this was recorded.", kind="unavailable")
    headers = [(name, str(value)) for name, value in exchange.get("headers", {}).items()]
    return HttpResponse(exchange["status"], headers, [stored_content(exchange)], not exchange.get("cut"))
