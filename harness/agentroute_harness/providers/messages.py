"""An HTTP request and a response as plain data, whichever client or server they came from."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import SplitResult

from .additions import Addition

Headers = list[tuple[str, str]]


def header(headers: Headers, name: str) -> str:
    """The value of the header `name`, which is given in lower case, or "" if there is none."""
    return ", ".join(value for key, value in headers if key.lower() == name)


def media_type_of(headers: Headers) -> str:
    """The content type in lower case, without parameters such as its charset, or "" if there is none."""
    return header(headers, "content-type").partition(";")[0].strip().lower()


def without(headers: Iterable[tuple[str, str]], *names: str) -> Headers:
    """The headers other than `names`, which are given in lower case."""
    return [(key, value) for key, value in headers if key.lower() not in names]


@dataclass(slots=True)
class HttpRequest:
    """A request with its whole body."""

    method: str
    url: SplitResult
    headers: Headers
    body: bytes
    retries: int = 0
    """How many times the client has already tried it, by itself."""
    is_changed: bool = False
    """Whether it differs from what the client made, so that a hook must send this in its place."""
    addition: Addition | None = None
    """What was added to it that the client is not to notice."""
    original: HttpRequest | None = None
    """The request without that addition."""

    @property
    def target(self) -> str:
        """The path and the query, as a request line has them."""
        return f"{self.url.path}?{self.url.query}" if self.url.query else self.url.path

    def with_json(self, body: Any) -> HttpRequest:
        """A copy with another body."""
        content = json.dumps(body).encode()
        headers = without(self.headers, "content-length", "content-encoding", "transfer-encoding")
        return replace(
            self, body=content, headers=[*headers, ("Content-Length", str(len(content)))], is_changed=True
        )

    def with_path(self, path: str) -> HttpRequest:
        """A copy for another path on the same host."""
        return replace(self, url=self.url._replace(path=path), is_changed=True)


@dataclass(slots=True)
class HttpResponse:
    """A response whose body is not compressed, in the pieces in which it is to be read."""

    status: int
    headers: Headers = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    is_whole: bool = True
    """False for a body that stops short of its end."""

    @property
    def content(self) -> bytes:
        return b"".join(self.chunks)

    @property
    def media_type(self) -> str:
        return media_type_of(self.headers)
