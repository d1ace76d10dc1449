"""Answering a child's request: from the chain if it can, or else from the server that it was meant for."""

from __future__ import annotations

import atexit
import json
import threading
from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

from agentroute.intercept import Halt

from ..calls.chain import BlockHandler, Flow
from ..calls.ctrl_c import wait_while_landing
from ..calls.handlers import current_handlers
from ..http.for_httpx import send_captured
from ..http.messages import Answer, Capture
from ..http.traffic import route, split_url
from ..providers.messages import Headers, HttpRequest, without
from ..secrets import without_credentials
from .aws import for_aws
from .keys import with_real_keys

if TYPE_CHECKING:
    import httpx

_FOR_ONE_HOP = ("connection", "keep-alive", "proxy-authorization", "te", "transfer-encoding", "upgrade")
_CONNECT_SECONDS = 30


def forwarded(
    method: str, url: str, headers: Headers, body: bytes, environment: Mapping[str, str]
) -> tuple[Answer, httpx.Response | None]:
    """The answer for a child, and the live response behind it, if any, for the caller to close.

    It must run in the child's context, which decides the cassette, the script and the faults.
    """
    # The child may accept an encoding that this process could not unpack for the cassette.
    headers = without(headers, *_FOR_ONE_HOP, "host", "expect", "accept-encoding")
    headers = [(name, with_real_keys(value, environment)) for name, value in headers]
    headers.append(("accept-encoding", "identity"))
    url = with_real_keys(url, environment)
    try:
        url, headers = for_aws(method, url, headers, body, environment)
        found = route(method, url, headers)
        outcome = found.answer(body) if found else None
    except (Halt, AssertionError, ValueError) as error:  # The assertion is a script's.
        return error_answer(400, type(error).__name__, str(error)), None
    if isinstance(outcome, Answer):
        return outcome, None
    if outcome:
        _let_land(outcome)
    passing = Capture(HttpRequest(method, split_url(url), headers, body), keep=lambda capture: None)
    return _send(method, url, headers, body, outcome or passing)


def _let_land(capture: Capture) -> None:
    """Have the block wait for this reply as it ends. A Ctrl-C ends the child, and so the block, at once."""
    keep, is_kept = capture.keep, threading.Event()

    def keep_and_tell(ended: Capture) -> Flow[None] | None:
        try:
            return keep(ended)
        finally:
            is_kept.set()

    capture.keep = keep_and_tell
    for handler in current_handlers(may_open=False):
        if isinstance(handler, BlockHandler):
            handler.at_finish(partial(wait_while_landing, is_kept.is_set))


def error_answer(status: int, kind: str, message: str) -> Answer:
    """An error that every SDK shows to its user. None of them retries one whose status is below 500."""
    message = without_credentials(message)
    body = json.dumps({"error": {"code": status, "type": kind, "message": message}, "message": message})
    return Answer(status, kind, [("content-type", "application/json")], [body.encode()])


def _send(
    method: str, url: str, headers: Headers, body: bytes, capture: Capture
) -> tuple[Answer, httpx.Response | None]:
    import httpx

    try:
        raw_headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        timeouts = httpx.Timeout(None, connect=_CONNECT_SECONDS).as_dict()  # The child keeps its own clock.
        request = httpx.Request(
            method, url, headers=raw_headers, content=body, extensions={"timeout": timeouts}
        )
        response = send_captured(partial(_client().send, stream=True), request, capture)
    except (httpx.HTTPError, httpx.InvalidURL, Halt) as error:
        capture.end(error=error)
        message = f"agentroute's proxy got no response from {capture.request.url.netloc}: {error}"
        return error_answer(400 if isinstance(error, Halt) else 502, type(error).__name__, message), None
    # With no length, the child cannot take the body for whole before the cassette has kept it.
    passed_on = without(capture.headers, *_FOR_ONE_HOP, "content-length")
    return Answer(capture.status, capture.reason, passed_on, response.iter_raw()), response


@cache
def _client() -> httpx.Client:
    import httpx

    client = httpx.Client(limits=httpx.Limits(max_connections=None))
    atexit.register(client.close)
    return client
