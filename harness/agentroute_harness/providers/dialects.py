"""Recognising a request as a model call."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from agentroute.models.base import Message

from ..http.messages import Request
from ..transcript.model import RequestConfig
from . import anthropic, chat, responses
from .common import Dialect, Json

MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_BY_LAST_SEGMENT: dict[str, Dialect] = {"completions": chat, "responses": responses, "messages": anthropic}


@dataclass(slots=True)
class Call:
    request: Request
    dialect: Dialect
    body: Json
    setup: RequestConfig
    messages: list[Message]

    def with_model(self, name: str) -> Call:
        """The same call to another model, without OpenRouter's list of fallbacks."""
        body = {key: value for key, value in self.body.items() if key != "models"} | {"model": name}
        request = replace(self.request, body=json.dumps(body).encode())
        return Call(request, self.dialect, body, *self.dialect.read_request(body))


def names_model(request: Request) -> bool:
    """True even of a model call that is past `read_call`, and so is stored as plain HTTP."""
    try:
        body = json.loads(request.body)
        return "model" in body and bool(body.keys() & {"messages", "input"})
    except MISSHAPEN:
        return False


def read_call(request: Request) -> Call | None:
    """None for a request that only has the path of a model call."""
    dialect = _BY_LAST_SEGMENT[request.url.path.rstrip("/").rpartition("/")[2]]
    try:
        body = json.loads(request.body)
        return Call(request, dialect, body, *dialect.read_request(body))
    except MISSHAPEN:
        return None
