"""Reading a child's HTTP/1.1 request from its connection.

`http.server` takes each request through the email parser, which costs a fifth as much as a whole replay.
"""

from __future__ import annotations

from dataclasses import dataclass
from io import BufferedIOBase

from ..http.compression import MAX_BODY_BYTES
from ..providers.messages import Headers, header

_MAX_HEAD_BYTES = 2**16


class Refusal(Exception):
    """A request that the proxy will not serve. The message reads on from "agentroute's proxy"."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(slots=True)
class ChildRequest:
    """A request as it came to the proxy. Its `target` begins with the token."""

    method: str
    target: str
    headers: Headers
    body: bytes = b""


def read_head(incoming: BufferedIOBase) -> ChildRequest | None:
    """The next request without its body, or None if the child has closed the connection."""
    if not (lines := _read_lines(incoming)):
        return None
    words = lines[0].split()
    if len(words) != 3 or words[2] != "HTTP/1.1":
        raise Refusal(505, "speaks only HTTP/1.1.")
    fields = (line.partition(":") for line in lines[1:])
    return ChildRequest(words[0], words[1], [(name, value.strip()) for name, _, value in fields])


def read_body(incoming: BufferedIOBase, headers: Headers) -> bytes:
    try:
        if "chunked" not in header(headers, "transfer-encoding").lower():
            return _read(incoming, int(header(headers, "content-length") or 0), so_far=0)
        body = bytearray()
        while size := int(incoming.readline(_MAX_HEAD_BYTES).partition(b";")[0], 16):
            body += _read(incoming, size, so_far=len(body))
            incoming.readline(2)
    except ValueError:
        raise Refusal(400, "cannot tell the length of this request's body.") from None
    _read_lines(incoming)  # Any trailers.
    return bytes(body)


def _read_lines(incoming: BufferedIOBase) -> list[str]:
    """The lines up to the next empty one."""
    lines, room = [], _MAX_HEAD_BYTES
    while (line := incoming.readline(room)).strip():
        lines.append(line.decode("latin-1"))
        room -= len(line)
    if not room:
        raise Refusal(431, f"takes up to {_MAX_HEAD_BYTES >> 10} KiB of headers.")
    return lines


def _read(incoming: BufferedIOBase, size: int, *, so_far: int) -> bytes:
    if not 0 <= size <= MAX_BODY_BYTES - so_far:
        raise Refusal(413, f"takes a body of up to {MAX_BODY_BYTES >> 20} MiB.")
    if len(content := incoming.read(size)) < size:
        raise Refusal(400, "got less of this request's body than it was promised.")
    return content
