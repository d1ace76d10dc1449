"""Deciding what becomes of a request: passed through, stored as HTTP, or stored as a model call."""

from __future__ import annotations

import ipaddress
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast
from urllib.parse import SplitResult, urlsplit

from agentroute.intercept import Halt
from agentroute.run import current_run

from ..calls import current
from ..calls.chain import Flow, in_live_call
from ..calls.drivers import drive, drive_async
from ..calls.handlers import cassette_handlers, current_handlers
from ..cassettes.cassette import Cassette
from ..cassettes.errors import ErrorCassette
from ..cassettes.handlers import Replayer
from ..cassettes.tools import ToolScope, current_tool, nested_runs
from ..providers.call import ProviderCall
from ..providers.messages import Headers, HttpRequest, header
from ..providers.registry import may_be_paid, read_call
from ..secrets.credentials import credentials_in_header, note_credential, note_request_credentials
from ..transcript.model import Exchange
from . import services
from .exchanges import HttpReplayer
from .format_1 import PlainHttpCalls
from .guard import refuse_if_guarded
from .ignored import is_listed, passes_by_default
from .messages import Answer, Capture, Replay
from .retrying import past_retries
from .sdk_adapter import answer_call
from .shared_threads import note_use

__tracebackhide__ = True

own_proxies: set[str] = set()
"""The host and port of this process's proxy, which itself records what is sent to it."""


@dataclass(slots=True)
class Route:
    """A request that the harness may have to answer. Its body has not been read yet.

    A client's hook gets one from `route`, reads the body, and calls `answer` or `answer_async`. The result is
    an `Answer` to hand to the client, a `Capture` to send for real, or None to let the request pass.
    """

    cassette: Cassette | None
    method: str
    url: SplitResult
    headers: Headers
    keeps_plain_http: bool = True
    """Whether the request is the harness's business even if it turns out to be no model call."""
    tool: ToolScope | None = None
    only_replays: bool = False
    """Whether it passes through unless the cassette holds it, from before its host was ignored."""
    refusal: str = ""
    """Why there is no cassette, where there has to be one."""
    is_in_context: bool = False
    """Whether the request was made by this task or thread, so that its scripts and faults apply."""
    may_open: bool = False
    """Whether the test's cassette takes it if it is a model call, although the test has not asked for one."""
    may_reach_service: bool = False
    """Whether it may be for a subprocess that serves many eval cases, which take turns to call it."""

    @property
    def is_of_interest(self) -> bool:
        """False if the request passes whatever its body is, which then need not be read."""
        return self.keeps_plain_http or self.may_reach_service or may_be_paid(self.method, self.url)

    def answer(self, body: bytes, *, retries: int = 0) -> Answer | Capture | None:
        return drive(self._answer(body, retries, blocks_thread=True))

    async def answer_async(self, body: bytes) -> Answer | Capture | None:
        return await drive_async(self._answer(body, 0, blocks_thread=False))

    def begin(self, body: bytes) -> Answer | Capture | Replay | None:
        """Like `answer`, for a client that asks for the response later. This does not wait for a replay."""
        return drive(self._begin(body, 0, blocks_thread=True))

    def _answer(self, body: bytes, retries: int, *, blocks_thread: bool) -> Flow[Answer | Capture | None]:
        try:
            outcome = yield from self._begin(body, retries, blocks_thread=blocks_thread)
            return (yield from outcome.response) if isinstance(outcome, Replay) else outcome
        except (Halt, AssertionError) as error:  # The assertion is a script's, and is no cause for a retry.
            return past_retries(error, self.headers)

    def _begin(
        self, body: bytes, retries: int, *, blocks_thread: bool
    ) -> Flow[Answer | Capture | Replay | None]:
        if (sdk_retries := header(self.headers, "x-stainless-retry-count")).isdecimal():
            retries = int(sdk_retries)
        request, call = HttpRequest(self.method, self.url, self.headers, body, retries), None
        if may_be_paid(self.method, self.url):
            call = read_call(request)
        if self.may_reach_service and self.cassette and not call:
            yield from services.running.wait_for_turn(
                self.cassette, self.url.port, blocks_thread=blocks_thread
            )
        if not (call or self.keeps_plain_http):
            return None
        if self.may_open:
            with suppress(current.NoActiveBlock):  # The chain refuses the call, and says why.
                self.cassette = cast(Cassette | None, current.cassette())
        if self.cassette:
            for name, value in self.headers:
                for credential, label in credentials_in_header(name.lower(), value):
                    note_credential(credential)
                    self.cassette.scrubber.learn(credential, label)
        if call:
            return (yield from self._answer_model_call(call, blocks_thread))
        return self._answer_plain(request)

    def _answer_model_call(self, call: ProviderCall, blocks_thread: bool) -> Flow[Answer | Capture | Replay]:
        if self.cassette and not self.is_in_context:
            handlers = cassette_handlers(self.cassette)
        else:
            handlers = current_handlers(may_open=self.may_open, is_chat=call.kind == "chat")
        if self.cassette is None:
            return answer_call(call, handlers, None, blocks_thread=blocks_thread)
        # A script leaves the cassette's handlers out.
        first = next((at for at, each in enumerate(handlers) if isinstance(each, Replayer)), None)
        if first is not None:
            handlers.insert(first, PlainHttpCalls(self._take_stored, self.cassette.scrubber))
        return answer_call(call, handlers, self.cassette.session, blocks_thread=blocks_thread)

    def _answer_plain(self, request: HttpRequest) -> Answer | Capture | Replay | None:
        if self.refusal:
            raise ErrorCassette(f"A request to {self.url.hostname} may not be sent here. {self.refusal}")
        if self.cassette is None:
            return None
        if not self.only_replays:
            return self._replayer().answer(_as_stored(request), is_imported=not self.is_in_context)
        exchange = self._take_stored(request)
        return self._replayer().replay(exchange) if exchange else None

    def _take_stored(self, request: HttpRequest) -> Exchange | None:
        return self._replayer().take(_as_stored(request))

    def _replayer(self) -> HttpReplayer:
        """That of the tool call in progress, or else that of the cassette."""
        assert self.cassette
        session, tool = self.cassette.session, self.tool
        session.open()
        with session.lock:
            if tool:
                log = tool.http = tool.http or HttpReplayer(session, tool)
            else:
                log = session.used.http = session.used.http or HttpReplayer(session)
        return cast(HttpReplayer, log)


