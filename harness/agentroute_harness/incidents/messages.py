"""Reading the messages of any common framework as chat-completions messages.

Logs hold pieces of requests, often as JSON inside JSON, so this goes by shape and passes over what it does
not know. It reads OpenAI's two APIs, Anthropic, Gemini, Bedrock, the GenAI conventions, LangChain,
pydantic-ai and the Vercel AI SDK.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, cast

from agentroute.json_text import load_json
from agentroute.models.base import Message, RequestedCall, requested_call

from ..evals.tool_answers import ToolAnswer

_ROLES = {
    **dict.fromkeys(("user", "customer", "human", "humanmessage", "request"), "user"),
    **dict.fromkeys(
        ("assistant", "agent", "bot", "ai", "aimessage", "aimessagechunk", "model", "response"), "assistant"
    ),
    **dict.fromkeys(("system", "systemmessage", "developer"), "system"),
    **dict.fromkeys(("tool", "toolmessage", "function"), "tool"),
}
# The fields under which a request or a response has its messages, likeliest first.
_HOLDERS = {
    "user": ("messages", "message", "contents", "input"),
    "assistant": ("choices", "candidates", "generations", "message", "messages", "output"),
}
_CONTENTS = ("parts", "contents", "content", "completion", "text")
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call", "function")
_RESULT_TYPES = ("tool_call_response", "tool_result", "tool-result", "tool-return", "function_call_output")
_TEXT_TYPES = (None, "text", "input_text", "output_text", "user-prompt", "refusal")
_ATTACHMENT_TYPES = (
    "image",
    "input_image",
    "input_file",
    "document",
    "audio",
    "file",
    "blob",
    "uri",
    "binary",
)
_CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
_NAMES = ("name", "toolName", "tool_name")


def messages_in(logged: Any, role: str) -> list[Message]:
    """The messages in a logged request or response. `role` is that of text which names none.

    Raises ValueError for a message in an unknown role, since the case would be another without it.
    """
    return list(_messages(logged, role))


def unpacked(value: Any) -> Any:
    """The data that `value` holds as JSON text, at any depth of quoting. Other text stays as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = load_json(value)
        except ValueError:
            break
    return value


def text_of(value: Any) -> str:
    """A tool's result as the model reads it."""
    match value:
        case str():
            return value
        case {"type": "text" | "json" | "error-text" | "content", "value": inner}:
            return text_of(inner)
        case [{"json": inner}]:
            return text_of(inner)
        case [_, *_] if all(isinstance(part, dict) and _is_text_part(part) for part in value):
            return "\n".join(part["text"] for part in value)
    return json.dumps(value, ensure_ascii=False)


def tool_answer(name: Any, arguments: Any, result: Any) -> ToolAnswer | None:
    """A logged tool call with its result. None if the log lacks the result, or arguments by name."""
    arguments = unpacked(arguments or {})
    if isinstance(arguments, dict) and arguments.keys() == {"args", "kwargs"} and not arguments["args"]:
        arguments = arguments["kwargs"]  # As a tracing decorator logs a call.
    if result is None or not isinstance(arguments, dict):
        return None
    return ToolAnswer(str(name), arguments, text_of(result))


