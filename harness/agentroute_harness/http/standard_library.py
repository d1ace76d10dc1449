"""Requests and responses as `http.client` has them, for its own hooks and those of urllib and urllib3."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from http.client import HTTPResponse, IncompleteRead
from types import SimpleNamespace
from typing import Any, cast

from ..providers.messages import HttpRequest
from .messages import Answer, Capture

__tracebackhide__ = True

BLOCK = 2**16

Live = tuple[Any, Iterator[bytes]]
"""A client's own response, and its body as it arrives."""


def target_of(original: str, sent: HttpRequest) -> str:
    """What the request line names: a path, or the whole URL when the request goes to a proxy."""
    return sent.target if original.startswith("/") else sent.url.geturl()


def text_pairs(headers: Any) -> list[tuple[str, str]]:
    def text(value: Any) -> str:
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)

    return [(text(name), text(value)) for name, value in headers]


def bytes_of(body: Any, encoding: str = "utf-8") -> bytes:
    """A body given as text, bytes, a file or an iterable of pieces."""
    if hasattr(body, "read"):
        pieces = []
        while piece := body.read(BLOCK):  # One read may give only a part, even when no size is asked for.
            pieces.append(bytes_of(piece, encoding))
        return b"".join(pieces)
    if isinstance(body, str):
        return body.encode(encoding)
    try:
        return bytes(memoryview(b"" if body is None else body))
    except TypeError:
        return b"".join(bytes_of(piece, encoding) for piece in body)


def read_strictly(live: HTTPResponse) -> bytes:
    chunk = live.read1(BLOCK)
    if not chunk and live.length:
        raise IncompleteRead(b"", live.length)
    return chunk


def sent_and_copied(
    capture: Capture, send: Callable[[HttpRequest], Live], kind: type[HTTPResponse] = HTTPResponse
) -> HTTPResponse:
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
    if capture.is_one_piece(capture.status, capture.headers):
        answer = answer.read_ahead()
    return response_of(answer, capture.request.method, close, kind)


def response_of(
    answer: Answer,
    method: str,
    on_close: Callable[[], None] = lambda: None,
    kind: type[HTTPResponse] = HTTPResponse,
) -> HTTPResponse:
    return parse_response(answer.as_http(method), method, on_close, kind)


def parse_response(
    wire: Iterator[bytes],
    method: str,
    on_close: Callable[[], None] = lambda: None,
    kind: type[HTTPResponse] = HTTPResponse,
) -> HTTPResponse:
    """The response that a server sends as `wire`."""
    file = io.BufferedReader(_Reader(wire, on_close))
    response = kind(cast(Any, SimpleNamespace(makefile=lambda _: file)), method=method)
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
