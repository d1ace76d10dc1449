"""A transcript as a cassette that vcrpy replays."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from http.client import responses as reasons
from typing import Any
from urllib.parse import urlencode, urlsplit

from vcr.request import Request as VcrRequest
from vcr.serialize import serialize
from vcr.serializers import yamlserializer

from agentroute.errors import ErrorModel
from agentroute.models.base import Message, Request
from agentroute.models.endpoints import find_endpoint
from agentroute.models.wire.body import build_body

from ..http.bodies import restore_response
from ..providers.messages import Headers, HttpRequest, HttpResponse
from ..providers.reading import WRONG_SHAPE, Json
from ..providers.registry import read_call
from ..providers.wire import was_asked_for_usage
from ..secrets import PLACEHOLDER
from ..transcript.model import Exchange, RunRecord, Transcript, Turn, advance
from .request_bodies import request_body
from .sequence import in_request_order

_JSON = {"content-type": "application/json"}
# For a turn that has no address, as in format 1: the variable that its SDK reads, its default, and the path.
_USUAL_ADDRESSES = {
    "chat": ("OPENAI_BASE_URL", "https://api.openai.com/v1", "/chat/completions"),
    "responses": ("OPENAI_BASE_URL", "https://api.openai.com/v1", "/responses"),
    "messages": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", "/v1/messages"),
}

_Interaction = tuple[VcrRequest, dict[str, Any]]


def to_vcrpy(transcript: Transcript) -> str:
    """The text of a vcrpy cassette in YAML. Raises ValueError for a turn that cannot be written as HTTP."""
    try:
        interactions = list(_interactions(transcript))
    except ValueError:
        raise
    except WRONG_SHAPE as error:  # Settings, schemas and `wire` may hold any JSON, as after an edit.
        raise ValueError(f"a request in it does not have the shape of its API ({error!r})") from None
    cassette = {
        "requests": [each[0] for each in interactions],
        "responses": [each[1] for each in interactions],
    }
    text: str = serialize(cassette, yamlserializer)
    return text


def _interactions(transcript: Transcript) -> Iterator[_Interaction]:
    conversations: dict[RunRecord, list[Message]] = {}
    for each in in_request_order(transcript):
        if isinstance(each, dict):
            if "status" in each and each["method"] != "CONNECT":  # vcrpy stores nothing about connecting.
                yield _plain_interaction(each)
            continue
        run, position = each
        turn, messages = run.turns[position], conversations.setdefault(run, [])
        advance(messages, turn.request, None)
        if not (turn.is_cancelled or turn.resumed):
            yield _model_interaction(run, turn, messages)
        if not turn.failure:
            messages.append(turn.reply.message)


def _model_interaction(run: RunRecord, turn: Turn, messages: list[Message]) -> _Interaction:
    is_from_sdk = turn.wire is not None and "api" in turn.request.config.settings
    url, body = _sdk_request(turn, messages) if is_from_sdk else _agent_request(run, turn, messages)
    content = json.dumps(body).encode()
    call = read_call(HttpRequest("POST", urlsplit(url), list(_JSON.items()), content))
    if call is None:
        raise ValueError(f"a call of {run.agent} to {url} cannot be written as HTTP")
    if is_from_sdk:
        response, _ = call.replay(turn.wire, turn.reply.message)
    elif turn.failure:
        response = call.write_error(ErrorModel(turn.failure.message, status=turn.failure.status), retry=False)
    else:
        response = call.write_reply(turn.reply)
    return VcrRequest("POST", url, content, _JSON), _response(response)


def _agent_request(run: RunRecord, turn: Turn, messages: list[Message]) -> tuple[str, Json]:
    config = turn.request.config
    endpoint = find_endpoint(config.models[turn.fallback], None, turn.url.removesuffix("/chat/completions"))
    # A turn with only tool calls has no chunks of text, so the whole run is asked.
    is_streamed = any(each.chunks for each in run.turns)
    on_text = (lambda text: None) if is_streamed else None
    request = Request(
        config.instructions, messages, config.tools, config.output, config.settings, on_text=on_text
    )
    return f"{endpoint.base_url}/chat/completions", build_body(endpoint, request, set())[0]


def _sdk_request(turn: Turn, messages: list[Message]) -> tuple[str, Json]:
    config, wire = turn.request.config, turn.wire or {}
    body = request_body(config, messages, is_streamed="events" in wire)
    if "events" in wire and was_asked_for_usage(wire):
        body["stream_options"] = {"include_usage": True}
    if turn.url:
        return turn.url, body
    if config.settings["api"] not in _USUAL_ADDRESSES:
        raise ValueError("a call in it has no address")
    variable, default, path = _USUAL_ADDRESSES[config.settings["api"]]
    return (os.environ.get(variable) or default).rstrip("/") + path, body


def _plain_interaction(exchange: Exchange) -> _Interaction:
    # Without its secret parameters, a request matches under vcrpy's `filter_query_parameters`.
    query = {name: value for name, value in exchange.get("query", {}).items() if not _is_secret(value)}
    url = exchange["url"] + (f"?{urlencode(query, doseq=True, errors='surrogateescape')}" if query else "")
    body, request_headers = _plain_body(exchange.get("send", {}))
    # The body stays readable, and so is not packed again.
    unpacked = {
        name: value for name, value in exchange.get("headers", {}).items() if not _is_packed(name, value)
    }
    headers, content = restore_response(exchange | {"headers": unpacked, "cut": False})
    response = _response(HttpResponse(exchange["status"], headers, [content]), exchange.get("reason"))
    return VcrRequest(exchange["method"], url, body, request_headers), response


def _plain_body(sent: Json) -> tuple[bytes | None, dict[str, str]]:
    """Bytes and multipart forms are stored only as digests, and are left out."""
    if "json" in sent:
        return json.dumps(sent["json"]).encode(), _JSON
    if "form" in sent:
        form = urlencode(sent["form"], doseq=True, errors="surrogateescape")
        return form.encode(), {"content-type": "application/x-www-form-urlencoded"}
    return sent["text"].encode(errors="replace") if "text" in sent else None, {}


def _is_secret(value: object) -> bool:
    return isinstance(value, str) and PLACEHOLDER.fullmatch(value) is not None


def _is_packed(name: str, value: object) -> bool:
    return name == "content-encoding" and value in ("gzip", "deflate")


def _response(response: HttpResponse, reason: str | None = None) -> dict[str, Any]:
    return {
        "status": {"code": response.status, "message": reason or reasons.get(response.status, "")},
        "headers": _grouped(response.headers),
        "body": {"string": response.content},
    }


def _grouped(headers: Headers) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for name, value in headers:
        grouped.setdefault(name, []).append(value)
    return grouped
