"""Ollama's own API."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from urllib.parse import SplitResult

from agentroute.models.base import Finish, Message, Price, Receipt, Reply, RequestedCall
from agentroute.models.error_bodies import as_dict
from agentroute.models.failures import provider_error
from agentroute.usage import Usage, token_count

from ..transcript.model import RequestConfig
from . import reading
from .base import ChatProvider, StreamLayout
from .framing import JsonLines
from .messages import Headers, header
from .reading import Event, Json, objects, other_fields, text
from .results import SentResult, take_call_ids

_PORT = 11434
_OWN_FIELDS = ("stream", "options", "keep_alive", "format", "think")
"""Fields that show a request to be for Ollama, and not for an application's own chat route."""
_NOT_SETTINGS = (
    "model",
    "messages",
    "prompt",
    "system",
    "tools",
    "format",
    "options",
    "stream",
    "keep_alive",
)


def ollama_usage(body: Json) -> Usage:
    read, written = token_count(body.get("prompt_eval_count")), token_count(body.get("eval_count"))
    return Usage(read, written, model_calls=1, unpriced_calls=1)


def ollama_price(body: Json, model: str, host: str | None) -> Price | None:
    """Nothing, unless Ollama's own cloud ran the model."""
    is_in_cloud = host == "ollama.com" or model.endswith(("-cloud", ":cloud")) or "remote_host" in body
    return None if is_in_cloud else (0, 0)


class Ollama(ChatProvider):
    """A POST to `/api/chat` or `/api/generate` that names a model, on any host."""

    agent = "ollama"
    hosts = r"ollama\.com"
    framing = JsonLines()
    layout = StreamLayout(pieces=("content", "thinking", "response", "created_at"), labels=("tool_calls",))

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        return url.path.endswith(("/api/chat", "/api/generate"))

    @property
    def is_chat(self) -> bool:
        return self.request.url.path.endswith("/chat")

    @property
    def is_streamed(self) -> bool:
        return self.body.get("stream") is not False

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        body = self.body
        if not self._looks_like_ollama():
            raise TypeError("it is for an application's own chat route")
        settings = other_fields(body | as_dict(body.get("options")), *_NOT_SETTINGS)
        api = "ollama" if self.is_chat else "ollama generate"
        config = reading.new_config(api, text(body["model"]), settings)
        if shape := body.get("format"):
            config.output = shape if isinstance(shape, dict) else {"type": shape}
        for tool in body.get("tools") or []:
            reading.add_tool(config, other_fields(tool, "function") | tool["function"], "parameters")
        if not self.is_chat:
            config.instructions = text(body.get("system") or "")
            return config, [reading.message("user", text(body["prompt"]))]
        messages = list(_messages(body["messages"]))
        reading.take_instructions(config, messages)
        return config, messages

    def _looks_like_ollama(self) -> bool:
        url, client = self.request.url, header(self.request.headers, "user-agent")
        has_own_fields = any(name in self.body for name in _OWN_FIELDS)
        return has_own_fields or url.port == _PORT or "ollama" in f"{url.hostname} {client}".lower()

    def read_reply(self, body: Json) -> Reply:
        if body.get("error"):
            raise provider_error(body, advise=False)
        if self.is_chat:
            message = _assistant(body["message"])
        else:
            message = _assistant({"content": body["response"], "thinking": body.get("thinking")})
        finish: Finish = "length" if body.get("done_reason") == "length" else "stop"
        return Reply(message, ollama_usage(body), finish, reading.text_or_none(body.get("model")))

    def default_price(self, body: Json) -> Price | None:
        return ollama_price(body, self.body["model"], self.request.url.hostname)

    def receipt(self, body: Json) -> Receipt:
        return Receipt(is_whole=False)  # Ollama's cloud has no price for a token.

    def write_reply(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.text}
        if reply.tool_calls:
            message["tool_calls"] = [
                {"function": {"name": call["function"]["name"], "arguments": reading.arguments_object(call)}}
                for call in reply.tool_calls
            ]
        return {
            "model": self.body["model"],
            "created_at": "1970-01-01T00:00:00Z",
            **({"message": message} if self.is_chat else {"response": reply.text}),
            "done": True,
            "done_reason": "length" if reply.finish == "length" else "stop",
            "prompt_eval_count": reply.usage.input_tokens,
            "eval_count": reply.usage.output_tokens,
        }

    def write_error(self, status: int, message: str) -> tuple[Json, Headers]:
        return {"error": message}, []

    @property
    def closing_pieces(self) -> int:
        return 1

    def is_complete(self, events: list[Event]) -> bool:
        return any(line.get("done") or line.get("error") for line in objects(events))

    def assemble(self, events: list[Event]) -> Json:
        lines = objects(events)
        body: Json = {name: value for line in lines for name, value in line.items()}
        pieces = [line.get("message") or {} for line in lines] if self.is_chat else lines
        said = {
            field: "".join(piece.get(field) or "" for piece in pieces)
            for field in ("content" if self.is_chat else "response", "thinking")
        }
        if not said["thinking"]:
            del said["thinking"]
        if not self.is_chat:
            return body | said
        calls = [call for piece in pieces for call in piece.get("tool_calls") or []]
        return body | {"message": {"role": "assistant", **said, **other_fields({"tool_calls": calls})}}

    def events_of(self, body: Json) -> list[Event]:
        if body.get("error"):
            return [body]
        fields = ("model", "created_at", "message", "response", "thinking")
        first = {name: body[name] for name in fields if name in body} | {"done": False}
        nothing: Json = (
            {"message": {"role": "assistant", "content": ""}} if self.is_chat else {"response": ""}
        )
        return [first, other_fields(body, "thinking") | nothing]


def _messages(sent: list[Json]) -> Iterator[Message]:
    unanswered: dict[str, RequestedCall] = {}
    for role, group in groupby(sent, lambda each: each["role"]):
        alike = list(group)
        if role == "tool":
            results = [
                SentResult(
                    each.get("tool_call_id"), each.get("tool_name") or each.get("name"), _content(each)
                )
                for each in alike
            ]
            for each, call_id in zip(alike, take_call_ids(unanswered, results), strict=True):
                yield _message(each, tool_call_id=call_id)
        elif role == "assistant":
            for each in alike:
                said = _assistant(each)
                calls = zip(each.get("tool_calls") or [], said.get("tool_calls", []), strict=True)
                unanswered = {given.get("id") or call["id"]: call for given, call in calls}
                yield said
        else:
            yield from map(_message, alike)


def _message(sent: Json, **more: str) -> Message:
    extras = other_fields(sent, "role", "content", "tool_call_id", "tool_name", "name")
    return reading.message(sent["role"], _content(sent), **extras, **more)


def _content(sent: Json) -> str:
    return text(sent.get("content") or "")


def _assistant(said: Json) -> Message:
    functions = [call["function"] for call in said.get("tool_calls") or []]
    calls = [
        reading.numbered_call(at, each["name"], each.get("arguments")) for at, each in enumerate(functions)
    ]
    extras = {"thinking": said.get("thinking") or None, "images": said.get("images")}
    return reading.assistant(text(said.get("content") or ""), calls, extras)