def route(
    method: str, url: str, headers: Iterable[tuple[str, str]], *, is_local: bool = False
) -> Route | None:
    """None for a request that is none of the harness's business. `is_local` is for a Unix socket."""
    if in_live_call.get() or _is_called_by_vcrpy():
        return None
    found = Route(None, method.upper(), split_url(url), list(headers), is_in_context=True)
    if found.url.netloc in own_proxies:
        return None
    if current_run.get() or may_be_paid(found.method, found.url):  # With or without a cassette.
        note_request_credentials(url, found.headers)
    if header(found.headers, "upgrade").lower() == "websocket":
        refuse_if_guarded(found.url.hostname or "", found.url.port)  # It cannot be recorded.
        return None
    is_local = is_local or is_loopback(found.url.hostname or "")
    is_listed_to_record = is_listed(found.url, current.record_hosts())
    found.only_replays = passes_by_default(found.method, found.url) and not is_listed_to_record
    try:
        found.cassette = covering_cassette()
    except current.NoActiveBlock as error:
        found.refusal = str(error)
        found.keeps_plain_http = not (error.only_model_calls or is_local or found.only_replays)
        return found if found.is_of_interest else None
    is_recordable = is_listed_to_record or not is_local
    if cassette := found.cassette:
        found.tool = current_tool(cassette.session)
        found.keeps_plain_http = is_recordable and _keeps_plain_http(cassette, found)
        if is_local:
            found.may_reach_service = services.running.may_be_reached_by(cassette)
            note_use(cassette, found.url.port)
    else:
        # A test's own cassette, a script and faults all take model calls only.
        found.keeps_plain_http = False
        found.may_open = is_recordable and current.runner.covers_model_calls()
        if not (found.may_open or current.has_handlers()):
            return None
    return found if found.is_of_interest else None


def _keeps_plain_http(cassette: Cassette, request: Route) -> bool:
    if is_listed(request.url, cassette.ignore_hosts):
        return False
    if request.only_replays and cassette.session.is_closed:  # A tracer's thread may outlive the test.
        return False
    # A recorded tool's or function's result stands for all that it does.
    return nested_runs(cassette.session) is None


def covering_cassette() -> Cassette | None:
    """The current cassette, if it takes the HTTP that is made here."""
    cassette = current.cassette(may_open=False)
    if not isinstance(cassette, Cassette):
        return None
    # A thread that a tool starts has no context, and may be that of any tool in progress.
    return cassette if cassette.covers_http or current_run.get() or cassette.has_running_tools() else None


def split_url(url: str) -> SplitResult:
    """A URL as every client would write it: no user, default port or fragment."""
    parts = urlsplit(url)
    port = None if parts.port == {"http": 80, "https": 443}.get(parts.scheme) else parts.port
    return parts._replace(netloc=_netloc(parts, port), path=parts.path or "/", fragment="")


@lru_cache
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _as_stored(request: HttpRequest) -> HttpRequest:
    """`request` without the port of a loopback server, which is new on each run."""
    if not is_loopback(request.url.hostname or ""):
        return request
    return replace(request, url=request.url._replace(netloc=_netloc(request.url, None)))


def _netloc(url: SplitResult, port: int | None) -> str:
    host = url.hostname or ""
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")


def _is_called_by_vcrpy() -> bool:
    """vcrpy reaches a hook only with a request that it is recording itself."""
    frame = sys._getframe() if "vcr" in sys.modules else None
    while frame and not frame.f_globals.get("__name__", "").startswith("vcr.stubs"):
        frame = frame.f_back
    return frame is not None
