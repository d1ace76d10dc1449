"""The body of another SDK's request, written back from a transcript.

A transcript keeps what a request meant, and not how it was spelt. So this gives each API's plainest spelling,
which reads as the same request again.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import Any

from ..providers.reading import Json, arguments_object, other_fields
from ..transcript.model import RequestConfig

# The settings that stand for something other than a field of the body.
_NOT_FIELDS = ("api", "tool_options", "server_tools", "instructions_role", "system", "betas", "deployment")


def request_body(config: RequestConfig, messages: list[Any], *, is_streamed: bool) -> Json:
    write = _WRITERS.get(config.settings["api"], _other_call)
    return write(config, messages, is_streamed)


def _chat(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    system = {"role": config.settings.get("instructions_role", "system"), "content": config.instructions}
    sent = [system] if config.instructions else []
    for message in messages:
        options = message.get("call_options", {})
        calls = [call | options.get(call["id"], {}) for call in message.get("tool_calls", [])]
        sent.append(other_fields(message | {"tool_calls": calls}, "call_options"))
    tools = [{"type": "function", "function": tool} for tool in _tools(config, "parameters")]
    return _body(config, tools, is_streamed, messages=sent, response_format=config.output)


def _responses(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    items: list[Json] = []
    for message in messages:
        if message["role"] == "tool":
            call_id = message["tool_call_id"]
            items.append({"type": "function_call_output", "call_id": call_id, "output": message["content"]})
            continue
        items += message.get("blocks", [])
        if message["content"]:
            items.append(other_fields(message, "blocks", "tool_calls"))
        for call in message.get("tool_calls", []):
            items.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    tools = [{"type": "function", **tool} for tool in _tools(config, "parameters")]
    style = other_fields({**config.settings.get("text", {}), "format": config.output})
    return _body(
        config, tools, is_streamed, input=items, instructions=config.instructions or None, text=style
    )


def _anthropic(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    def result(message: Json) -> Json:
        rest = other_fields(message, "role", "tool_call_id")
        return {"type": "tool_result", "tool_use_id": message["tool_call_id"], **rest}

    def call(requested: Any) -> Json:
        name, arguments = requested["function"]["name"], arguments_object(requested)
        return {"type": "tool_use", "id": requested["id"], "name": name, "input": arguments}

    sent = _in_parts(messages, lambda text: {"type": "text", "text": text}, call, result)
    for message in sent:
        if message["role"] == "user" and [part.keys() for part in message["content"]] == [{"type", "text"}]:
            message["content"] = message["content"][0]["text"]
    system: Any = config.instructions or None
    if blocks := config.settings.get("system"):  # Their texts were joined, so the last gets them all.
        system = [{**blocks[-1], "text": config.instructions}]
    return _body(config, _tools(config, "input_schema"), is_streamed, system=system, messages=sent)


def _converse(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    def result(message: Json) -> Json:
        content = _parts(message["content"], _text_part)
        return {"toolResult": {"toolUseId": message["tool_call_id"], "content": content}}

    def call(requested: Any) -> Json:
        name, arguments = requested["function"]["name"], arguments_object(requested)
        return {"toolUse": {"toolUseId": requested["id"], "name": name, "input": arguments}}

    tools = [
        {"toolSpec": tool | {"inputSchema": {"json": tool["inputSchema"]}}}
        for tool in _tools(config, "inputSchema")
    ]
    fields = {
        "system": _parts(config.instructions, _text_part),
        "messages": _in_parts(messages, _text_part, call, result),
        "toolConfig": other_fields({"tools": tools}),
        "inferenceConfig": other_fields(config.settings, *_NOT_FIELDS),
    }
    return other_fields(fields)


def _gemini(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    names = {call["id"]: call["function"]["name"] for each in messages for call in each.get("tool_calls", [])}

    def result(message: Json) -> Json:
        response = {message.get("wrapper", "result"): message["content"]}
        return {"functionResponse": {"name": names.get(message["tool_call_id"]), "response": response}}

    def call(requested: Any) -> Json:
        return {"functionCall": {"name": requested["function"]["name"], "args": arguments_object(requested)}}

    contents = [
        {"role": "model" if message["role"] == "assistant" else "user", "parts": message["content"]}
        for message in _in_parts(messages, _text_part, call, result)
    ]
    declarations = [{"functionDeclarations": _tools(config, "parameters")}] if config.tools else []
    fields = {
        "systemInstruction": other_fields({"parts": _parts(config.instructions, _text_part)}),
        "contents": contents,
        "tools": declarations + config.settings.get("server_tools", []),
        "generationConfig": other_fields(config.settings, *_NOT_FIELDS),
    }
    return other_fields(fields)


def _ollama(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    body = _chat(config, messages, is_streamed)
    for message in body["messages"]:
        if calls := message.get("tool_calls"):
            message["tool_calls"] = [
                {"function": call["function"] | {"arguments": arguments_object(call)}} for call in calls
            ]
    return other_fields(body | {"format": config.output, "stream": is_streamed}, "response_format")


def _ollama_generate(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    fields = {"prompt": messages[-1]["content"], "system": config.instructions, "format": config.output}
    return _body(config, [], is_streamed, **fields) | {"stream": is_streamed}


def _other_call(config: RequestConfig, messages: list[Any], is_streamed: bool) -> Json:
    """Embeddings and the like, whose one message holds their input."""
    return other_fields(_body(config, [], False, input=messages[-1]["content"]), "operation")


_WRITERS: dict[str, Callable[[RequestConfig, list[Any], bool], Json]] = {
    "chat": _chat,
    "responses": _responses,
    "messages": _anthropic,
    "converse": _converse,
    "gemini": _gemini,
    "ollama": _ollama,
    "ollama generate": _ollama_generate,
}


def _body(config: RequestConfig, tools: list[Json], is_streamed: bool, **fields: Any) -> Json:
    body = {"model": config.models[0], **other_fields(config.settings, *_NOT_FIELDS), **fields}
    body |= {"tools": tools + config.settings.get("server_tools", []), "stream": is_streamed or None}
    return other_fields(body)


def _tools(config: RequestConfig, schema_field: str) -> list[Json]:
    options = config.settings.get("tool_options", {})
    return [
        {"name": tool["name"], schema_field: tool["parameters"]}
        | other_fields({"description": tool["description"] or None, **options.get(tool["name"], {})})
        for tool in config.tools
    ]


def _in_parts(
    messages: list[Any],
    text: Callable[[str], Json],
    call: Callable[[Any], Json],
    result: Callable[[Json], Json],
) -> list[Json]:
    """The messages for an API in which each is a list of parts, and a turn's results share one."""
    sent = []
    for are_results, group in groupby(messages, lambda message: message["role"] == "tool"):
        if are_results:
            sent.append({"role": "user", "content": list(map(result, group))})
            continue
        for message in group:
            parts = [*message.get("blocks", []), *_parts(message["content"], text)]
            sent.append(
                {"role": message["role"], "content": [*parts, *map(call, message.get("tool_calls", []))]}
            )
    return sent


def _parts(content: Any, text: Callable[[str], Json]) -> list[Json]:
    if isinstance(content, list):
        return content
    return [text(content)] if content else []


def _text_part(text: str) -> Json:
    return {"text": text}
