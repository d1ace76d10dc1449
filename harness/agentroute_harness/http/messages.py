"""What a client's hook gets back for a request: an `Answer` to hand over, or a `Capture` to send for real."""

from __future__ import annotations

import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.client import responses as reason_phrases

from ..calls.chain import Flow, Pause, in_live_call, with_pauses
from ..calls.drivers import drive, drive_async, drive_without_waiting
from ..cassettes.activity import current_task, is_in_loop
from ..providers.additions import Addition
from ..providers.messages import Headers, HttpRequest, HttpResponse, header, without
from .compression import Decompressor, NotCompressed, UnstorableBody, check_size

__tracebackhide__ = True


def has_body(method: str, status: int) -> bool:
    return method != "HEAD" and status not in (204, 304)


@dataclass(slots=True)
class Answer:
    """A response for a hook to hand to its client, in place of the server's."""

    status: int
    reason: str
    headers: Headers
    chunks: Iterable[bytes]
    ending: Callable[[], Exception] | None = None
    """For a body that was not recorded to its end: what to raise when more is read."""
    is_dropped: bool = False
    """Whether the connection is lost after the chunks. The hook raises its client's own error for that."""
    is_timeout: bool = False
    """Whether there is no response at all. The hook raises its client's own timeout, with no wait."""
    pauses: Sequence[Pause] = ()
    """What to wait for part-way through the body, as a replayed stream does for its turn."""

    @classmethod
    def of(cls, response: HttpResponse, ending: Callable[[], Exception] | None = None) -> Answer:
        """The answer that gives `response`. One that is not whole ends in `ending`, or else is dropped."""
        answer = cls(
            response.status, reason_phrases.get(response.status, ""), response.headers, response.chunks
        )
        if not response.is_whole:
            answer.ending, answer.is_dropped = ending, ending is None
        return answer

    def read_ahead(self) -> Answer:
        """This answer with its body read now. A failure to read it is still raised where it came."""
        chunks: list[bytes] = []
        try:
            chunks.extend(self.chunks)
        except Exception as error:
            return self.cut_short(chunks, error)
        return replace(self, chunks=chunks)

    def cut_short(self, chunks: list[bytes], error: Exception) -> Answer:
        return replace(self, chunks=chunks, ending=lambda: error)

    @classmethod
    def timeout(cls) -> Answer:
        return cls(504, "Gateway Timeout", [], [], is_timeout=True)

    def __iter__(self) -> Iterator[bytes]:
        for chunk in with_pauses(self.chunks, self.pauses):
            if isinstance(chunk, Pause):
                drive(chunk.wait())
            elif chunk:
                yield chunk
        if self.ending:
            raise self.ending()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in with_pauses(self.chunks, self.pauses):
            if isinstance(chunk, Pause):
                await drive_async(chunk.wait())
            elif chunk:
                yield chunk
        if self.ending:
            raise self.ending()

    def as_http(self, method: str) -> Iterator[bytes]:
        """The response as an HTTP/1.1 server would send it."""
        headers = without(self.headers, "transfer-encoding")
        is_chunked = has_body(method, self.status) and not header(headers, "content-length")
        if is_chunked:
            headers.append(("Transfer-Encoding", "chunked"))
        lines = [f"HTTP/1.1 {self.status} {self.reason}", *map(": ".join, headers), "", ""]
        yield "\r\n".join(lines).encode("latin-1", errors="replace")
        for chunk in self:
            yield b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk
        if is_chunked and not self.is_dropped:
            yield b"0\r\n\r\n"


@dataclass(frozen=True, slots=True)
class Replay:
    """A recorded request that has been made again, and whose response is yet to be waited for."""

    response: Flow[Answer | Capture]
    """Gives the answer in its turn. Or a `Capture`, if no answer was recorded and one may be now."""
    error: Exception | None = None
    """What that will raise instead, if the recorded request failed."""
    give_up: Callable[[], None] | None = None
    """What to call in place of `response` for a request that is given up, if it has a way of its own."""

    def abandon(self) -> None:
        """End the request without waiting, as a client does that never asks for the response."""
        if self.give_up:
            self.give_up()
        else:
            drive_without_waiting(self.response)


