"""The hooks on `http.client`, for code that uses it directly, as httplib2 and `xmlrpc.client` do.

Its caller writes a request piece by piece. The pieces are kept from the socket until the request is whole.
"""

from __future__ import annotations

import http.client
import io
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..providers.messages import HttpRequest, header, without
from .hooks import in_hooked_client, inside_client
from .messages import Answer, Capture
from .standard_library import (
    Live,
    bytes_of,
    parse_response,
    read_strictly,
    response_of,
    sent_and_copied,
    target_of,
)
from .traffic import Route, route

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


class _NoSocket:
    """A connection's `sock` until a replayed response is taken, since code may set a timeout on it."""

    def _ignore(self, *args: object) -> None:
        pass

    settimeout = setsockopt = shutdown = close = _ignore


def end_headers(original: Any, connection: Any, *args: Any, **options: Any) -> Any:
    """Stands in for `endheaders`, which is the first to write."""
    if in_hooked_client.get() or _is_urllib3s(connection) or not connection._buffer:
        return original(connection, *args, **options)
    connection.agentroute_request = _hold(connection)
    connection.agentroute_response = None
    with inside_client():
        return original(connection, *args, **options)


def send(original: Any, connection: Any, data: Any) -> None:
    if held := getattr(connection, "agentroute_request", None):
        held.written += data.read().encode("latin-1") if isinstance(data, io.TextIOBase) else bytes_of(data)
        if (body := held.whole_body()) is not None:
            _answer(connection, held, body)
    elif not getattr(connection, "agentroute_response", None):  # Else it is past the length that was stated.
        original(connection, data)


def get_response(original: Any, connection: Any) -> Any:
    if held := getattr(connection, "agentroute_request", None):  # Its caller has no more to write.
        _answer(connection, held, held.body_so_far())
    if (response := vars(connection).pop("agentroute_response", None)) is None:
        return original(connection)
    if isinstance(connection.sock, _NoSocket):
        connection.sock = None
    if isinstance(response, ConnectionError):
        connection.close()
    if isinstance(response, Exception):
        raise response
    _set_state(connection, "Idle")  # `close` would do so too, but drop a socket that could be used again.
    return response


def put_off_connecting(original: Any, connection: Any) -> None:
    """httplib2 connects before it shows its request. Left unconnected, `http.client` does so as it writes."""
    if in_hooked_client.get():
        original(connection)


def _hold(connection: Any) -> _HeldRequest | None:
    """The request whose head is in the connection's buffer, unless it is none of the harness's business."""
    request_line, *lines = (line.decode("latin-1") for line in connection._buffer)
    method, target, _ = request_line.split(" ")
    if not target.startswith(("/", "http://", "https://")):  # As for CONNECT, which asks for no resource.
        return None
    headers = [(name, value.strip()) for name, _, value in (line.partition(":") for line in lines)]
    found = route(method, _origin(connection) + target if target.startswith("/") else target, headers)
    head = b"\r\n".join([*connection._buffer, b"", b""])
    return _HeldRequest(found, target, len(head)) if found else None


def _origin(connection: Any) -> str:
    scheme = "https" if connection.default_port == http.client.HTTPS_PORT else "http"
    host, port = connection.host, connection.port
    if connection._tunnel_host:
        host, port = connection._tunnel_host, connection._tunnel_port
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def _answer(connection: Any, held: _HeldRequest, body: bytes) -> None:
    """Have the response or its error ready for `getresponse`, or else send the request as it was written."""
    connection.agentroute_request = None
    with inside_client():
        try:
            if (outcome := held.route.answer(body)) is not None:
                connection.agentroute_response = _response(connection, held, outcome)
        except _FAILURES_TO_RESPOND as error:
            connection.agentroute_response = error
        if connection.agentroute_response is None:
            http.client.HTTPConnection.send(connection, bytes(held.written))
        else:
            connection.sock = connection.sock or _NoSocket()


def _response(connection: Any, held: _HeldRequest, outcome: Answer | Capture) -> http.client.HTTPResponse:
    if isinstance(outcome, Capture):
        return sent_and_copied(outcome, partial(_send_live, connection, held), connection.response_class)
    if outcome.is_timeout:
        raise TimeoutError("timed out")
    return response_of(outcome, held.route.method, kind=connection.response_class)


def _send_live(connection: Any, held: _HeldRequest, request: HttpRequest) -> Live:
    """Calls only the base class's methods, since a subclass has had its say as the request was written."""
    target = target_of(held.target, request) if request.is_changed else held.target
    headers = without(request.headers, "transfer-encoding", "content-length")
    if request.body or len(headers) < len(request.headers):
        headers.append(("Content-Length", str(len(request.body))))
    lines = [f"{request.method} {target} {connection._http_vsn_str}", *map(": ".join, headers), "", ""]
    http.client.HTTPConnection.send(connection, "\r\n".join(lines).encode("latin-1") + request.body)
    _set_state(connection, "Request-sent")
    live = http.client.HTTPConnection.getresponse(connection)
    return live, iter(partial(read_strictly, live), b"")


def _set_state(connection: Any, state: str) -> None:
    connection._HTTPConnection__state = state


def _is_urllib3s(connection: object) -> bool:
    """Such a connection needs its socket in order to give a response."""
    return any(kind.__module__.startswith("urllib3.") for kind in type(connection).__mro__)
