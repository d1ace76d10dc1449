"""Asking a server for a stream's token counts, on behalf of a client that did not ask and must not notice."""

from __future__ import annotations

from collections.abc import Callable

from .framing import parse_event
from .reading import Event

_servers_that_object: set[str] = set()


class Addition:
    """Something that was added to one request, with the means to hide it and to take it back.

    `ProviderCall.for_sending` puts one on the request. Whoever sends that request passes a streamed response
    through `hide`. If the server objects to the addition, they send its `original` instead. It may outlive
    the call, so `is_added` must not refer to the request.
    """

    def __init__(self, server: str, names: tuple[bytes, ...], is_added: Callable[[Event], bool]) -> None:
        self._server = server
        self._names = names
        self._is_added = is_added
        self._unfinished_line = b""
        self._is_hiding = False

    @property
    def is_welcome(self) -> bool:
        """False once this server has objected, for as long as the process lives."""
        return self._server not in _servers_that_object

    def may_be_objection(self, status: int) -> bool:
        return status in (400, 422)

    def is_objection(self, error: bytes) -> bool:
        """Whether an error's body is about the addition."""
        if any(name in error for name in self._names):
            _servers_that_object.add(self._server)
        return not self.is_welcome

    def hide(self, chunk: bytes) -> bytes:
        """The next piece of a stream of server-sent events, without the event that was added."""
        lines = (self._unfinished_line + chunk).splitlines(keepends=True)
        self._unfinished_line = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        return b"".join(line for line in lines if not self._hides(line))

    def rest(self) -> bytes:
        """What `hide` still holds back when the stream ends."""
        line, self._unfinished_line = self._unfinished_line, b""
        return b"" if self._hides(line) else line

    def _hides(self, line: bytes) -> bool:
        if not line.strip():  # The blank line that ends an event goes with it.
            was_hiding, self._is_hiding = self._is_hiding, False
            return was_hiding
        self._is_hiding = line.startswith(b"data:") and self._is_added(
            parse_event(line[5:].decode(errors="replace"))
        )
        return self._is_hiding
