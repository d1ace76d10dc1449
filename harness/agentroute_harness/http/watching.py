"""Watching the requests of a recorded tool or function for an outage, without changing or storing them."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import SplitResult

from ..calls import current
from ..calls.chain import in_live_call
from ..cassettes.call_outages import current_watch
from ..cassettes.service_errors import is_service_failure
from ..providers.messages import Headers, header
from ..transcript.model import Exchange
from .compression import Decompressor, NotCompressed, UnstorableBody
from .ignored import is_listed, passes_by_default
from .traffic import covering_cassette, is_loopback, split_url

__tracebackhide__ = True

ResponseT = TypeVar("ResponseT")

_MOST_BYTES = 8192
"""How much of a body is looked at. An error says what it has to say before that."""


@dataclass(slots=True)
class WatchedRequest:
    """A request that passes through, and the start of its response as far as the caller has read it.

    A client's hook calls `begin`, and then `add` with each piece of the body. Nothing is read for the caller.
    """

    method: str
    url: str
    sent: str
    """A digest of the request's body, which tells a retry from another request to the same address."""
    status: int = 0
    headers: Headers = field(default_factory=list)
    error: str = ""
    is_cancelled: bool = False
    unframe: Callable[[bytes], bytes] = bytes
    """Gives the body from the pieces that were added, if they have more in them."""
    _start: bytes = b""

    def begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.status, self.headers = status, list(headers)

    def add(self, piece: bytes | memoryview) -> None:
        self._start += piece[: _MOST_BYTES - len(self._start)]

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Goes around sending the request, and around each read of its response."""
        try:
            yield
        except asyncio.CancelledError:
            self.is_cancelled = True
            raise
        except Exception as error:
            if isinstance(error, OSError) or is_service_failure(error):
                self.error = str(error) or type(error).__name__
            raise

    def as_exchange(self) -> Exchange:
        body = self.unframe(self._start)
        with suppress(NotCompressed, UnstorableBody):  # Some clients have unpacked it already.
            body = Decompressor(header(self.headers, "content-encoding")).feed(body)[:_MOST_BYTES]
        exchange: Exchange = {
            "method": self.method,
            "url": self.url,
            "sent": self.sent,
            "status": self.status,
            "headers": {"location": header(self.headers, "location")},
            "body": body.decode(errors="replace"),
        }
        if self.error:
            exchange["raised"] = {"message": self.error}
        if self.is_cancelled:
            exchange["cancelled_after"] = 0
        return exchange


def watch(method: str, url: str, body: object) -> WatchedRequest | None:
    """Begin to watch a request, if a live recorded call makes it. A streamed `body` is left unread."""
    call = current_watch.get()
    if call is None or in_live_call.get() or not _is_part_of_the_test(method, parts := split_url(url)):
        return None
    content = body.encode(errors="replace") if isinstance(body, str) else body
    digest = hashlib.sha256(content).hexdigest() if isinstance(content, bytes | bytearray) else ""
    watched = WatchedRequest(method, parts.geturl(), digest)
    call.requests.append(watched.as_exchange)
    return watched


def pass_through(
    watched: WatchedRequest | None,
    send: Callable[[], ResponseT],
    follow: Callable[[ResponseT, WatchedRequest], None],
) -> ResponseT:
    """Send a request as it is. If it is `watched`, `follow` is to have its response shown to the watch."""
    if watched is None:
        return send()
    with watched.noting_failure():
        response = send()
    follow(response, watched)
    return response


async def pass_through_async(
    watched: WatchedRequest | None,
    send: Callable[[], Awaitable[ResponseT]],
    follow: Callable[[ResponseT, WatchedRequest], None],
) -> ResponseT:
    """Like `pass_through`, for a client that awaits."""
    if watched is None:
        return await send()
    with watched.noting_failure():
        response = await send()
    follow(response, watched)
    return response


def _is_part_of_the_test(method: str, url: SplitResult) -> bool:
    """Whether a request would be stored, if it were made by a tool that is not recorded."""
    with suppress(current.NoActiveBlock):
        if (cassette := covering_cassette()) and is_listed(url, cassette.ignore_hosts):
            return False
    is_passed = is_loopback(url.hostname or "") or passes_by_default(method, url)
    return not is_passed or is_listed(url, current.record_hosts())
