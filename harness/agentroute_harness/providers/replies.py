"""From the response to another SDK's call to a turn, and from a turn back to a response."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.client import responses as reasons
from typing import Any

from agentroute.errors import ErrorModel
from agentroute.models.base import Message, Reply
from agentroute.models.failures import as_dict, provider_error
from agentroute.models.prices import apply_price_table
from agentroute.models.replies import expecting_completion, parse_json

from ..http.bodies import content_of, learn_from_json
from ..http.messages import Answer, Capture, header
from ..secrets import Scrubber
from ..transcript.model import Failure, Turn
from ..transcript.tracer import failed_reply
from .common import Json, asks_for_usage, objects
from .dialects import Call
from .wire import Packer, Unpacker, join_events, split_events, was_asked_for_usage

__tracebackhide__ = True


@dataclass(slots=True)
class Received:
    reply: Reply
    wire: Json
    failure: Failure | None = None
    id: Any = None
    """What the server calls this response."""


def receive(call: Call, capture: Capture, scrubber: Scrubber) -> Received:
    """Raises ErrorModel for an outage, which is not to be stored."""
    if capture.error or not capture.status:
        cause = capture.error and (str(capture.error) or type(capture.error).__name__)
        message = f"The connection to {call.request.url.netloc} failed: {cause or 'no answer was waited for'}"
        raise ErrorModel(message, kind="unavailable")
    content = content_of(capture)[0]
    if capture.status >= 300:
        return _refusal(capture.status, content.decode(errors="replace"), scrubber)
    events, is_cut, failure = None, False, None
    try:
        with expecting_completion():
            if "text/event-stream" in header(capture.headers, "content-type"):
                events = split_events(content, is_whole=capture.is_whole)
                body, is_cut = call.dialect.assemble(events), not call.dialect.is_complete(events)
            else:
                body = parse_json(content.decode(errors="replace"))
            reply = call.dialect.read_reply(body)
    except ErrorModel as error:
        if error.is_outage:
            apply_price_table(error.usage, call.setup.models[0], None)
            raise
        reply, failure = failed_reply(error), Failure(error.kind, str(error), error.status)
        learn_from_json(json.dumps(body), 400, scrubber)
    if is_cut and capture.is_whole and not failure:
        raise ErrorModel("The stream was cut before its end.", kind="unavailable")
    if not is_cut:  # The tokens of a stream that was left early have not all been counted.
        apply_price_table(reply.usage, call.setup.models[0], reply.model)
    reply.seconds = round(time.monotonic() - capture.started, 3)
    packer = Packer(reply.message, call.body, keeps_logprobs=not _spells_out_secret(call, reply, scrubber))
    wire = packer.body(body) if events is None else packer.stream(events)
    return Received(reply, wire | ({"cut": True} if is_cut else {}), failure, body.get("id"))


def answer(
    call: Call, wire: Json, reply: Message, past_the_end: Callable[[], Exception]
) -> tuple[Answer, Any]:
    """The response in the form that `call` asks for, whichever it was recorded in, and its id."""
    unpacker, dialect = Unpacker(wire, reply, call.body), call.dialect
    status, ending = wire.get("status", 200), past_the_end if wire.get("cut") else None
    if call.body.get("stream") and status == 200:
        events = unpacker.events() if "events" in wire else dialect.events_of(unpacker.body(), call.body)
        chunks = join_events(events, named=dialect.NAMES_EVENTS)
        response: Json = next((event["response"] for event in objects(events) if "response" in event), {})
        return Answer(200, "OK", [("content-type", "text/event-stream")], chunks, ending), response.get("id")
    if ending:
        raise ending()
    body = dialect.assemble(unpacker.events()) if "events" in wire else unpacker.body()
    kind, text = ("text/plain", body) if isinstance(body, str) else ("application/json", json.dumps(body))
    headers = [("content-type", kind), ("x-should-retry", "false")]
    return Answer(status, reasons.get(status, ""), headers, [text.encode()]), as_dict(body).get("id")


def lacks_usage(call: Call, turn: Turn) -> bool:
    """Whether `call` asks for token counts that the recorded stream was not asked for, and does not have."""
    wire = turn.wire or {}
    if "events" not in wire or turn.failure or wire.get("cut") or turn.reply.usage.input_tokens:
        return False
    return asks_for_usage(call.body) and not was_asked_for_usage(wire)


def _refusal(status: int, text: str, scrubber: Scrubber) -> Received:
    learn_from_json(text, status, scrubber)
    body: Any = scrubber.text(text)
    with suppress(ValueError, RecursionError):
        body = json.loads(body)
    error = provider_error(as_dict(body).get("error") or body, status=status)
    if error.is_outage or status == 409:  # SDKs retry a conflict.
        # Our own advice, about AGENTROUTE_API_KEY and such, is no use to the user of another SDK.
        raise ErrorModel(f"The provider answered {status}: {_words(body)}", kind="unavailable", status=status)
    failure = Failure(error.kind, f"The provider answered {status}: {_words(body)}", status)
    reply = failed_reply(error)
    return Received(reply, {"status": status, **Packer(reply.message, {}).body(body)}, failure)


def _words(body: Any) -> str:
    error = as_dict(body).get("error") or body
    return str(as_dict(error).get("message") or error).strip()[:1500]


def _spells_out_secret(call: Call, reply: Reply, scrubber: Scrubber) -> bool:
    """Log probabilities repeat the text token by token, where no search would find a secret."""
    if b"logprobs" not in call.request.body:
        return False
    scrubber.data([call.setup.instructions, call.messages])
    return bool(scrubber.data(reply.message) != reply.message)
