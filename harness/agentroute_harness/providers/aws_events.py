"""AWS's binary event stream, `application/vnd.amazon.eventstream`.

A frame is its length, the length of its headers, a checksum of those two, the headers, a payload and a
checksum of it all. As an event it is `{name: payload}`, which is also how boto3 gives it.
"""

from __future__ import annotations

import json
import struct
import zlib

from agentroute.json_text import load_json

from .reading import Event, Json, objects

_LENGTHS = struct.Struct(">II")
_CHECKSUM = struct.Struct(">I")
_PRELUDE_SIZE = _LENGTHS.size + _CHECKSUM.size
_BYTES, _STRING = 6, 7
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
"""The size of a header's value, by the number of its type."""


class AwsEventStream:
    """The framing of Bedrock's streams. An event whose name ends in `Exception` is an error."""

    media_type = "application/vnd.amazon.eventstream"

    def split(self, content: bytes, *, is_whole: bool) -> list[Event]:
        events: list[Event] = []
        start = 0
        while start + _PRELUDE_SIZE <= len(content):
            length, headers_length = _LENGTHS.unpack_from(content, start)
            if length < _PRELUDE_SIZE + headers_length + _CHECKSUM.size:
                raise ValueError("a frame of its event stream is damaged")
            if start + length > len(content):
                break
            frame = content[start : start + length]
            if _with_checksum(frame[: -_CHECKSUM.size]) != frame:
                raise ValueError("a frame of its event stream has a wrong checksum")
            payload_start = _PRELUDE_SIZE + headers_length
            headers = _read_headers(frame[_PRELUDE_SIZE:payload_start])
            events.append(_event(headers, frame[payload_start : -_CHECKSUM.size]))
            start += length
        return events

    def join(self, events: list[Event], *, is_whole: bool) -> list[bytes]:
        return [_frame(name, payload) for event in objects(events) for name, payload in event.items()]

    def ends(self, content: bytes) -> list[int]:
        ends, end = [], 0
        while end + _PRELUDE_SIZE <= len(content):
            end += max(_LENGTHS.unpack_from(content, end)[0], _PRELUDE_SIZE)
            ends.append(end)
        return ends


def is_exception(name: str) -> bool:
    return name.endswith("Exception")


def _event(headers: dict[str, str], payload: bytes) -> Json:
    if ":error-code" in headers:
        name = headers[":error-code"].removesuffix("Exception")
        return {f"{name}Exception": {"message": headers.get(":error-message", "")}}
    fields = load_json(payload or "{}")
    fields.pop("p", None)  # Random filler, which hides the length of each token.
    return {headers.get(":exception-type") or headers[":event-type"]: fields}


def _read_headers(block: bytes) -> dict[str, str]:
    """Those of a frame's headers whose values are strings."""
    headers = {}
    at = 0
    while at < len(block):
        name_end = at + 1 + block[at]
        name, kind, at = block[at + 1 : name_end].decode(), block[name_end], name_end + 1
        if kind in (_BYTES, _STRING):
            size, at = int.from_bytes(block[at : at + 2]), at + 2
        else:
            size = _FIXED_SIZES[kind]
        if kind == _STRING:
            headers[name] = block[at : at + size].decode()
        at += size
    return headers


def _frame(name: str, fields: Json) -> bytes:
    kind = "exception" if is_exception(name) else "event"
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    block = b"".join(_header(key.encode(), value.encode()) for key, value in headers.items())
    payload = json.dumps(fields).encode()
    length = _PRELUDE_SIZE + len(block) + len(payload) + _CHECKSUM.size
    return _with_checksum(_with_checksum(_LENGTHS.pack(length, len(block))) + block + payload)


def _header(name: bytes, value: bytes) -> bytes:
    return bytes([len(name)]) + name + bytes([_STRING]) + len(value).to_bytes(2) + value


def _with_checksum(content: bytes) -> bytes:
    return content + _CHECKSUM.pack(zlib.crc32(content))
