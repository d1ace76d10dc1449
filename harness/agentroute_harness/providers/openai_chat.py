"""OpenAI's chat completions, which OpenRouter and most other servers speak too."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any
from urllib.parse import SplitResult

from agentroute.models.base import Message, Receipt, Reply, requested_call
from agentroute.models.error_bodies import as_dict
from agentroute.models.replies import arguments_text, read_completion
from agentroute.models.streaming import StreamAssembler, with_error_field

from ..transcript.model import RequestConfig
from . import reading
from .additions import Addition
from .base import StreamLayout
from .framing import ServerSentEvents
from .messages import HttpRequest, without
from .openai_common import OpenAIProvider
from .reading import Event, Json, content_of, objects, other_fields, text

_DONE = "[DONE]"
_FINISH_REASONS = {"length": "length", "refused": "content_filter"}


class OpenAIChat(OpenAIProvider):
    """A POST to `.../chat/completions`, on any host."""

    framing = ServerSentEvents()
    layout = StreamLayout(labels=("role", "type", "id", "name", "format"), padding="obfuscation")

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        return url.path.rstrip("/").endswith("/chat/completions")

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        body = self.body
        config = self.new_config("chat", "messages", "response_format")
        config.output = dict(body["response_format"]) if body.get("response_format") else None
        for tool in body.get("tools") or []:
            flat = other_fields(tool, "function") | as_dict(tool.get("function"))
            reading.add_tool(config, flat, "parameters")
        messages = [_message(each) for each in body["messages"]]
        reading.take_instructions(config, messages)
        return config, messages

    def read_reply(self, body: Json) -> Reply:
        choices = [_without_custom_calls(choice) for choice in body.get("choices") or []]
        return read_completion(body | {"choices": choices})

    def receipt(self, body: Json) -> Receipt:
        # Groq puts a stream's token counts under a field of its own.
        usage = body.get("usage") or as_dict(body.get("x_groq")).get("usage")
        return Receipt(body | {"usage": usage}, self.request.url.geturl())

    def write_reply(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.message["content"]}
        if reply.tool_calls:
            message["tool_calls"] = reply.tool_calls
        finish = _FINISH_REASONS.get(reply.finish, "tool_calls" if reply.tool_calls else "stop")
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        return {
            "id": reading.made_up_id("chatcmpl-"),
            "object": "chat.completion",
            "created": 1,
            "model": self.body.get("model") or reply.model or "",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }

    def is_complete(self, events: list[Event]) -> bool:
        choices = (choice for chunk in objects(events) for choice in chunk.get("choices") or [])
        return _DONE in events or any(choice.get("finish_reason") for choice in choices)

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        choices: defaultdict[int, _StreamedChoice] = defaultdict(_StreamedChoice)
        for chunk in objects(events):
            body |= other_fields(with_error_field(chunk), "obfuscation")
            for choice in chunk.get("choices") or []:
                choices[choice.get("index") or 0].add(choice)
        # A stream that was left before its first choice has an empty one. One that ended without any failed.
        indexes = sorted(choices) or ([] if _DONE in events else [0])
        whole = [choices[index].whole() | {"index": index} for index in indexes]
        return body | {"object": "chat.completion", "choices": whole}

    def events_of(self, body: Json) -> list[Event]:
        head = other_fields(body, "choices", "usage") | {"object": "chat.completion.chunk"}
        chunks = []
        for choice in body.get("choices") or []:
            delta = other_fields(as_dict(choice.get("message")))
            if "tool_calls" in delta:
                delta["tool_calls"] = [call | {"index": at} for at, call in enumerate(delta["tool_calls"])]
            opening = {"index": choice.get("index", 0), "delta": delta, "finish_reason": None}
            closing: Json = other_fields(choice, "message") | {"delta": {}}
            chunks += [head | {"choices": [opening]}, head | {"choices": [closing]}]
        # Code that does not ask for usage may count on every chunk having a choice.
        if not chunks or self.asks_for_usage:
            chunks.append(head | {"choices": []})
        chunks[-1]["usage"] = body.get("usage")
        return [*chunks, _DONE]

    @property
    def asks_for_usage(self) -> bool:
        return self.is_streamed and bool(as_dict(self.body.get("stream_options")).get("include_usage"))

    @property
    def closing_pieces(self) -> int:
        return 3 if self.asks_for_usage else 2

    def with_usage(self) -> HttpRequest | None:
        addition = Addition(
            self.request.url.netloc, (b"stream_options", b"include_usage"), self.is_usage_event
        )
        if self.asks_for_usage or not self.is_streamed or not addition.is_welcome:
            return None
        options = as_dict(self.body.get("stream_options")) | {"include_usage": True}
        request = self.request.with_json(self.body | {"stream_options": options})
        # An event cannot be hidden in a stream that is compressed.
        headers = [*without(request.headers, "accept-encoding"), ("Accept-Encoding", "identity")]
        return replace(request, headers=headers, addition=addition)

    @staticmethod
    def is_usage_event(event: Event) -> bool:
        chunk = as_dict(event)
        return bool(chunk.get("usage")) and not (chunk.get("choices") or chunk.get("error"))


class _StreamedChoice:
    """Gathers one choice from a stream's chunks, with the fields that the runtime's assembler leaves out."""

    def __init__(self) -> None:
        self._assembler = StreamAssembler()
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._others: Json = {}
        self._logprobs: Json = {}
        self._call_fields: dict[Any, Json] = {}
        self._latest_call_id = None

    def add(self, choice: Json) -> None:
        self._assembler.feed(json.dumps({"choices": [choice | {"index": 0}]}))
        _gather(self._logprobs, other_fields(as_dict(choice.get("logprobs"))))
        delta = as_dict(choice.get("delta"))
        others = other_fields(delta, "role", "content", "refusal", "tool_calls", "reasoning_details")
        for name, piece in others.items():
            if isinstance(piece, str):  # Such as reasoning, which each provider names in its own way.
                self._texts[name].append(piece)
            else:
                _gather(self._others, {name: piece})
        for call in delta.get("tool_calls") or []:
            self._latest_call_id = call.get("id") or self._latest_call_id
            fields = other_fields(call, "index", "id", "type", "function")
            self._call_fields.setdefault(self._latest_call_id, {}).update(fields)

    def whole(self) -> Json:
        choice: Json = self._assembler.completion()["choices"][0]
        choice["message"] |= self._others | {name: "".join(pieces) for name, pieces in self._texts.items()}
        for call in choice["message"].get("tool_calls", []):
            call |= self._call_fields.get(call["id"], {})
        return choice | other_fields({"logprobs": self._logprobs})


def _gather(whole: Json, piece: Json) -> None:
    """Add a chunk's fields to those so far: a list grows, and anything else is replaced."""
    for name, value in piece.items():
        if isinstance(value, list):
            whole.setdefault(name, []).extend(value)
        else:
            whole[name] = value


