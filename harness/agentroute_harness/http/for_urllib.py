"""The hooks on urllib and urllib3, which serves requests too. Each sees one hop of a redirect or retry."""

from __future__ import annotations

import http.client
import io
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

from ..providers.messages import HttpRequest
from .messages import Answer, Capture
from .traffic import route

__tracebackhide__ = True

_BLOCK = 2**16
_UNREAD = {"preload_content": False, "decode_content": False, "response_conn": None}

_Live = tuple[Any, Iterator[bytes]]
"""A client's own response, and its body as it arrives."""


def do_open(original: Any, handler: Any, http_class: Any, req: Any, **options: Any) -> Any:
    method = req.get_method()
    found = None if _is_mocked(http_class) else route(method, req.full_url, _text_pairs(req.header_items()))
    if found is None:
        return original(handler, http_class, req, **options)
    body = _bytes_of(req.data)
    outcome = found.answer(body)
    if req.data is not None:
        req.data = body
    if outcome is None:
        return original(handler, http_class, req, **options)
    if isinstance(outcome, Answer):
        if outcome.is_timeout:
            raise TimeoutError("timed out")
        response: Any = _parsed(outcome, method)
    else:

        def send(sent: HttpRequest) -> _Live:
            if sent.is_changed:
                req.data, req.headers, req.unredirected_hdrs = sent.body, dict(sent.headers), {}
                req.selector = _target(req.selector, sent)
            live = original(handler, http_class, req, **options)
            return live, iter(partial(_read_strictly, live), b"")

        response = _sent(outcome, send)
    response.url, response.msg = req.get_full_url(), response.reason
    return response


def put_off_tunnel(original: Any, pool: Any, conn: Any) -> None:
    """urllib3 connects to a proxy before it shows the request, and a replay must connect to nothing."""
    conn.agentroute_tunnel = partial(original, pool, conn)


def make_request(original: Any, pool: Any, conn: Any, method: str, url: str, **options: Any) -> Any:
    import urllib3

    tunnels = [vars(conn).pop("agentroute_tunnel")] if "agentroute_tunnel" in vars(conn) else []

    def send(**changes: Any) -> Any:
        if tunnels:
            tunnels.pop()()
        return original(pool, conn, method, url, **options | changes)

    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    address = f"{pool.scheme}://{host}:{pool.port or ''}{url}" if url.startswith("/") else url
    headers = options.get("headers") or {}
    found = None if _is_mocked(type(conn)) else route(method, address, _text_pairs(headers.items()))
    if found is None:
        return send()
    body, retries = _bytes_of(options.get("body")), options.get("retries")
    outcome = found.answer(body, retries=len(retries.history) if retries else 0)
    if options.get("body") is not None:
        options["body"] = body
    if outcome is None:
        return send()
    is_version_1 = "preload_content" not in options  # Its caller wraps the response.
    if isinstance(outcome, Answer):
        if outcome.is_timeout:
            raise urllib3.exceptions.ReadTimeoutError(pool, url, "Read timed out.")
        parsed = _parsed(outcome, method)
    else:

        def send_unread(sent: HttpRequest) -> _Live:
            nonlocal url
            if sent.is_changed:
                url = _target(url, sent)
                options.update(body=sent.body, headers=dict(sent.headers))
            live = send() if is_version_1 else send(**_UNREAD)
            read = partial(_read_strictly, live) if is_version_1 else partial(live.read1, _BLOCK)
            return live, iter(read, b"")

        parsed = _sent(outcome, send_unread)
    if is_version_1:
        return parsed
    response = urllib3.HTTPResponse(
        body=parsed,
        headers=urllib3.HTTPHeaderDict(parsed.msg.items()),
        status=parsed.status,
        version=parsed.version,
        reason=parsed.reason,
        preload_content=options.get("preload_content", True),
        decode_content=options.get("decode_content", True),
        original_response=parsed,
        pool=pool,
        connection=options.get("response_conn"),
        retries=retries,
        request_method=method,
        request_url=url,
    )
    response.version_string = "HTTP/1.1"  # Older versions take no such argument.
    return response


def _is_mocked(connection_class: Any) -> bool:
    """vcrpy, like others, mocks the layer below these hooks, by swapping the connection's class."""
    return str(getattr(connection_class, "__module__", "")).startswith(("vcr.", "unittest.mock"))


def _target(original: str, sent: HttpRequest) -> str:
    """What the request line names: a path, or the whole URL when the request goes to a proxy."""
    return sent.target if original.startswith("/") else sent.url.geturl()


def _text_pairs(headers: Any) -> list[tuple[str, str]]:
    def text(value: Any) -> str:
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)

    return [(text(name), text(value)) for name, value in headers]


def _bytes_of(body: Any) -> bytes:
    """A body given as text, bytes, a file or an iterable of pieces."""
    if hasattr(body, "read"):
        pieces = []
        while piece := body.read(_BLOCK):  # One read may give only a part, even when no size is asked for.
            pieces.append(_bytes_of(piece))
        return b"".join(pieces)
    if isinstance(body, str):
        return body.encode()
    try:
        return bytes(memoryview(b"" if body is None else body))
    except TypeError:
        return b"".join(map(_bytes_of, body))


def _read_strictly(live: http.client.HTTPResponse) -> bytes:
    chunk = live.read1(_BLOCK)
    if not chunk and live.length:
        raise http.client.IncompleteRead(b"", live.length)
    return chunk


def _sent(capture: Capture, send: Callable[[HttpRequest], _Live]) -> http.client.HTTPResponse:
    """Send the capture's request, and give a response whose body is copied as the client reads it."""
    with capture.sending():
        live, chunks = send(capture.request)
        if capture.may_resend(live.status):
            error = b"".join(chunks)
            live, chunks = send(capture.request) if capture.must_resend(error) else (live, iter([error]))

    def close() -> None:
        try:
            capture.end()
        finally:
            live.close()

    capture.begin(live.status, live.reason, live.headers.items())
    answer = Answer(capture.status, capture.reason, capture.headers_for_client, capture.copying(chunks))
    return _parsed(answer, capture.request.method, close)


def _parsed(
    answer: Answer, method: str, on_close: Callable[[], None] = lambda: None
) -> http.client.HTTPResponse:
    file = io.BufferedReader(_Reader(answer.as_http(method), on_close))
    response = http.client.HTTPResponse(cast(Any, SimpleNamespace(makefile=lambda _: file)), method=method)
    response.begin()
    return response


class _Reader(io.RawIOBase):
    """Chunks of bytes as a file, which stands in for the socket under `http.client`."""

    def __init__(self, chunks: Iterator[bytes], on_close: Callable[[], None]) -> None:
        self._chunks, self._on_close = chunks, on_close
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        super().close()
        self._on_close()
