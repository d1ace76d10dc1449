"""A model on loopback that speaks each API. Its responses owe nothing to the harness's writers."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support.server import Raw, say, sse, streamed

_ids = count(1)


class Model:
    """Answers a conversation's turn N with `steps[N]`: a text, or a tool's name and arguments.

    Each reply counts `tokens` in and 20 out. The port stays the same when it is stopped and started again,
    because frameworks keep their clients.
    """

    def __init__(self):
        self.port, self.http = 0, None
        self.reset([])
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def reset(self, steps):
        self.steps, self.tokens = steps, 100
        self.paths, self.headers, self.bodies = [], [], []

    def start(self):
        if self.http is None:
            self.http = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
            self.http.model, self.port = self, self.http.server_port
            threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        if self.http:
            self.http.shutdown()
            self.http.server_close()
            self.http = None

    def respond(self, path, body):
        if path.endswith("/embeddings"):
            return _embeddings(body)
        if path.startswith("/weather"):
            return Raw("24C", content_type="text/plain")
        write = next(write for ending, write in _APIS.items() if path.endswith(ending))
        history = body.get("messages") or body.get("contents") or body["input"]
        turn = sum(
            each.get("role") in ("assistant", "model") or each.get("type") == "function_call"
            for each in history
        )
        step = self.steps[turn]
        return write(body, self.tokens, *((step, None, None) if isinstance(step, str) else (None, *step)))


def _chat(body, tokens, text, tool, arguments):
    reply = say(text, *[(tool, arguments)] * bool(tool), cost=None)
    reply |= {"id": f"chat-{next(_ids)}", "object": "chat.completion", "created": 1, "model": body["model"]}
    reply["usage"] = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    return streamed(reply) if body.get("stream") else Raw(reply)


def _responses(body, tokens, text, tool, arguments):
    number = next(_ids)
    if tool:
        item = {
            "type": "function_call",
            "call_id": f"call_{number}",
            "name": tool,
            "arguments": json.dumps(arguments),
        }
        opened, delta = (
            item | {"arguments": ""},
            {"type": "response.function_call_arguments.delta", "delta": item["arguments"]},
        )
    else:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }
        opened, delta = (
            item | {"content": []},
            {"type": "response.output_text.delta", "content_index": 0, "delta": text},
        )
    item |= {"id": f"item_{number}", "status": "completed"}
    usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": body["model"]}
    head |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    whole = head | {"status": "completed", "output": [item], "usage": usage}
    if not body.get("stream"):
        return Raw(whole)
    return sse(
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": opened | {"id": item["id"]}},
        delta | {"item_id": item["id"], "output_index": 0},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
        done=False,
    )


def _gemini(body, tokens, text, tool, arguments):
    part = {"functionCall": {"name": tool, "args": arguments}} if tool else {"text": text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 20, "totalTokenCount": tokens + 20}
    return Raw({"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-2.5-flash"})


def _converse(body, tokens, text, tool, arguments):
    use = {"toolUseId": f"use_{next(_ids)}", "name": tool, "input": arguments}
    message = {"role": "assistant", "content": [{"toolUse": use} if tool else {"text": text}]}
    usage = {"inputTokens": tokens, "outputTokens": 20, "totalTokens": tokens + 20}
    return Raw(
        {"output": {"message": message}, "stopReason": "tool_use" if tool else "end_turn", "usage": usage}
    )


def _ollama(body, tokens, text, tool, arguments):
    message = {"role": "assistant", "content": text or ""}
    if tool:
        message["tool_calls"] = [{"function": {"name": tool, "arguments": arguments}}]
    counts = {"prompt_eval_count": tokens, "eval_count": 20}
    return Raw({"model": body["model"], "message": message, "done": True, "done_reason": "stop", **counts})


def _embeddings(body):
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    vectors = [[float("Lisbon" in text), 0.5] for text in texts]
    data = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(vectors)]
    return Raw(
        {
            "object": "list",
            "model": body["model"],
            "data": data,
            "usage": {"prompt_tokens": 10, "total_tokens": 10},
        }
    )


_APIS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    ":generateContent": _gemini,
    "/converse": _converse,
    "/api/chat": _ollama,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        model.bodies.append(body)
        model.paths.append(self.path)
        model.headers.append(self.headers)
        response = model.respond(self.path, json.loads(body or "{}"))
        content = json.dumps(response.body) if isinstance(response.body, dict) else "".join(response.body)
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(content.encode())))
        self.end_headers()
        self.wfile.write(content.encode())

    do_GET = do_POST

    def log_message(self, *args):
        pass
