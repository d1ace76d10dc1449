"""A scripted chat-completions server on loopback."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support import provider_rules

_ids = count(1)


@dataclass
class Raw:
    """A response sent exactly as given. A list as `body` is sent piece by piece."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    content_type: str = "application/json"


def say(text=None, *calls, cost=0.001, finish=None, usage=None, **message):
    """A completion. Each call is `(name, arguments)`, the arguments a dict or the raw string."""
    message = {"role": "assistant", "content": text, **message}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{next(_ids)}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
            }
            for name, args in calls
        ]
    counts = {"prompt_tokens": 100, "completion_tokens": 20, **({} if cost is None else {"cost": cost})}
    choice = {"index": 0, "message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}
    return {"model": "scripted", "provider": "Loopback", "choices": [choice], "usage": counts | (usage or {})}


def call(name, /, **args):
    return say(None, (name, args))


def fail(status, message=None, *, retry_after=0, **error):
    message = message or ("it broke on an invalid field" if status in (400, 422) else "it broke")
    body = {"error": {"code": status, "message": message, **error}}
    return Raw(body, status, {} if retry_after is None else {"Retry-After": str(retry_after)})


def sse(*chunks, done=True):
    events = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"] * done
    return Raw(events, content_type="text/event-stream")


def streamed(completion):
    choice = completion["choices"][0]
    message = choice["message"]
    text = message["content"] or ""
    deltas = [{"role": "assistant", "content": text[at : at + 4]} for at in range(0, len(text), 4)]
    deltas += [
        {"tool_calls": [{"index": at, **each}]} for at, each in enumerate(message.get("tool_calls", []))
    ]
    deltas += [{key: value} for key, value in message.items() if key not in ("role", "content", "tool_calls")]
    head = {"id": "gen-1", "object": "chat.completion.chunk", "created": 1, "model": completion["model"]}
    last = {key: value for key, value in choice.items() if key != "message"} | {"delta": {}}
    chunks = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return sse(*chunks, head | {"choices": [last], "usage": completion["usage"]})


def last_text(request):
    return request["messages"][-1]["content"]


class Server:
    """Answers from `script(...)` in order, then from the function `answer`, which echoes by default.

    An answer is text, a completion from `say` or `call`, a `Raw`, or a function of the request's body.

    A chat request that breaks one of `provider_rules` gets a 400, uses up no answer, and is listed in
    `refusals`. Set `strict` to False to accept anything. With `reasons`, each answer carries reasoning as the
    named model's does, which then has to come back by that provider's rules.
    """

    def __init__(self):
        self.requests = []
        self.headers = []
        self.paths = []
        self.connections = 0
        self.strict = True
        self.reasons = False
        self.refusals = []
        self.answer = lambda request: f"echo: {last_text(request)}"
        self.delay = lambda request: 0
        self._queue = deque()
        self._http = _HTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self._is_up = True
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()

    def script(self, *answers):
        self._queue.extend(answers)

    def forget(self):
        """Drop what is left of the script, and the requests so far."""
        for log in (self._queue, self.requests, self.headers, self.paths):
            log.clear()

    def stop(self):
        if self._is_up:
            self._is_up = False
            self._http.shutdown()
            self._http.server_close()

    def _respond(self, request, path):
        is_chat = path.endswith("/chat/completions") and isinstance(request, dict) and "messages" in request
        if self.strict and is_chat and (refusal := provider_rules.broken_rule(request, self.reasons)):
            self.refusals.append(refusal)
            return fail(400, refusal, retry_after=None, type="invalid_request_error")
        try:
            answer = self._queue.popleft()
        except IndexError:
            answer = self.answer
        time.sleep(self.delay(request))
        answer = answer(request) if callable(answer) else answer
        answer = say(answer) if isinstance(answer, str) else answer
        if isinstance(answer, Raw):
            return answer
        if self.reasons and is_chat:
            answer = provider_rules.with_reasoning(request, answer)
        return streamed(answer) if isinstance(request, dict) and request.get("stream") else Raw(answer)


class _HTTPServer(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False

    def handle_error(self, request, client_address):
        with suppress(ConnectionError):
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.owner.connections += 1

    def do_POST(self):
        server = self.server.owner
        request = self._body()
        if not server._is_up:
            self.close_connection = True
            return
        with suppress(ValueError, RecursionError):
            request = json.loads(request)
        server.requests.append(request)
        server.headers.append(self.headers)
        server.paths.append(self.path)
        response = server._respond(request, self.path)
        self.send_response(response.status)
        for name, value in {"Content-Type": response.content_type, **response.headers}.items():
            self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        body = json.dumps(response.body) if isinstance(response.body, dict) else response.body
        for piece in [body] if isinstance(body, str | bytes) else body:
            if data := piece.encode() if isinstance(piece, str) else piece:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    do_GET = do_PUT = do_DELETE = do_POST

    def log_message(self, *args):
        pass
