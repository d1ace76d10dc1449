"""Deciding what becomes of a request: passed through, stored as HTTP, or stored as a model call."""

from __future__ import annotations

import ipaddress
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

from agentroute.run import current_run

from ..cassettes import scope
from ..cassettes.errors import ErrorCassette
from ..cassettes.recorder import ToolScope, current_tool, in_live_call
from ..providers.messages import Headers, HttpRequest, header
from ..providers.registry import may_be_paid, names_model, read_call
from .exchanges import Reel
from .messages import Answer, Capture
from .retrying import past_retries

if TYPE_CHECKING:
    from ..cassettes.cassette import Cassette
    from ..cassettes.deck import Deck
    from .conversations import Conversations

__tracebackhide__ = True


class Traffic:
    """The HTTP of one use of a cassette."""

    def __init__(self, deck: Deck) -> None:
        self._deck = deck
        self.reel = Reel(deck)
        """For requests made outside any tool."""

    @classmethod
    def of(cls, deck: Deck) -> Traffic:
        with deck.lock:
            deck.traffic = deck.traffic or cls(deck)
            return deck.traffic

    @cached_property
    def conversations(self) -> Conversations:
        from .conversations import Conversations

        return Conversations(self._deck)

    def settle(self) -> None:
        """Keep what has been read of the responses that are still open."""
        self._deck.http = self.reel.finish()
        if "conversations" in vars(self):
            self.conversations.settle()


@dataclass(slots=True)
class Route:
    """A request that a cassette may have to answer. Its body has not been read yet."""

    cassette: Cassette | None
    method: str
    url: SplitResult
    headers: Headers
    keeps_plain_http: bool = True
    tool: ToolScope | None = None
    homeless: str = ""
    """Why there is no cassette."""

    def answer(self, body: bytes, *, retries: int = 0) -> Answer | Capture | None:
        """None when the request is to pass through after all."""
        if (sdk_retries := header(self.headers, "x-stainless-retry-count")).isdecimal():
            retries = int(sdk_retries)
        request, call = HttpRequest(self.method, self.url, self.headers, body, retries), None
        if may_be_paid(self.method, self.url):
            call = read_call(request)
            if not (call or self.keeps_plain_http or names_model(request)):
                return None
        try:
            if self.cassette is None:
                raise ErrorCassette(f"A request to {self.url.hostname} may not be sent here. {self.homeless}")
            deck = self.cassette.deck
            deck.require_open()
            self._learn_secrets(deck)
            with deck.lock:
                traffic = Traffic.of(deck)
                conversations = traffic.conversations if call else None
                if self.tool and not self.tool.reel:
                    self.tool.reel = Reel(deck, self.tool)
            if call and conversations:
                return conversations.answer(call, self.cassette.model, self.tool)
            if is_loopback(self.url.hostname or ""):  # A test server's port is new on each run.
                request = replace(request, url=self.url._replace(netloc=_netloc(self.url, None)))
            return ((self.tool and self.tool.reel) or traffic.reel).answer(request)
        except ErrorCassette as error:
            return past_retries(error, self.headers)

    def _learn_secrets(self, deck: Deck) -> None:
        scrubber = deck.matcher.scrubber
        for name, value in self.headers:
            scrubber.learn_header(name.lower(), value)


def route(
    method: str, url: str, headers: Iterable[tuple[str, str]], *, is_local: bool = False
) -> Route | None:
    """None for a request that is none of a cassette's business. `is_local` is for a Unix socket."""
    if in_live_call.get() or _is_called_by_vcrpy():
        return None
    found = Route(None, method.upper(), split_url(url), list(headers))
    if header(found.headers, "upgrade").lower() == "websocket":
        return None
    try:
        cassette = found.cassette = scope.current_cassette(may_open=False)
    except scope.Homeless as error:
        cassette, found.homeless, found.keeps_plain_http = None, str(error), not error.only_model_calls
    if cassette:
        tool = current_tool.get()
        found.tool = tool if tool and tool.playhead.deck is cassette.deck else None
        # A thread that a tool starts has no context, and may be that of any tool in progress.
        if not (cassette.covers_http or current_run.get() or cassette.deck.running_tools):
            return None
    elif not found.homeless:
        return None
    host = found.url.hostname or ""
    listed = {name.lower() for name in cassette.record_hosts} if cassette else set()
    if (is_local or is_loopback(host)) and listed.isdisjoint((host, found.url.netloc)):
        found.keeps_plain_http = False
    if found.tool and found.tool.call.tool.recorded:
        found.keeps_plain_http = False  # Its result stands for all that it does.
    return found if found.keeps_plain_http or may_be_paid(found.method, found.url) else None


def split_url(url: str) -> SplitResult:
    """A URL as every client would write it: no user, default port or fragment."""
    parts = urlsplit(url)
    port = None if parts.port == {"http": 80, "https": 443}.get(parts.scheme) else parts.port
    return parts._replace(netloc=_netloc(parts, port), path=parts.path or "/", fragment="")


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _netloc(url: SplitResult, port: int | None) -> str:
    host = url.hostname or ""
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")


def _is_called_by_vcrpy() -> bool:
    """vcrpy reaches a hook only with a request that it is recording itself."""
    frame = sys._getframe() if "vcr" in sys.modules else None
    while frame and not frame.f_globals.get("__name__", "").startswith("vcr.stubs"):
        frame = frame.f_back
    return frame is not None
