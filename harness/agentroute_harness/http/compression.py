"""Undoing a body's content-encoding, up to a limit on its size."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..calls.errors import ErrorBodyLimit, ErrorCassette
from ..providers.messages import HttpRequest

MAX_BODY_BYTES = 128 * 2**20
"""The largest body that is stored, once it is unpacked."""

WINDOW_BITS = {"gzip": 31, "deflate": 15}
_RAW_DEFLATE = -15
# How much is unpacked at a time. Each of these can grow to a few tens of MiB, and no more.
_STEP = {"gzip": 2**14, "x-gzip": 2**14, "deflate": 2**14, "zstd": 2**10, "br": 2**5}


class UnstorableBody(Exception):
    """A body cannot go into a cassette. The message says why, to follow the words "A body"."""


class NotCompressed(Exception):
    """A body is not in the encoding that its header claims."""


def refusal(request: HttpRequest, why: UnstorableBody) -> ErrorCassette:
    return ErrorBodyLimit(
        f"A body of {request.method} {request.url.hostname}{request.url.path} {why}.\n"
        "  It cannot be recorded. Pass its host through with ignore_hosts, or mark its tool recorded=True."
    )


def check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise UnstorableBody(f"is past the limit of {MAX_BODY_BYTES >> 20} MiB, unpacked")


class Decompressor:
    """Unpacks one body as it arrives. Encodings that are no compression, such as `identity`, are skipped.

    `feed` raises UnstorableBody as soon as the result is too large, or if a library for it is missing.
    """

    def __init__(self, encoding: str) -> None:
        names = [name.strip() for name in reversed(encoding.lower().split(","))]
        self._layers = [_Layer(name) for name in names if name in _STEP]

    @property
    def is_needed(self) -> bool:
        return bool(self._layers)

    def feed(self, chunk: bytes) -> bytes:
        for layer in self._layers:
            chunk = b"".join(layer.feed(chunk))
        return chunk


class _Layer:
    """One of a body's encodings. A body may hold several compressed frames, one after the other."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._frame: Any = None
        self._size = 0

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        step = _STEP[self._name]
        for start in range(0, len(chunk), step):
            packed = chunk[start : start + step]
            while packed:
                unpacked, packed = self._unpack(packed)
                self._size += len(unpacked)
                check_size(self._size)
                yield unpacked

    def _unpack(self, packed: bytes) -> tuple[bytes, bytes]:
        """What `packed` unpacks to, and what is left of it for the next frame."""
        frame = self._frame = self._frame or _new_frame(self._name, packed)
        unpack: Callable[[bytes], bytes] = frame.process if self._name == "br" else frame.decompress
        try:
            unpacked = unpack(packed)
        except Exception:  # Each library has an error of its own.
            if self._size:
                return b"", b""  # Clients overlook what trails a body, too.
            raise NotCompressed from None
        if not getattr(frame, "eof", False):
            return unpacked, b""
        self._frame = None
        return unpacked, frame.unused_data


def _new_frame(name: str, start: bytes) -> Any:
    """A decompressor from the library of the user's HTTP client, which asked for `name`."""
    if name == "br":
        return _library(name, "brotli", "brotlicffi").Decompressor()
    if name == "zstd":
        decompressor = _library(name, "backports.zstd", "compression.zstd", "zstandard").ZstdDecompressor()
        return decompressor.decompressobj() if hasattr(decompressor, "decompressobj") else decompressor
    # Some servers send `deflate` without the zlib header, whose first byte names method 8.
    is_raw = name == "deflate" and start[0] & 0x0F != zlib.DEFLATED
    return zlib.decompressobj(_RAW_DEFLATE if is_raw else WINDOW_BITS[name.removeprefix("x-")])


def _library(encoding: str, *names: str) -> Any:
    for name in names:
        with suppress(ImportError):
            return import_module(name)
    raise UnstorableBody(
        f"is packed with {encoding}, and cannot be searched for secrets without `{names[0]}`"
    )
