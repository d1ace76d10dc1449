"""Reading a server's response into what a turn stores."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from agentroute.errors import ErrorModel
from agentroute.json_text import load_json
from agentroute.models.base import ListPrice, Message, Price, Reply, assistant_message
from agentroute.models.error_bodies import as_dict
from agentroute.models.failures import provider_error
from agentroute.models.prices import apply_price, apply_price_table, count_tokens
from agentroute.usage import Usage

from ..secrets import Scrubber
from ..transcript.model import Failure, RequestConfig
from .accounts import learn_account_ids
from .base import ChatProvider, Provider
from .content import as_text, stored_bytes
from .framing import ServerSentEvents, parse_event
from .messages import HttpResponse, header
from .reading import WRONG_SHAPE, Event, Json
from .wire import Packer, escaped

__tracebackhide__ = True


@dataclass(slots=True)
class Received:
    """A response as a turn stores it."""

    reply: Reply
    wire: Json
    failure: Failure | None = None
    """Why the provider turned the request down. The reply is then empty."""
    id: Any = None
    """What the server calls this response."""


@dataclass(slots=True)
class Receiver:
    """Reads the response to one request. `scrubber` is told of the secrets that the response gives away."""

    provider: Provider
    config: RequestConfig
    messages: list[Message]
    scrubber: Scrubber
    price: Price | None

    def read(self, response: HttpResponse) -> Received:
        """Raises ErrorModel for an outage."""
        for name, value in parse_qsl(self.provider.request.url.query):  # A key may be there, and be echoed.
            self.scrubber.parameter(name, value)
        try:
            if response.status >= 300:
                received = self._rejection(response)
            elif isinstance(self.provider, ChatProvider):
                received = self._turn(self.provider, response)
            else:
                received = self._other(response)
        except WRONG_SHAPE as error:
            message = (
                f"The reply from {self.provider.request.url.hostname} does not fit the API that was called "
                f"({error}): {self.scrubber.text(response.content.decode(errors='replace'))[:200]!r}. "
                "Check the base URL."
            )
            raise ErrorModel(message, kind="unavailable", transient=False) from None
        headers = {
            name: value for name in self.provider.kept_headers if (value := header(response.headers, name))
        }
        if headers:
            received.wire["headers"] = headers
        return received

    def _rejection(self, response: HttpResponse) -> Received:
        text = response.content.decode(errors="replace")
        learn_account_ids(text, self.scrubber)
        body: Any = self.scrubber.text(text)
        with suppress(ValueError):
            body = load_json(body)
        reply, failure = _failed_turn(self.provider.read_error(body, response))
        return Received(reply, {"status": response.status, "body": escaped(body)}, failure)

    def _other(self, response: HttpResponse) -> Received:
        """A response that is no reply of a model's is stored as it came."""
        text = as_text(response.content)
        body = as_dict(parse_event(text or ""))
        _raise_if_outage(response, body)
        reply = self.provider.read_reply(body)
        reply.list_price = self._bill(reply.usage, body, None, is_cut=False)
        wire: Json = {"status": response.status, "type": header(response.headers, "content-type")}
        if text is None:
            wire["binary"] = stored_bytes(response.content, self.scrubber)
        else:
            wire["text"] = text
        if not response.is_whole:
            wire["cut"] = True
        return Received(reply, wire)

    def _turn(self, provider: ChatProvider, response: HttpResponse) -> Received:
        events = _events(provider, response)
        body = load_json(response.content) if events is None else provider.assemble(events)
        is_cut = events is not None and not provider.is_complete(events)
        failure = None
        try:
            reply = provider.read_reply(body)
            reply.list_price = self._bill(reply.usage, body, reply.model, is_cut=is_cut)
        except ErrorModel as error:
            if error.usage.model_calls:
                self._bill(error.usage, body, None, is_cut=False)
            reply, failure = _failed_turn(error)
            learn_account_ids(json.dumps(body), self.scrubber)
        if is_cut and response.is_whole and not failure:
            raise ErrorModel("The stream was cut before its end.", kind="unavailable", usage=reply.usage)
        packer = Packer(provider, reply.message, keeps_logprobs=not self._spells_out_secret(reply))
        wire = packer.body(body) if events is None else packer.stream(events)
        if is_cut:
            wire["cut"] = True
        return Received(reply, wire, failure, provider.reply_id(body))

    def _bill(self, usage: Usage, body: Json, answered: str | None, *, is_cut: bool) -> ListPrice | None:
        receipt = self.provider.receipt(body)
        count_tokens(usage, receipt)
        if is_cut:  # The tokens of a stream that was left early have not all been counted.
            return None
        apply_price(usage, self.price or self.provider.default_price(body))
        return apply_price_table(usage, self.config.models[0], answered, receipt)

    def _spells_out_secret(self, reply: Reply) -> bool:
        """Whether log probabilities repeat a secret token by token, where no search would find it."""
        if b"logprobs" not in self.provider.request.body.lower():
            return False
        self.scrubber.data([self.config.instructions, self.messages])
        return bool(self.scrubber.data(reply.message) != reply.message)


def _raise_if_outage(response: HttpResponse, body: Json) -> None:
    """Raise if a response that claims success is a web page, is empty, or reports an outage."""
    is_empty = response.is_whole and not response.content and response.media_type != "text/plain"
    if is_empty or response.media_type == "text/html":
        raise TypeError("it holds no result")
    framing = ServerSentEvents()
    is_stream = response.media_type == framing.media_type
    for event in framing.split(response.content, is_whole=response.is_whole) if is_stream else [body]:
        if _is_error(as_dict(event)) and (error := provider_error(event, advise=False)).is_outage:
            raise error


def _is_error(body: Json) -> bool:
    """Whether `body` has an `error`, or a code and a message with no result beside them."""
    has_result = any(part and isinstance(part, list | dict) for part in body.values())
    has_complaint = body.get("code") and (body.get("message") or body.get("msg"))
    return bool(body.get("error") or (has_complaint and not has_result))


def _events(provider: ChatProvider, response: HttpResponse) -> list[Event] | None:
    """The events of a streamed response, or None for a whole one. Servers label streams carelessly."""
    framing = provider.framing
    is_labelled = response.media_type == framing.media_type != "application/json"
    if not (provider.is_streamed or is_labelled):
        return None
    events = framing.split(response.content, is_whole=response.is_whole)
    return events if events or is_labelled or not response.is_whole else None


def _failed_turn(error: ErrorModel) -> tuple[Reply, Failure]:
    """What stands for the reply when the request was turned down. An outage is raised instead."""
    # A malformed sample ("failed") is the model's own doing, and the user's code decides what follows it.
    if error.is_outage and error.kind != "failed":
        raise error
    return Reply(assistant_message(None), error.usage.copy()), Failure(error.kind, str(error), error.status)
