"""`ProviderCall`: one call to a model over HTTP, in any API."""

from __future__ import annotations

import json
from typing import Any

from agentroute.errors import ErrorModel, FailureKind
from agentroute.models.base import Message, Reply, assistant_message
from agentroute.models.error_bodies import as_dict

from ..secrets import Scrubber
from ..transcript.model import Turn
from ..transcript.pairing import in_call_order
from .base import Kind, Provider
from .messages import Headers, HttpRequest, HttpResponse
from .reading import WRONG_SHAPE, Event, Json, objects
from .receiving import Received, Receiver
from .wire import Unpacker, was_asked_for_usage

__tracebackhide__ = True

_STATUS_OF_KIND: dict[FailureKind, int] = {
    "auth": 401,
    "balance": 402,
    "unknown_model": 404,
    "timeout": 504,
    "rate_limit": 429,
    "unavailable": 503,
}
# Headers that the SDKs of OpenAI, Anthropic and many others obey. They take a wait of 0 for no wait given.
_NO_RETRY = [("x-should-retry", "false")]
_RETRY_AT_ONCE = [("retry-after-ms", "1")]


class DamagedWire(ValueError):
    """A turn's `wire` is not what was written, so no response can be made from it."""


class ProviderCall:
    """A request that a provider has read, and the ways to answer it.

    `registry.read_call` makes one for each request. `config` and `messages` are the request in a transcript's
    terms. The answer is either read from the server's response, with `read_response`, or written as a
    response for the client, with `replay` or one of the `write_` methods. A response is streamed whenever the
    request asks for that.
    """

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self.config, messages = provider.read_request()
        self.messages = in_call_order(messages)

    @property
    def request(self) -> HttpRequest:
        return self._provider.request

    @property
    def agent(self) -> str:
        """The name that its run has in a trace."""
        return self._provider.agent

    @property
    def kind(self) -> Kind:
        return self._provider.kind

    @property
    def is_streamed(self) -> bool:
        return self._provider.is_streamed

    def with_model(self, name: str) -> ProviderCall:
        """The same call to another model. Raises ValueError, with the reason, if there can be none."""
        request = self._provider.with_model(name)
        return ProviderCall(type(self._provider)(request, json.loads(request.body)))

    def for_sending(self) -> HttpRequest:
        """The request as it is to be sent to the server."""
        return self.request

    @property
    def history_key(self) -> str | None:
        """The name of the conversation that the call goes on with, when the server remembers it."""
        return self._provider.history_key

    def history_keys(self, reply_id: Any) -> list[str]:
        """The names under which the server remembers the conversation once it has replied."""
        return self._provider.history_keys(reply_id)

    def prepend_history(self, history: list[Message]) -> None:
        """Put the messages that `history_key` stands for in its place."""
        self.messages = in_call_order([*history, *self.messages])
        self._provider.forget_history_key(self.config)

    def read_response(self, response: HttpResponse, scrubber: Scrubber, seconds: float = 0.0) -> Received:
        """What the server answered. Raises ErrorModel for an outage, which is not to be stored."""
        received = Receiver(self._provider, self.config, self.messages, scrubber).read(response)
        received.reply.seconds = round(seconds, 3)
        return received

    def can_replay(self, turn: Turn) -> str | None:
        """None if `turn`, whose request matches, can answer this call. Otherwise the reason why not."""
        wire = turn.wire or {}
        if "events" not in wire or turn.failure or wire.get("cut") or turn.reply.usage.input_tokens:
            return None
        if self._provider.asks_for_usage and not was_asked_for_usage(wire):
            return "It now asks for `include_usage`, and was recorded with no token counts."
        return None

    def replay(self, wire: Json | None, reply: Message) -> tuple[HttpResponse, Any]:
        """The recorded response in the form that is now asked for, and what the server called it.

        The response is not whole if it was recorded only as far as it was read.
        """
        try:
            return self._replay(as_dict(wire), reply)
        except WRONG_SHAPE as error:
            raise DamagedWire(repr(error)) from None

    def write_reply(self, reply: Reply) -> HttpResponse:
        """A response that gives a reply which no server gave, such as a script's."""
        body = self._provider.write_reply(reply)
        return self._stream(self._provider.events_of(body)) if self.is_streamed else _whole(200, body, [])

    def reply_id_of(self, written: HttpResponse) -> Any:
        """What a response from `write_reply` calls its reply, if a later call could go on from that name."""
        return self.read_response(written, Scrubber()).id if self.history_keys("any id") else None

    def write_error(self, error: ErrorModel, *, retry: bool = True) -> HttpResponse:
        """A response for which the SDK raises its own error. With `retry` it may try again, as it would."""
        status = error.status or _STATUS_OF_KIND.get(error.kind, 400)
        body, headers = self._provider.write_error(status, str(error))
        if error.retry_after is not None:
            headers = [*headers, ("retry-after", f"{error.retry_after:g}")]
        return _whole(status, body, headers + (_RETRY_AT_ONCE if retry else _NO_RETRY))

    def write_broken_stream(self, reply: Reply | None = None) -> HttpResponse:
        """A response that stops short of its end. In a stream, the text of `reply` comes first."""
        body = self._provider.write_reply(reply or Reply(assistant_message(None)))
        if not self.is_streamed:
            response = _whole(200, body, [])
            return HttpResponse(200, response.headers, [response.content[:-1]], is_whole=False)
        events = self._provider.events_of(body)
        while self._provider.is_complete(events):
            events.pop()
        return self._stream(events, is_whole=False)

    def _replay(self, wire: Json, reply: Message) -> tuple[HttpResponse, Any]:
        provider, unpacker = self._provider, Unpacker(self._provider, wire, reply)
        status, is_whole = int(wire.get("status", 200)), not wire.get("cut")
        if self.is_streamed and status == 200:
            events = unpacker.events() if "events" in wire else provider.events_of(unpacker.body())
            response, first = self._stream(events, is_whole=is_whole), next(iter(objects(events)), {})
        elif is_whole:
            body = provider.assemble(unpacker.events()) if "events" in wire else unpacker.body()
            response, first = _whole(status, body, _NO_RETRY), as_dict(body)
        else:
            response, first = HttpResponse(status, is_whole=False), {}
        response.headers += [(str(name), str(value)) for name, value in wire.get("headers", {}).items()]
        return response, provider.reply_id(first)

    def _stream(self, events: list[Event], *, is_whole: bool = True) -> HttpResponse:
        framing = self._provider.framing
        chunks = framing.join(events, is_whole=is_whole)
        return HttpResponse(200, [("content-type", framing.media_type)], chunks, is_whole)


def _whole(status: int, body: Any, headers: Headers) -> HttpResponse:
    kind, text = ("text/plain", body) if isinstance(body, str) else ("application/json", json.dumps(body))
    return HttpResponse(status, [("content-type", kind), *headers], [text.encode(errors="replace")])