@dataclass(slots=True, eq=False)
class Capture:
    """A request to send for real, and a copy of its response as far as the caller has read it.

    A hook sends `request`, which may differ from the client's own, calls `begin`, and passes the body through
    `add` or `copying`. The lock makes sure that `keep` is called once, whichever thread ends the capture.
    """

    request: HttpRequest
    keep: Callable[[Capture], Flow[None] | None]
    """It may give what to wait for before the client goes on, so that replies keep their order."""
    on_arrival: Callable[[int], None] | None = None
    """To be told how many bytes of the body have come, each time that more do. Not if it is compressed."""
    on_begin: Callable[[], None] | None = None
    """To be told that the caller is getting the response's status and headers."""
    is_one_piece: Callable[[int, Headers], bool] = lambda status, headers: False
    """Whether a response is to be read at once, as a model's reply is. Its client may never read it."""
    status: int = 0
    """0 until the response begins."""
    reason: str = ""
    headers: Headers = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    is_decoded: bool = False
    """Whether the client has already undone the body's content-encoding."""
    is_whole: bool = False
    is_ended: bool = False
    is_cancelled: bool = False
    """Whether it ended short because its caller was cancelled, or had stopped waiting for it to begin."""
    error: Exception | None = None
    started: float = field(default_factory=time.monotonic)
    last_read: float | None = None
    """When the response began, or its latest piece came."""
    _size: int = 0
    _decompressor: Decompressor | None = None
    """Measures a compressed body as it arrives, so that one past the limit is refused in time."""
    _addition: Addition | None = None
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Goes around the real call, so that one client built on another is recorded once."""
        token = in_live_call.set(True)
        try:
            yield
        except BaseException as error:
            self.end(error=error)
            raise
        finally:
            in_live_call.reset(token)

    def may_resend(self, status: int) -> bool:
        """Whether a response may be an objection to the request's addition. If so, ask `must_resend`."""
        return self.request.addition is not None and self.request.addition.may_be_objection(status)

    def must_resend(self, error: bytes) -> bool:
        """Whether `request` is to be sent again, now without the addition that `error` objects to."""
        request = self.request
        if not (request.addition and request.original and request.addition.is_objection(error)):
            return False
        self.request = replace(request.original, is_changed=True)
        return True

    def begin(self, status: int, reason: str | None, headers: Iterable[tuple[str, str]]) -> None:
        self.status, self.reason, self.headers = status, reason or "", list(headers)
        self.last_read = time.monotonic()
        self._decompressor = Decompressor("" if self.is_decoded else header(self.headers, "content-encoding"))
        if "text/event-stream" in header(self.headers, "content-type") and not self._decompressor.is_needed:
            self._addition = self.request.addition
        if self.on_begin:
            self.on_begin()

    @property
    def headers_for_client(self) -> Headers:
        """The response's headers, without a length that hiding an event would make untrue."""
        return without(self.headers, "content-length") if self._addition else self.headers

    def add(self, chunk: bytes) -> bytes:
        """Copy the next piece of the body, and return what the client is to get of it."""
        self.chunks.append(chunk)
        self._size += len(chunk)
        self.last_read = time.monotonic()
        try:
            check_size(self._size)
            if self._decompressor:
                self._decompressor.feed(chunk)
        except NotCompressed:
            self._decompressor = None
        except UnstorableBody as error:
            self.end(error=error)
            raise
        if self.on_arrival and not (self._decompressor and self._decompressor.is_needed):
            self.on_arrival(self._size)
        return self._addition.hide(chunk) if self._addition else chunk

    def rest(self) -> bytes:
        """What the client is still to get when the body has ended."""
        return self._addition.rest() if self._addition else b""

    def copying(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The whole body for the client, passed through `add` and `rest`."""
        try:
            yield from filter(None, map(self.add, chunks))
        except Exception as error:
            self.end(error=error)
            raise
        self.end(is_whole=True)
        if rest := self.rest():
            yield rest

    def end(self, *, is_whole: bool = False, error: BaseException | None = None) -> None:
        """Stop copying, and call `keep`. With no arguments it means that the caller reads no further."""
        if turn := self._keep(is_whole, error):
            if is_in_loop():
                drive_without_waiting(turn)
            else:
                drive(turn)

    async def end_async(self, *, is_whole: bool = False, error: BaseException | None = None) -> None:
        """Like `end`, for a hook that can await."""
        if turn := self._keep(is_whole, error):
            await drive_async(turn)

    def _keep(self, is_whole: bool, error: BaseException | None) -> Flow[None] | None:
        with self._lock:
            if self.is_ended:
                return None
            self.is_ended = True
            self.error = error if isinstance(error, Exception) else None
            self.is_whole = is_whole or (not self.error and self._has_promised_length())
            if not (self.is_whole or self.error):
                task = current_task()
                self.is_cancelled = not self.status or bool(task and task.cancelling())
            try:
                return self.keep(self)
            finally:
                self._let_go_of_request()

    def _let_go_of_request(self) -> None:
        """A request may hold a whole chat, and a client may leave its response to the garbage collector."""
        self.keep = lambda capture: None
        if self.status:  # Or else a hook may yet have to send it.
            self.request = replace(self.request, body=b"", original=None)

    def _has_promised_length(self) -> bool:
        promised = header(self.headers, "content-length")
        return not has_body(self.request.method, self.status) or promised == str(sum(map(len, self.chunks)))
