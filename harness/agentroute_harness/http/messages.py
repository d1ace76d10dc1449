"""What passes between a client's hook and the cassette: a request, and then an `Answer` or a `Capture`."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import SplitResult

from ..cassettes.recorder import in_live_call

__tracebackhide__ = True

Headers = list[tuple[str, str]]


def header(headers: Headers, name: str) -> str:
    return ", ".join(value for key, value in headers if key.lower() == name)


def without(headers: Iterable[tuple[str, str]], *names: str) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


def has_body(method: str, status: int) -> bool:
    return method != "HEAD" and status not in (204, 304)


@dataclass(slots=True)
class Request:
    method: str
    url: SplitResult
    headers: Headers
    body: bytes
    retries: int = 0
    """How many times the client has already tried it, by itself."""


@dataclass(slots=True)
class Answer:
    """A response for the hook to hand to its client."""

    status: int
    reason: str
    headers: Headers
    chunks: Iterable[bytes]
    ending: Callable[[], Exception] | None = None
    """For a body that was not recorded to its end: what to raise when more is read."""

    def __iter__(self) -> Iterator[bytes]:
        yield from filter(None, self.chunks)
        if self.ending:
            raise self.ending()

    def as_http(self, method: str) -> Iterator[bytes]:
        """The response as an HTTP/1.1 server would send it."""
        headers = without(self.headers, "transfer-encoding")
        is_chunked = has_body(method, self.status) and not header(headers, "content-length")
        headers += [("Transfer-Encoding", "chunked")] * is_chunked
        lines = [f"HTTP/1.1 {self.status} {self.reason}", *map(": ".join, headers), "", ""]
        yield "\r\n".join(lines).encode("latin-1", errors="replace")
        for chunk in self:
            yield b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk
        if is_chunked:
            yield b"0\r\n\r\n"


@dataclass(slots=True, eq=False)
class Capture:
    """A request to send for real. It keeps a copy of the response as the caller reads it."""

    request: Request
    keep: Callable[[Capture], None]
    """Called once, at the end."""
    status: int = 0
    """0 until the response begins."""
    reason: str = ""
    headers: Headers = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    is_decoded: bool = False
    """Whether the client has already undone the body's content-encoding."""
    is_whole: bool = False
    is_ended: bool = False
    error: Exception | None = None
    started: float = field(default_factory=time.monotonic)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Around the real call, so that one client built on another is recorded once."""
        token = in_live_call.set(True)
        try:
            yield
        except BaseException as error:
            self.end(error=error)
            raise
        finally:
            in_live_call.reset(token)

    def begin(self, status: int, reason: str | None, headers: Iterable[tuple[str, str]]) -> None:
        self.status, self.reason, self.headers = status, reason or "", list(headers)

    def copying(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        try:
            for chunk in chunks:
                self.chunks.append(chunk)
                yield chunk
        except Exception as error:
            self.end(error=error)
            raise
        self.end(is_whole=True)

    def end(self, *, is_whole: bool = False, error: BaseException | None = None) -> None:
        """With no arguments: the caller reads no further."""
        with self._lock:
            if self.is_ended:
                return
            self.is_ended = True
            self.error = error if isinstance(error, Exception) else None
            self.is_whole = is_whole or (not self.error and self._has_promised_length())
            self.keep(self)

    def _has_promised_length(self) -> bool:
        promised = header(self.headers, "content-length")
        return not has_body(self.request.method, self.status) or promised == str(sum(map(len, self.chunks)))
