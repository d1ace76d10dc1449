"""The responses of a server that has gone wrong, in the framing of each API."""

import base64
import json
import struct
import zlib
from urllib.parse import urlsplit

from agentroute_harness.providers.chat_apis import CHAT_PROVIDERS
from agentroute_harness.providers.messages import HttpRequest
from tests.fuzz.mutations import as_json, torn
from tests.support.server import Raw


def parts_of(path, request, reply):
    """A reply as the events that stream it, or as itself if `request` asks for no stream."""
    url = urlsplit(path)
    for kind in CHAT_PROVIDERS:
        if kind.owns(url) and (provider := kind(HttpRequest("POST", url, [], b""), request)).is_streamed:
            return provider.events_of(reply)
    return reply


def response(path, parts, chance=None):
    """What `parts_of` gave, as a response. With `chance`, its bytes may be torn."""
    if not isinstance(parts, list) or path.endswith("GenerateContent"):
        kind, content = "application/json", as_json(parts).encode()
    elif path.startswith("/model/"):
        kind = "application/vnd.amazon.eventstream"
        content = b"".join(_aws_frame(event, is_wrapped="invoke" in path) for event in parts)
    elif path.startswith("/api/"):
        kind, content = "application/x-ndjson", "".join(f"{as_json(event)}\n" for event in parts).encode()
    else:
        lines = (event if event == "[DONE]" else as_json(event) for event in parts)
        kind, content = "text/event-stream", "".join(f"data: {line}\n\n" for line in lines).encode()
    return Raw(torn(content, chance) if chance else content, content_type=kind)


def _aws_frame(event, *, is_wrapped):
    if is_wrapped:
        event = {"chunk": {"bytes": base64.b64encode(as_json(event).encode()).decode()}}
    name, fields = next(iter(event.items())) if isinstance(event, dict) and event else ("odd", event)
    spelt = json.dumps(name)[1:-1].encode()
    headers, payload = b"\x0b:event-type\x07" + len(spelt).to_bytes(2) + spelt, as_json(fields).encode()
    frame = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame += zlib.crc32(frame).to_bytes(4) + headers + payload
    return frame + zlib.crc32(frame).to_bytes(4)
