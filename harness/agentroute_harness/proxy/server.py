"""The proxy's HTTP server, which listens on loopback and serves only the children that it has admitted."""

from __future__ import annotations

import atexit
import os
import re
import secrets
import select
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler
from typing import Any

from ..calls import current
from ..http import services
from ..http.compression import MAX_BODY_BYTES
from ..http.messages import Answer
from ..providers.messages import Headers, header
from .forwarding import error_answer, forwarded
from .variables import full_url

_TARGET = re.compile(r"/(?P<token>\w+)/(?P<variable>\w+)(?P<rest>[/?].*|)")
_HANG_UP_SECONDS = 5
"""How long a child has to leave a stream at the point where its recording stops."""


@dataclass(slots=True)
class Child:
    """A subprocess that may use the proxy, together with any that it starts in turn."""

    origin: services.Origin
    upstreams: dict[str, str]
    """For each of its variables, the address that it would have used without the proxy."""
    environment: dict[str, str]
    """As it would have been without the proxy."""
    is_shared: bool
    """Whether it serves many tests or cases, and so belongs to none."""


class Proxy:
    """The listening socket, and the children by their tokens.

    A process has one, from its first covered subprocess until it exits. Each connection gets a thread. Each
    change to the table of children is one dict operation, so there is no lock.
    """

    def __init__(self) -> None:
        self.children: dict[str, Child] = {}
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        atexit.register(self._listener.close)
        threading.Thread(target=self._accept, name="agentroute proxy", daemon=True).start()

    def admit(self, child: Child) -> str:
        """Let `child` in, and return the token that its requests must carry."""
        token = secrets.token_hex(16)
        self.children[token] = child
        return token

    def dismiss(self, token: str) -> None:
        self.children.pop(token, None)

    def _accept(self) -> None:
        current.inherited.pop(threading.current_thread(), None)  # It serves every block, not just the first.
        while self._listener.fileno() != -1:
            with suppress(OSError):
                arguments = self._listener.accept()
                threading.Thread(target=self._serve_connection, args=arguments, daemon=True).start()

    def _serve_connection(self, connection: socket.socket, address: Any) -> None:
        with connection, suppress(OSError):  # The child may leave at any moment.
            _Connection(connection, address, self)  # type: ignore[arg-type]


_proxies: dict[int, Proxy] = {}
"""By process id, because a forked process has none of its parent's threads."""
_starting = threading.Lock()


def running_proxy() -> Proxy:
    """This process's proxy, which is started if it is not running yet."""
    with _starting:
        if os.getpid() not in _proxies:
            _proxies[os.getpid()] = Proxy()
        return _proxies[os.getpid()]


class _Connection(BaseHTTPRequestHandler):
    """Reads the requests of one connection, and writes their answers."""

    server: Proxy  # type: ignore[assignment]
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        headers = list(self.headers.raw_items())
        target = _TARGET.fullmatch(self.path)
        child = self.server.children.get(target["token"]) if target else None
        if not (target and child and target["variable"] in child.upstreams):
            return self._refuse(
                403,
                "agentroute's proxy does not know this address. If the process has outlived the test or case "
                "that started it, start it in a wider fixture, or as the suite is imported.",
            )
        if header(headers, "upgrade").lower() == "websocket":
            return self._refuse(501, "agentroute's proxy cannot record a WebSocket.")
        try:
            body = self._read_body(headers)
        except ValueError as why:
            return self._refuse(400, f"agentroute's proxy cannot read this request: {why}.")
        url = full_url(child.upstreams[target["variable"]], target["rest"])
        origin = (services.shared.caller() if child.is_shared else None) or child.origin
        with origin.resumed() as context:
            answer, response = context.run(forwarded, self.command, url, headers, body, child.environment)
        try:
            return context.run(self._send, answer, is_live=response is not None)
        finally:
            if response:
                context.run(response.close)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is logged: a request's path holds the token."""

    def _read_body(self, headers: Headers) -> bytes:
        if "chunked" not in header(headers, "transfer-encoding").lower():
            return self._read(int(header(headers, "content-length") or 0), so_far=0)
        body = bytearray()
        while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
            body += self._read(size, so_far=len(body))
            self.rfile.readline(2)
        while self.rfile.readline(1024).strip():  # Trailers, up to an empty line.
            pass
        return bytes(body)

    def _read(self, size: int, *, so_far: int) -> bytes:
        if not 0 <= size <= MAX_BODY_BYTES - so_far:
            raise ValueError(f"a body may be up to {MAX_BODY_BYTES >> 20} MiB")
        if len(content := self.rfile.read(size)) < size:
            raise ValueError("its body stops short")
        return content

    def _refuse(self, status: int, message: str) -> None:
        self.close_connection = True  # The body may be unread.
        answer = error_answer(status, "ErrorProxy", message)
        answer.headers.append(("connection", "close"))
        self._send(answer, is_live=False)

    def _send(self, answer: Answer, *, is_live: bool) -> None:
        is_cut = answer.is_dropped or answer.ending is not None
        pieces = replace(answer, ending=None, is_dropped=is_cut).as_http(self.command)
        try:
            for piece in pieces if is_live or answer.pause else [b"".join(pieces)]:
                self.wfile.write(piece)
        except Exception:  # The cassette knows of it, and breaking off is the only way to tell the child.
            is_cut = True
        if is_cut:
            self.close_connection = True
        if answer.ending and not select.select([self.connection], [], [], _HANG_UP_SECONDS)[0]:
            answer.ending()  # The child still waits for more than was recorded, and this keeps the miss.
