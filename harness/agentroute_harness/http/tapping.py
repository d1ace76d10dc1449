"""Showing a watch what its caller reads of a live response of `http.client`, which urllib3 has inside too."""

from __future__ import annotations

from contextlib import suppress
from http.client import HTTPResponse
from typing import Any

from .watching import WatchedRequest

__tracebackhide__ = True


def follow(response: object, watched: WatchedRequest) -> None:
    """Have `watched` see `response`. A mock's, of another class, is left alone."""
    if not isinstance(response, HTTPResponse):
        return
    watched.begin(response.status, response.headers.items())
    if response.chunked:
        watched.unframe = _without_chunk_sizes
    if response.fp:
        file: Any = _TappedFile(response.fp, watched, has_known_end=response.chunked or bool(response.length))
        response.fp = file


def _without_chunk_sizes(wire: bytes) -> bytes:
    """The start of a body, from the start of its chunked encoding."""
    body = b""
    with suppress(ValueError):
        while wire:
            line, _, rest = wire.partition(b"\r\n")
            size = int(line.partition(b";")[0], 16)
            body, wire = body + rest[:size], rest[abs(size) + 2 :]
    return body


class _TappedFile:
    """Stands in for the file from which a response reads its socket."""

    def __init__(self, file: Any, watched: WatchedRequest, *, has_known_end: bool) -> None:
        self._file, self._watched, self._has_known_end = file, watched, has_known_end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int | None = -1) -> bytes:
        with self._watched.noting_failure():
            return self._seen(self._file.read(size), at_least=size or 0)

    def read1(self, size: int = -1) -> bytes:
        with self._watched.noting_failure():
            return self._seen(self._file.read1(size), at_least=bool(size))

    def readline(self, size: int = -1) -> bytes:
        with self._watched.noting_failure():
            return self._seen(self._file.readline(size), at_least=bool(size))

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def _seen(self, data: bytes, *, at_least: int) -> bytes:
        self._watched.add(data)
        if self._has_known_end and len(data) < at_least:
            self._watched.error = "The connection was closed mid-response"
        return data
