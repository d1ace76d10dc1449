"""OpenAI's chat completions, which OpenRouter and most other servers speak too."""

from __future__ import annotations

import json
from collections import defaultdict

from agentroute.models.base import Message, Reply, requested_call
from agentroute.models.failures import as_dict
from agentroute.models.replies import read_completion
from agentroute.models.streaming import StreamAssembler

from ..transcript.model import RequestConfig
from . import common
from .common import Event, Json, content_of, objects, rest, text

AGENT = "openai"
NAMES_EVENTS = False
_DONE = "[DONE]"


def read_request(body: Json) -> tuple[RequestConfig, list[Message]]:
    setup = common.make_setup("chat", body, "messages", "response_format")
    setup.output = dict(body["response_format"]) if body.get("response_format") else None
    for tool in body.get("tools") or []:
        common.add_tool(setup, rest(tool, "function") | as_dict(tool.get("function")), "parameters")
    messages = [_message(each) for each in body["messages"]]
    common.take_instructions(setup, messages)
    return setup, messages


def read_reply(body: Json) -> Reply:
    choices = [_without_custom_calls(choice) for choice in body.get("choices") or []]
    return read_completion(body | {"choices": choices})


def is_complete(events: list[Event]) -> bool:
    choices = (choice for chunk in objects(events) for choice in chunk.get("choices") or [])
    return _DONE in events or any(choice.get("finish_reason") for choice in choices)


def assemble(events: list[Event]) -> Json:
    body: Json = {}
    assemblers: defaultdict[int, StreamAssembler] = defaultdict(StreamAssembler)
    others: defaultdict[int, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for chunk in objects(events):
        body |= rest(chunk)
        for choice in chunk.get("choices") or []:
            index = choice.get("index") or 0
            assemblers[index].feed(json.dumps({"choices": [choice | {"index": 0}]}))
            for name, piece in rest(as_dict(choice.get("delta")), "role", "content", "refusal").items():
                if isinstance(piece, str):  # Such as reasoning, which each provider names in its own way.
                    others[index][name].append(piece)
    choices = []
    for index, assembler in sorted(assemblers.items()) or [(0, StreamAssembler())]:
        choice = assembler.completion()["choices"][0]
        choice["message"] |= {name: "".join(pieces) for name, pieces in others[index].items()}
        choices.append(choice | {"index": index})
    return body | {"object": "chat.completion", "choices": choices}


def events_of(body: Json, request: Json) -> list[Event]:
    head = rest(body, "choices", "usage") | {"object": "chat.completion.chunk"}
    chunks = []
    for choice in body.get("choices") or []:
        delta = rest(as_dict(choice.get("message")))
        if "tool_calls" in delta:
            delta["tool_calls"] = [call | {"index": at} for at, call in enumerate(delta["tool_calls"])]
        opening = {"index": choice.get("index", 0), "delta": delta, "finish_reason": None}
        closing: Json = rest(choice, "message") | {"delta": {}}
        chunks += [head | {"choices": [opening]}, head | {"choices": [closing]}]
    # Code that does not ask for usage may count on every chunk having a choice.
    if not chunks or common.asks_for_usage(request):
        chunks.append(head | {"choices": []})
    chunks[-1]["usage"] = body.get("usage")
    return [*chunks, _DONE]


def _message(sent: Json) -> Message:
    content = content_of(sent.get("content"))
    # The SDK's stream helper joins the role of every chunk, however many have one.
    if (sent.get("role") or "").replace("assistant", ""):
        return common.message(sent["role"], content, **rest(sent, "role", "content"))
    # `parsed` and `index` are left over from the SDK's own helpers.
    extras = rest(sent, "role", "content", "tool_calls", "parsed")
    calls = []
    for call in sent.get("tool_calls") or []:
        function = _function(call)
        calls.append(requested_call(text(call["id"]), text(function["name"]), text(function["arguments"])))
        if options := rest(call, "id", "type", "function", "custom", "index"):
            extras.setdefault("call_options", {})[call["id"]] = options
    if isinstance(content, list):
        return common.assistant("", calls, extras | {"content": content})
    return common.assistant(content, calls, extras)


def _function(call: Json) -> Json:
    """A custom tool takes free text, where a function takes JSON."""
    if custom := call.get("custom"):
        return {"name": custom["name"], "arguments": custom.get("input") or ""}
    function: Json = call["function"]
    arguments = function.get("arguments") or ""
    return function | {"arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}


def _without_custom_calls(choice: Json) -> Json:
    said = as_dict(choice.get("message"))
    calls = [call | {"function": _function(call)} for call in said.get("tool_calls") or []]
    return choice | {"message": said | {"tool_calls": calls}}
