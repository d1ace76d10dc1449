"""The hooks on `http.client`, for code that uses it directly, as httplib2 and `xmlrpc.client` do.

Its caller writes a request piece by piece. The pieces are kept from the socket until the request is whole.
It is sent or replayed at that moment, and its response is waited for only when the caller asks for it.
"""

from __future__ import annotations

import http.client
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..calls.drivers import drive
from ..calls.errors import ErrorCassette
from ..providers.messages import HttpRequest, header, without
from .guard import check_connection, sells_models
from .hooks import in_hooked_client, inside_client
from .messages import Answer, Capture, Replay
from .standard_library import (
    Live,
    bytes_of,
    parse_response,
    read_strictly,
    response_of,
    sent_and_copied,
    target_of,
)
from .tapping import follow
from .traffic import Route, route
from .watching import WatchedRequest, pass_through, watch

__tracebackhide__ = True

_CHUNKED_RESPONSE = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
_FAILURES_TO_RESPOND = (TimeoutError, ConnectionResetError, http.client.HTTPException)
"""What code expects of `getresponse`, and not of `request`."""


@dataclass(slots=True)
class _HeldRequest:
    route: Route
    target: str
    head_length: int
    written: bytearray = field(default_factory=bytearray)

    def whole_body(self) -> bytes | None:
        """None while more of it is to come."""
        if header(self.route.headers, "transfer-encoding").lower() != "chunked":
            length = self.head_length + int(header(self.route.headers, "content-length") or 0)
            return self.body_so_far() if len(self.written) >= length else None
        if not self.written.endswith(b"\r\n0\r\n\r\n"):
            return None
        try:
            return parse_response(iter([_CHUNKED_RESPONSE + self.body_so_far()]), "GET").read()
        except http.client.IncompleteRead:
            return None

    def body_so_far(self) -> bytes:
        return bytes(self.written[self.head_length :])


@dataclass(slots=True)
class _MadeRequest:
    """A whole request, whose response its caller has yet to ask for."""

    held: _HeldRequest
    outcome: Answer | Capture | Replay | Exception
    sent: HttpRequest | None = None
    """What has gone to the server, if anything."""


class _UnopenedSocket:
    """A connection's `sock` in a replay. It connects only if a live request, or the code itself, uses it."""

    def __init__(self, connection: Any, connect: Callable[[], None]) -> None:
        self._connection, self._connect = connection, connect
        self._socket: Any = None
        self._put_off: list[tuple[str, tuple[object, ...]]] = []

    def __getattr__(self, name: str) -> Any:
        if self._socket is None:
            if name in ("settimeout", "setsockopt", "shutdown", "close"):
                return lambda *args: self._put_off.append((name, args))
            if name.startswith("_") or getattr(self._connection, "agentroute_made", None):
                raise AttributeError(f"A replayed response has no socket, and so no `{name}`.")
            self._open()
        return getattr(self._socket, name)

    def _open(self) -> None:
        connection = self._connection
        check_connection(*_address(connection))
        connection.sock = None
        with inside_client():
            self._connect()
        self._socket = connection.sock
        for name, args in self._put_off:
            getattr(self._socket, name)(*args)


def connect(original: Any, connection: Any) -> None:
    """Stands in for `connect`. The code's own call of it is stored as a CONNECT, since it may fail."""
    if in_hooked_client.get() or _is_urllib3s(connection):
        original(connection)
    elif not _record_or_replay_connecting(partial(original, connection), connection):
        connection.sock = _UnopenedSocket(connection, partial(original, connection))


def end_headers(original: Any, connection: Any, *args: Any, **options: Any) -> Any:
    """Stands in for `endheaders`, which is the first to write."""
    if in_hooked_client.get() or _is_urllib3s(connection) or not connection._buffer:
        return original(connection, *args, **options)
    connection.agentroute_made = None
    _hold_or_watch(connection, args[0] if args else options.get("message_body"))
    with inside_client():
        return original(connection, *args, **options)


def send(original: Any, connection: Any, data: Any) -> None:
    if held := getattr(connection, "agentroute_request", None):
        held.written += bytes_of(data, "latin-1")
        if (body := held.whole_body()) is not None:
            _make(connection, held, body)
    elif not getattr(connection, "agentroute_made", None):  # Else it is past the length that was stated.
        with _noting_failure(getattr(connection, "agentroute_watched", None)):
            original(connection, data)


def get_response(original: Any, connection: Any) -> Any:
    if held := getattr(connection, "agentroute_request", None):  # Its caller has no more to write.
        _make(connection, held, held.body_so_far())
    if (made := vars(connection).pop("agentroute_made", None)) is None:
        watched = vars(connection).pop("agentroute_watched", None)
        return pass_through(watched, partial(original, connection), follow)
    try:
        with inside_client():
            response = _response(connection, made)
    except ConnectionError:
        connection.close()
        raise
    _set_state(connection, "Idle")  # `close` would do so too, but drop a socket that could be used again.
    return response


def close(original: Any, connection: Any) -> None:
    """Stands in for `close`. A request whose response nobody has asked for counts as cancelled."""
    try:
        match vars(connection).pop("agentroute_made", None):
            case _MadeRequest(outcome=Capture() as capture):
                capture.end()
            case _MadeRequest(outcome=Replay() as replay):
                with suppress(ErrorCassette, *_FAILURES_TO_RESPOND):  # The cassette may have closed first.
                    replay.abandon()
    finally:
        original(connection)


