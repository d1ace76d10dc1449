"""`ProviderCall`: one call to a model over HTTP, in any API."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentroute.errors import ErrorModel, FailureKind
from agentroute.models.base import Message, Price, Reply, assistant_message
from agentroute.models.error_bodies import as_dict

from ..secrets import Scrubber
from ..transcript.model import Turn
from ..transcript.pairing import in_call_order
from ..transcript.shapes import check_message
from .aws_signing import signed_again
from .base import ChatProvider, Kind, Provider
from .content import restored_bytes
from .messages import Headers, HttpRequest, HttpResponse
from .reading import WRONG_SHAPE, Event, Json, objects, text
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
    request asks for that. Only a call whose `kind` is "chat" can be swapped, or given a written response.
    """

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._chat = provider if isinstance(provider, ChatProvider) else None
        self.config, messages = provider.read_request()
        for message in messages:
            check_message(message)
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
        return bool(self._chat and self._chat.is_streamed)

    @property
    def closing_pieces(self) -> int:
        return self._chat.closing_pieces if self._chat else 1

    def with_model(self, name: str) -> ProviderCall:
        """The same call to another model. Raises ValueError, with the reason, if there can be none."""
        request = signed_again(self._require_chat().with_model(name))
        return ProviderCall(type(self._provider)(request, json.loads(request.body)))

    def as_read_in(self, replies: Iterable[Message]) -> ProviderCall:
        """The call, read by the rules by which a cassette with these `replies` was recorded."""
        with suppress(*WRONG_SHAPE):
            if self._chat and (older := self._chat.older_reader(replies)):
                return ProviderCall(older)
        return self

    def for_sending(self) -> HttpRequest:
        """The request as it is to be sent. A stream asks for its token counts, so that it has a cost."""
        with suppress(ValueError):  # It cannot be signed again, and so goes as it is.
            if self._chat and (request := self._chat.with_usage()):
                return replace(signed_again(request), original=self.request)
        return self.request

    @property
    def history_key(self) -> str | None:
        """The name of the conversation that the call goes on with, when the server remembers it."""
        return self._chat.history_key if self._chat else None

    def history_keys(self, reply_id: Any) -> list[str]:
        """The names under which the server remembers the conversation once it has replied."""
        return self._chat.history_keys(reply_id) if self._chat else []

    def prepend_history(self, history: list[Message]) -> None:
        """Put the messages that `history_key` stands for in its place."""
        self.messages = in_call_order([*history, *self.messages])
        self._require_chat().forget_history_key(self.config)

    def read_response(
        self, response: HttpResponse, scrubber: Scrubber, seconds: float = 0.0, *, price: Price | None = None
    ) -> Received:
        """What the server answered. Raises ErrorModel for an outage, which is not to be stored."""
        received = Receiver(self._provider, self.config, self.messages, scrubber, price).read(response)
        received.reply.seconds = round(seconds, 3)
        return received

    def piece_ends(self, stream: bytes) -> list[int]:
        """Where in a live stream each of the pieces ends in which `replay` gives it."""
        return self._require_chat().framing.ends(stream)

    def can_replay(self, turn: Turn) -> str | None:
        """None if `turn`, whose request matches, can answer this call. Otherwise the reason why not."""
        wire = turn.wire or {}
        if not (wire or self._chat or turn.is_cancelled):
            return "Its recording has no `wire`, from which the response is made."
        if "events" not in wire or turn.failure or wire.get("cut") or turn.reply.usage.input_tokens:
            return None
        if self._chat and self._chat.asks_for_usage and not was_asked_for_usage(wire):
            return "It now asks for `include_usage`, and was recorded with no token counts."
        return None

    def replay(self, wire: Json | None, reply: Message) -> tuple[HttpResponse, Any]:
        """The recorded response in the form that is now asked for, and what the server called it.

        The response is not whole if it was recorded only as far as it was read.
        """
        try:
            response, reply_id = self._replay(as_dict(wire), reply)
            kept = as_dict(wire).get("headers", {})
            response.headers += [(text(name), text(value)) for name, value in kept.items()]
        except WRONG_SHAPE as error:
            raise DamagedWire(repr(error)) from None
        return response, reply_id

    def write_reply(self, reply: Reply) -> HttpResponse:
        """A response that gives a reply which no server gave, such as a script's."""
        chat = self._require_chat()
        body = chat.write_reply(reply)
        return _stream(chat, chat.events_of(body)) if self.is_streamed else _whole(200, body, [])

    def reply_id_of(self, written: HttpResponse) -> Any:
        """What a response from `write_reply` calls its reply, if a later call could go on from that name."""
        if not self._require_chat().remembers_history:
            return None
        return self.read_response(written, Scrubber()).id

    def write_error(self, error: ErrorModel, *, retry: bool = True) -> HttpResponse:
        """A response for which the SDK raises its own error. With `retry` it may try again, as it would."""
        status = error.status or _STATUS_OF_KIND.get(error.kind, 400)
        body, headers = self._require_chat().write_error(status, str(error))
        if error.retry_after is not None:
            headers = [*headers, ("retry-after", f"{error.retry_after:g}")]
        return _whole(status, body, headers + (_RETRY_AT_ONCE if retry else _NO_RETRY))

    def write_broken_stream(self, reply: Reply | None = None) -> HttpResponse:
        """A response that stops short of its end. In a stream, the text of `reply` comes first."""
        chat = self._require_chat()
        body = chat.write_reply(reply or Reply(assistant_message(None)))
        if not self.is_streamed:
            response = _whole(200, body, [])
            return HttpResponse(200, response.headers, [response.content[:-1]], is_whole=False)
        events = chat.events_of(body)
        while chat.is_complete(events):
            events.pop()
        return _stream(chat, events, is_whole=False)

    def _require_chat(self) -> ChatProvider:
        if self._chat is None:
            raise ValueError(f"agentroute cannot read a call to {self.request.url.path} as a model's turn")
        return self._chat

    def _replay(self, wire: Json, reply: Message) -> tuple[HttpResponse, Any]:
        status, is_whole = int(wire.get("status", 200)), not wire.get("cut")
        unpacker = Unpacker(self._provider, wire, reply)
        if status >= 300:
            return _whole(status, unpacker.body(), _NO_RETRY), None
        if (chat := self._chat) is None:
            content = restored_bytes(wire["binary"]) if "binary" in wire else wire["text"].encode()
            return HttpResponse(status, [("content-type", text(wire["type"]))], [content], is_whole), None
        if chat.is_streamed:
            if "events" in wire:
                events = unpacker.events(wants_usage=chat.asks_for_usage)
            else:
                events = chat.events_of(unpacker.body())
            return _stream(chat, events, is_whole=is_whole), chat.reply_id(next(iter(objects(events)), {}))
        if not is_whole:
            return HttpResponse(status, is_whole=False), None
        body = chat.assemble(unpacker.events(wants_usage=True)) if "events" in wire else unpacker.body()
        return _whole(status, body, []), chat.reply_id(body)


def _stream(chat: ChatProvider, events: list[Event], *, is_whole: bool = True) -> HttpResponse:
    chunks = chat.framing.join(events, is_whole=is_whole)
    return HttpResponse(200, [("content-type", chat.framing.media_type)], chunks, is_whole)


def _whole(status: int, body: Any, headers: Headers) -> HttpResponse:
    kind, content = ("text/plain", body) if isinstance(body, str) else ("application/json", json.dumps(body))
    return HttpResponse(status, [("content-type", kind), *headers], [content.encode(errors="replace")])
