"""The proxy's HTTP server, which listens on loopback and serves only the children that it has admitted."""

from __future__ import annotations

import atexit
import os
import re
import secrets
import select
import socket
import threading
from collections import deque
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..calls import current
from ..calls.ctrl_c import is_landing
from ..cassettes.cassette import Cassette
from ..http import services
from ..http.messages import Answer
from ..http.traffic import own_proxies
from ..providers.messages import header
from .forwarding import error_answer, forwarded
from .reading import ChildRequest, Refusal, read_body, read_head
from .variables import full_url

_TARGET = re.compile(r"/(?P<token>\w+)/(?P<variable>\w+)(?P<rest>[/?].*|)")
_HANG_UP_SECONDS = 5
"""How long a child has to leave a stream at the point where its recording stops."""
_CTRL_C_SECONDS = 0.25
"""How much sooner than this process a child may act on a Ctrl-C that both get."""


@dataclass(slots=True)
class Child:
    """A subprocess that may use the proxy, together with any that it starts in turn."""

    origin: services.Origin | None
    """Where its calls belong while it is no case's turn to call it. None once its own block has ended."""
    service: services.Service
    cassette: Cassette | None
    """That of the test or case that started it, while it is that one's own."""
    upstreams: dict[str, str]
    """For each of its variables, the address that it would have used without the proxy."""
    environment: dict[str, str]
    """As it would have been without the proxy."""
    variables: dict[str, str] = field(default_factory=dict)
    """The environment that it is given."""
    doubts: dict[str, Path] = field(default_factory=dict)
    """The variables whose address is not known, each with the file that may have set it."""

    def disown(self) -> None:
        """From now on its calls belong to whichever test or case is running."""
        self.origin, self.cassette, self.service.turn = services.Origin(Context()), None, None


class Proxy:
    """The listening socket, and the children by their tokens.

    A process has one, from its first covered subprocess until it exits. Each connection gets a thread. Each
    change to the table of children is one dict operation, so there is no lock.
    """

    def __init__(self) -> None:
        self.children: dict[str, Child] = {}
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = f"http://{address}"
        own_proxies.add(address)
        atexit.register(self._listener.close)
        threading.Thread(target=self._accept, name="agentroute proxy", daemon=True).start()

    def admit(self, child: Child) -> str:
        """Let `child` in, and return the token that its requests must carry."""
        token = secrets.token_hex(16)
        self.children[token] = child
        return token

    def dismiss(self, token: str) -> None:
        """A child's block has ended. If it still runs, it may yet serve a case that calls it."""
        child = self.children[token]
        child.origin = child.cassette = None
        if not child.service.is_running:
            del self.children[token]

    def _accept(self) -> None:
        current.inherited.pop(threading.current_thread(), None)  # It serves every block, not just the first.
        while self._listener.fileno() != -1:
            with suppress(OSError):
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve_connection, args=[connection], daemon=True).start()

    def _serve_connection(self, connection: socket.socket) -> None:
        # The child may leave at any moment.
        with connection, connection.makefile("rb") as incoming, suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            try:
                while request := read_head(incoming):
                    child, origin, url = self._destination(request)
                    if header(request.headers, "expect").lower() == "100-continue":
                        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                    request.body = read_body(incoming, request.headers)
                    if not _answer(connection, request, child, origin, url):
                        return
            except Refusal as refusal:
                answer = error_answer(refusal.status, "ErrorProxy", f"agentroute's proxy {refusal}")
                answer.headers.append(("connection", "close"))
                _send(connection, "POST", answer, is_live=False)

    def _destination(self, request: ChildRequest) -> tuple[Child, services.Origin, str]:
        """Whose request this is, and the URL that it would have had without the proxy."""
        target = _TARGET.fullmatch(request.target)
        child = self.children.get(target["token"]) if target else None
        origin = child and (child.service.caller() or child.origin)
        if not (target and child and origin and target["variable"] in child.upstreams):
            raise Refusal(
                403,
                "does not know this address. If the process has outlived the test or case that started it, "
                "start it in a wider fixture, or as the suite is imported.",
            )
        if header(request.headers, "upgrade").lower() == "websocket":
            raise Refusal(501, "cannot record a WebSocket.")
        if file := child.doubts.get(variable := target["variable"]):  # The key may be for that file's server.
            raise Refusal(400, f"hides the address in {file.name}. Set {variable} in the environment.")
        return child, origin, full_url(child.upstreams[variable], target["rest"])


_proxies: dict[int, Proxy] = {}
"""By process id, because a forked process has none of its parent's threads."""
_starting = threading.Lock()


def running_proxy() -> Proxy:
    """This process's proxy, which is started if it is not running yet."""
    with _starting:
        if os.getpid() not in _proxies:
            _proxies[os.getpid()] = Proxy()
        return _proxies[os.getpid()]


def _answer(
    connection: socket.socket, request: ChildRequest, child: Child, origin: services.Origin, url: str
) -> bool:
    """Answer one request, and tell whether the connection may carry another."""
    with origin.resumed() as context:
        answer, response = context.run(
            forwarded, request.method, url, request.headers, request.body, child.environment
        )
    try:
        is_whole = context.run(_send, connection, request.method, answer, is_live=response is not None)
    finally:
        if response:
            context.run(response.close)
    return is_whole and header(request.headers, "connection").lower() != "close"


def _send(connection: socket.socket, method: str, answer: Answer, *, is_live: bool) -> bool:
    """Write `answer`, and tell whether it was whole. A live one is passed on as it arrives."""
    is_cut = answer.is_dropped or answer.ending is not None
    pieces = (replace(answer, ending=None, is_dropped=True) if is_cut else answer).as_http(method)
    try:
        for piece in pieces if is_live or answer.pauses else [b"".join(pieces)]:
            connection.sendall(piece)
    except Exception as error:  # The cassette knows of it, and only breaking off can tell the child.
        # If a Ctrl-C has ended the child, the reply is paid for all the same.
        if is_live and isinstance(error, OSError) and is_landing(within=_CTRL_C_SECONDS):
            with suppress(Exception):
                deque(pieces, maxlen=0)
        return False
    if answer.ending and not select.select([connection], [], [], _HANG_UP_SECONDS)[0]:
        answer.ending()  # The child still waits for more than was recorded, and this keeps the miss.
    return not is_cut