def put_off_connecting(original: Any, connection: Any) -> None:
    """httplib2 connects before it shows its request. Left unconnected, `http.client` does so as it writes."""
    if in_hooked_client.get():
        original(connection)


def _record_or_replay_connecting(connect_live: Callable[[], None], connection: Any) -> bool:
    """Whether it has connected for real."""
    origin = _origin(connection)
    if sells_models(_address(connection)[0]) and route("POST", f"{origin}/chat/completions", []):
        return False  # A model's outage is never stored, and its calls may have a cassette that HTTP has not.
    found = route("CONNECT", origin, [])
    outcome = found.answer(b"") if found else None
    if outcome is None:
        with _noting_failure(watch("CONNECT", origin, None)):
            connect_live()
    elif isinstance(outcome, Capture):
        with outcome.sending(), inside_client():
            connect_live()
        outcome.begin(200, "OK", [])
        outcome.end(is_whole=True)
    return not isinstance(outcome, Answer)


def _hold_or_watch(connection: Any, body: object) -> None:
    """Take note of the request whose head is in the connection's buffer, if it is the harness's business."""
    connection.agentroute_request = connection.agentroute_watched = None
    request_line, *lines = (line.decode("latin-1") for line in connection._buffer)
    method, target, _ = request_line.split(" ")
    if not target.startswith(("/", "http://", "https://")):  # As for CONNECT, which asks for no resource.
        return
    headers = [(name, value.strip()) for name, _, value in (line.partition(":") for line in lines)]
    url = _origin(connection) + target if target.startswith("/") else target
    if found := route(method, url, headers):
        head = b"\r\n".join([*connection._buffer, b"", b""])
        connection.agentroute_request = _HeldRequest(found, target, len(head))
    connection.agentroute_watched = watch(method, url, body)


def _noting_failure(watched: WatchedRequest | None) -> AbstractContextManager[None]:
    return watched.noting_failure() if watched else nullcontext()


def _address(connection: Any) -> tuple[str, int]:
    if connection._tunnel_host:
        return connection._tunnel_host, connection._tunnel_port
    return connection.host, connection.port


def _origin(connection: Any) -> str:
    scheme = "https" if connection.default_port == http.client.HTTPS_PORT else "http"
    host, port = _address(connection)
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def _make(connection: Any, held: _HeldRequest, body: bytes) -> None:
    """Begin to replay or record a request, or else send it as it was written."""
    connection.agentroute_request = None
    with inside_client():
        try:
            made = _begin(connection, held, body)
        except _FAILURES_TO_RESPOND as error:
            made = _MadeRequest(held, error)
        if made is None:
            http.client.HTTPConnection.send(connection, bytes(held.written))
        else:
            connection.agentroute_made = made
            connection.sock = connection.sock or _UnopenedSocket(connection, connection.connect)


def _begin(connection: Any, held: _HeldRequest, body: bytes) -> _MadeRequest | None:
    outcome = held.route.begin(body)
    if isinstance(outcome, Replay) and outcome.error and not isinstance(outcome.error, _FAILURES_TO_RESPOND):
        outcome = drive(outcome.response)  # It could not be sent, and so fails here.
    if isinstance(outcome, Capture):
        with outcome.sending():
            _write(connection, held, outcome.request)
        return _MadeRequest(held, outcome, outcome.request)
    return None if outcome is None else _MadeRequest(held, outcome)


def _response(connection: Any, made: _MadeRequest) -> http.client.HTTPResponse:
    def exchange(request: HttpRequest) -> Live:
        if request is not made.sent:
            _write(connection, made.held, request)
        _set_state(connection, "Request-sent")
        live = http.client.HTTPConnection.getresponse(connection)
        return live, iter(partial(read_strictly, live), b"")

    outcome = drive(made.outcome.response) if isinstance(made.outcome, Replay) else made.outcome
    if isinstance(outcome, Exception):
        raise outcome
    if isinstance(outcome, Capture):
        return sent_and_copied(outcome, exchange, connection.response_class)
    if outcome.is_timeout:
        raise TimeoutError("timed out")
    return response_of(outcome, made.held.route.method, kind=connection.response_class)


def _write(connection: Any, held: _HeldRequest, request: HttpRequest) -> None:
    """Calls only the base class's method, since a subclass has had its say as the request was written."""
    target = target_of(held.target, request) if request.is_changed else held.target
    headers = without(request.headers, "transfer-encoding", "content-length")
    if request.body or len(headers) < len(request.headers):
        headers.append(("Content-Length", str(len(request.body))))
    lines = [f"{request.method} {target} {connection._http_vsn_str}", *map(": ".join, headers), "", ""]
    http.client.HTTPConnection.send(connection, "\r\n".join(lines).encode("latin-1") + request.body)


def _set_state(connection: Any, state: str) -> None:
    connection._HTTPConnection__state = state


def _is_urllib3s(connection: object) -> bool:
    """Such a connection needs its socket in order to give a response."""
    return any(kind.__module__.startswith("urllib3.") for kind in type(connection).__mro__)