def first_of(fields: dict[str, Any], *names: str) -> Any:
    """The value of the first of `names` that is there and not null."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _messages(logged: Any, role: str) -> Iterator[Message]:
    value = unpacked(logged)
    if isinstance(value, str):
        yield from _message(role, [value])
    elif isinstance(value, list):
        if value and all(isinstance(item, dict) and "toolCallId" in item for item in value):
            yield from _message(role, value)
            return
        for item in value:
            yield from _messages(item, role)
    elif isinstance(value, dict):
        yield from _from_fields(value, role)


def _from_fields(fields: dict[str, Any], role: str) -> Iterator[Message]:
    match fields:
        case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(inner)}:  # As LangChain serialises an object.
            yield from _from_fields({"type": kind} | inner, role)
        case {"type": str(kind), "data": {"content": _} as inner}:
            yield from _from_fields(inner | {"type": kind}, role)
        case {"type": "function_call" | "function_call_output"}:
            yield from _message("assistant", [fields])
        case _ if named := _ROLES.get(str(first_of(fields, "role", "type", "kind")).lower()):
            yield from _from_message(fields, named)
        case {"role": str(unknown)} if fields.keys() & _CONTENTS:
            raise ValueError(f"a message has the role {unknown!r:.40}, not user, assistant, system or tool")
        case _ if holder := next((name for name in _HOLDERS.get(role, ()) if fields.get(name)), None):
            held = fields[holder]
            yield from _messages(held[:1] if holder in ("choices", "candidates") else held, role)
        case {"content": {"parts": _} as inner}:
            yield from _from_fields(inner, role)
        case {"prompt": prompt}:
            yield from _messages(prompt, role)
        case _ if "role" not in fields and (role == "assistant" or "parts" in fields):
            yield from _from_message(fields, role)


def _from_message(fields: dict[str, Any], role: str) -> Iterator[Message]:
    content = first_of(fields, *_CONTENTS)
    parts = [part for part in (content if isinstance(content, list) else [content]) if part is not None]
    if role == "tool" and not any(isinstance(part, dict) and _result_in(part) for part in parts):
        # Langfuse lists the tools on offer as messages too, which answer no call.
        if first_of(fields, *_CALL_IDS, *_NAMES) or isinstance(content, str):
            yield _result(fields, content)
        return
    extras = fields.get("additional_kwargs") or {}
    calls = fields.get("tool_calls") or fields.get("toolCalls") or extras.get("tool_calls") or []
    calls = [*unpacked(calls), *filter(None, [fields.get("function_call")])]
    yield from _message(
        role, [*parts, *(call.get("tool_call", call) | {"type": "tool_call"} for call in calls)]
    )


def _message(role: str, parts: list[Any]) -> Iterator[Message]:
    """A message of these parts, after one for each tool result among them."""
    content: list[dict[str, Any]] = []
    calls: list[RequestedCall] = []
    for part in parts:
        fields = part.get("message_content", part) if isinstance(part, dict) else {"text": text_of(part)}
        if result := _result_in(fields):
            yield result
        elif call := _call_in(fields):
            calls.append(call)
        else:
            content += _content_in(fields)
    if content or calls:
        is_text = all(part["type"] == "text" for part in content)
        text = "\n".join(part["text"] for part in content) if is_text else content
        message: dict[str, Any] = {"role": role, "content": text or None}
        if calls:  # Only a model calls tools, whatever role the log gives or leaves out.
            message |= {"role": "assistant", "tool_calls": calls}
        yield cast(Message, message)


def _type_of(part: dict[str, Any]) -> Any:
    return first_of(part, "type", "part_kind")


def _call_in(part: dict[str, Any]) -> RequestedCall | None:
    call = first_of(part, "functionCall", "function_call", "toolUse")
    if call is None and (_type_of(part) in _CALL_TYPES or "toolCallId" in part):
        call = part | (part.get("function") or {})
    if not isinstance(call, dict) or not first_of(call, *_NAMES):
        return None
    arguments = first_of(call, "arguments", "args", "input") or {}
    return requested_call(
        str(first_of(call, *_CALL_IDS) or ""), str(first_of(call, *_NAMES)), text_of(arguments)
    )


def _result_in(part: dict[str, Any]) -> Message | None:
    result = first_of(part, "functionResponse", "function_response", "toolResult")
    is_retry = _type_of(part) == "retry-prompt" and part.get("tool_name")
    if result is None and (_type_of(part) in _RESULT_TYPES or is_retry):
        result = part
    if not isinstance(result, dict):
        return None
    return _result(result, first_of(result, "response", "result", "output", "content"))


def _result(fields: dict[str, Any], content: Any) -> Message:
    """The tool's name stays in it until results are paired with calls, since some logs have no ids."""
    call_id, name = (str(first_of(fields, *names) or "") for names in (_CALL_IDS, _NAMES))
    return cast(Message, {"role": "tool", "tool_call_id": call_id, "name": name, "content": text_of(content)})


def _content_in(part: dict[str, Any]) -> list[dict[str, Any]]:
    """What the user or the model said in one part. Reasoning and the like give nothing."""
    match part:
        case {"type": "image_url", "image_url": dict()} | {"type": "file", "file": dict()}:
            return [{"type": part["type"], part["type"]: part[part["type"]]}]
        case (
            {"image_url": str(url)}
            | {"image": {"image": {"url": str(url)}}}
            | {"modality": "image", "uri": url}
        ):
            return [{"type": "image_url", "image_url": {"url": url}}]
        case {"type": "image", "source": {"media_type": kind, "data": data}} | {
            "modality": "image",
            "mime_type": kind,
            "content": data,
        }:
            return [{"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}]
        case _ if _type_of(part) in _ATTACHMENT_TYPES or "inlineData" in part or "inline_data" in part:
            return [{"type": "text", "text": "[An attachment, which the log does not hold in a known form.]"}]
    text = first_of(part, "text", "content", "refusal")
    if _type_of(part) not in _TEXT_TYPES or part.get("thought") or not text:
        return []
    return [{"type": "text", "text": text_of(text)}]


def _is_text_part(part: dict[str, Any]) -> bool:
    return isinstance(part.get("text"), str) and (part.get("type") in _TEXT_TYPES[1:] or len(part) == 1)
