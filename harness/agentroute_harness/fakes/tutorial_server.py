"""The stand-in that docs/tutorial.md records from: a chat-completions server with no model behind it.

It answers a question about the nights between two days, by three rules:

1. If it has a tool and its instructions mention tools, it calls that tool with the question's two numbers.
2. Given the tool's result, it repeats it.
3. Otherwise it counts for itself, and gets one night too many.
"""

from __future__ import annotations

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MODEL = "stand-in"
_CHARACTERS_PER_TOKEN = 4
_LARGEST_REQUEST = 1_000_000

Json = dict[str, Any]


def make_server(port: int) -> ThreadingHTTPServer:
    """A server on loopback that answers once `serve_forever` is called."""
    return _Server(("127.0.0.1", port), _Handler)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # An eval connects more often at once than the default of 5 allows.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            length = int(self.headers["Content-Length"])
            if not 0 < length <= _LARGEST_REQUEST:
                raise ValueError(length)
            request = json.loads(self.rfile.read(length))
            # A cassette does not say which host answered. Under a real model's name, these
            # answers would go on being replayed as that model's.
            if request["model"] != MODEL:
                self._refuse(404, f"This stand-in is no real model. It answers only to model={MODEL!r}.")
            else:
                self._send(200, _completion(request))
        except (ValueError, LookupError, TypeError, AttributeError):
            self._refuse(400, "The stand-in takes only small chat-completions requests.")

    def _refuse(self, status: int, message: str) -> None:
        self._send(status, {"error": {"code": status, "message": message}})

    def _send(self, status: int, body: Json) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing, since the reader may be running other commands in the same terminal."""


def _completion(request: Json) -> Json:
    message = _next_message(request["messages"], request.get("tools", []))
    finish_reason = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": MODEL,
        "object": "chat.completion",
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": _tokens([request["messages"], request.get("tools")]),
            "completion_tokens": _tokens(message),
        },
    }


def _next_message(messages: list[Json], tools: list[Json]) -> Json:
    last = messages[-1]
    if last["role"] == "tool":
        return _say(f"That is {last['content']} nights.")
    days = [int(number) for number in re.findall(r"\d+", str(last["content"]))]
    if len(days) != 2:
        return _say("I am only a stand-in. Ask me how many nights lie between two days of the month.")
    instructions = " ".join(str(message["content"]) for message in messages if message["role"] == "system")
    if tools and "tool" in instructions.lower():
        return _call(tools[0]["function"], days)
    return _say(f"That is {days[1] - days[0] + 1} nights.")


def _say(text: str) -> Json:
    return {"role": "assistant", "content": text}


def _call(tool: Json, days: list[int]) -> Json:
    arguments = dict(zip(tool["parameters"].get("properties", {}), days, strict=False))
    function = {"name": tool["name"], "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
    }


def _tokens(value: object) -> int:
    return len(json.dumps(value)) // _CHARACTERS_PER_TOKEN