def _message(sent: Json) -> Message:
    content = content_of(sent.get("content"))
    # The SDK's stream helper joins the role of every chunk, however many have one.
    if (sent.get("role") or "").replace("assistant", ""):
        return reading.message(sent["role"], content, **other_fields(sent, "role", "content"))
    # `parsed` and `index` are left over from the SDK's own helpers.
    extras = other_fields(sent, "role", "content", "tool_calls", "parsed")
    calls = []
    for call in sent.get("tool_calls") or []:
        function = _function(call)
        calls.append(requested_call(text(call["id"]), text(function["name"]), text(function["arguments"])))
        if options := other_fields(call, "id", "type", "function", "custom", "index"):
            extras.setdefault("call_options", {})[call["id"]] = options
    if isinstance(content, list):
        return reading.assistant("", calls, extras | {"content": content})
    return reading.assistant(content, calls, extras)


def _function(call: Json) -> Json:
    """A call's name and arguments. A custom tool takes free text, where a function takes JSON."""
    if custom := call.get("custom"):
        return {"name": custom["name"], "arguments": custom.get("input") or ""}
    function: Json = call["function"]
    return function | {"arguments": arguments_text(function.get("arguments") or None)}


def _without_custom_calls(choice: Json) -> Json:
    said = as_dict(choice.get("message"))
    calls = [call | {"function": _function(call)} for call in said.get("tool_calls") or []]
    return choice | {"message": said | {"tool_calls": calls}}
