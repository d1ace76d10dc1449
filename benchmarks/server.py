"""The scripted model, in a process of its own. It parses no JSON, so that it is never the bottleneck.

A prompt says what to answer: "Order 7 takes 3 turns" gets two tool calls, and then "Order 7 is done."
A judge is told that the agent has passed.
"""

from __future__ import annotations

import asyncio
import json
import re
import sys
import time
from typing import Any

_ORDER = re.compile(rb"Order (\d+) takes (\d+) turns(?: of ([\d.]+) s)?(?: and (\d+) words)?")
_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")
_STREAM = re.compile(rb'"stream": ?true')
_JUDGE = b"against a rubric"
_TOOLS = ("find_order", "find_parcel")
_USAGE = {"prompt_tokens": 900, "completion_tokens": 20, "total_tokens": 920, "cost": 0.001}


class Connection(asyncio.Protocol):
    calls = 0

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._buffer = bytearray()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while (end := self._buffer.find(b"\r\n\r\n")) >= 0:
            length = _LENGTH.search(self._buffer, 0, end)
            stop = end + 4 + (int(length[1]) if length else 0)
            if len(self._buffer) < stop:
                return
            self._answer(bytes(self._buffer[end + 4 : stop]))
            del self._buffer[:stop]

    def _answer(self, request: bytes) -> None:
        order = _ORDER.search(request)
        if order is None:
            self._send(json.dumps({"calls": Connection.calls, "cpu": time.process_time()}))
            return
        Connection.calls += 1
        number, turn = int(order[1]), request.count(b'"tool_call_id"') + 1
        words = [f"Order {number} is done.", *[" Indeed."] * int(order[4] or 0)]
        message: dict[str, Any] = {"role": "assistant", "content": "".join(words)}
        if _JUDGE in request:
            message["content"] = json.dumps({"reason": "It answers the question.", "passed": True})
        elif turn < int(order[2]):
            function = {"name": _TOOLS[turn % 2], "arguments": json.dumps({"order": number, "page": turn})}
            calls = [{"id": f"call_{number}_{turn}", "type": "function", "function": function}]
            message |= {"content": None, "tool_calls": calls}
        choice = {"index": 0, "finish_reason": "stop" if message["content"] else "tool_calls"}
        head = {"id": f"gen-{number}-{turn}", "object": "chat.completion", "created": 1, "model": "gpt-4o"}
        if _STREAM.search(request):
            chunks = [head | {"choices": [{"index": 0, "delta": {"content": word}}]} for word in words]
            chunks.append(head | {"choices": [choice | {"delta": {}}], "usage": _USAGE})
            events = [*map(json.dumps, chunks), "[DONE]"]
            self._send("".join(f"data: {event}\n\n" for event in events), "text/event-stream")
            return
        body = json.dumps(head | {"choices": [choice | {"message": message}], "usage": _USAGE})
        if order[3]:
            asyncio.get_running_loop().call_later(float(order[3]), self._send, body)
        else:
            self._send(body)

    def _send(self, body: str, kind: str = "application/json") -> None:
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        self._transport.write((head + body).encode())


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main())
