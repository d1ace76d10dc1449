"""OpenAI's Responses API."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import groupby

from agentroute.models.base import Finish, Message, Reply, RequestedCall, requested_call
from agentroute.models.failures import as_dict, provider_error
from agentroute.models.replies import read_usage

from ..transcript.model import RequestConfig
from . import common
from .common import Event, Json, content_of, objects, rest, text

AGENT = "openai"
NAMES_EVENTS = True
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "error")
_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
_RESULTS = ("function_call_output", "custom_tool_call_output")
_AS_BEGUN: dict[object, Json] = {
    "message": {"content": []},
    "function_call": {"arguments": ""},
    "reasoning": {"summary": []},
}
_USAGE_NAMES = {
    "input_tokens": "prompt_tokens",
    "output_tokens": "completion_tokens",
    "input_tokens_details": "prompt_tokens_details",
    "output_tokens_details": "completion_tokens_details",
}


def read_request(body: Json) -> tuple[RequestConfig, list[Message]]:
    if body.get("background") or not (body.get("model") or body.get("prompt")):
        raise TypeError("it does not wait for a model's answer")
    setup = common.make_setup("responses", body, "input", "instructions", "text")
    setup.instructions = text(body.get("instructions") or "")
    style = as_dict(body.get("text"))
    setup.output = dict(style["format"]) if style.get("format") else None
    setup.settings |= rest({"text": rest(style, "format")})
    for tool in body.get("tools") or []:
        common.add_tool(setup, tool, "parameters")
    given = body.get("input") or []
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages: list[Message] = []
    for is_models, group in groupby(items, _is_models):
        alike = list(group)
        messages += [_assistant(alike)] if is_models else map(_message, alike)
    common.take_instructions(setup, messages)
    return setup, messages


def read_reply(body: Json) -> Reply:
    reported = {_USAGE_NAMES.get(name, name): value for name, value in as_dict(body.get("usage")).items()}
    usage = read_usage(reported)
    if body.get("error"):
        raise provider_error(body["error"], usage=usage if reported else None)
    reason = as_dict(body.get("incomplete_details")).get("reason")
    parts = [part for item in body["output"] for part in item.get("content") or []]
    is_refused = reason == "content_filter" or any(part.get("type") == "refusal" for part in parts)
    finish: Finish = "refused" if is_refused else "length" if reason else "stop"
    return Reply(_assistant(body["output"]), usage, finish, text(body.get("model") or "") or None)


def is_complete(events: list[Event]) -> bool:
    return any(event.get("type") in _ENDINGS for event in objects(events))


def assemble(events: list[Event]) -> Json:
    body: Json = {}
    items: list[Json] = []
    unfinished: list[str] = []
    for event in objects(events):
        body = dict(event.get("response") or body)
        if event.get("type") == "error":
            body["error"] = event.get("error") or event
        elif event.get("type") == "response.output_text.delta":
            unfinished.append(event["delta"])
        elif event.get("type") == "response.output_item.done":
            items.append(event["item"])
            unfinished.clear()
    if unfinished:
        part = {"type": "output_text", "text": "".join(unfinished)}
        items.append({"type": "message", "role": "assistant", "content": [part]})
    return body | {"output": body.get("output") or items}


def events_of(body: Json, request: Json) -> list[Event]:
    begun: Json = body | {"status": "in_progress", "output": [], "usage": None}
    events = [_event("created", response=begun), _event("in_progress", response=begun)]
    for index, item in enumerate(body.get("output") or []):
        events += (event | {"output_index": index} for event in _item_events(item))
    ending = body["status"] if body.get("status") in ("incomplete", "failed") else "completed"
    events.append(_event(ending, response=body))
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _item_events(item: Json) -> Iterator[Json]:
    kind, owner = item.get("type"), {"item_id": item.get("id")}
    yield _event("output_item.added", item=item | _AS_BEGUN.get(kind, {}))
    if kind == "function_call":
        yield _event("function_call_arguments.delta", **owner, delta=item["arguments"])
        yield _event("function_call_arguments.done", **owner, name=item["name"], arguments=item["arguments"])
    for index, part in enumerate(item["content"] if kind == "message" else []):
        yield from _part_events("content_part", part["type"], part, owner | {"content_index": index})
    for index, part in enumerate(item.get("summary") or []):
        place = owner | {"summary_index": index}
        yield from _part_events("reasoning_summary_part", "reasoning_summary_text", part, place)
    yield _event("output_item.done", item=item)


def _part_events(noun: str, kind: str, part: Json, place: Json) -> Iterator[Json]:
    field = "refusal" if kind == "refusal" else "text"
    extras: Json = {"logprobs": []} if kind == "output_text" else {}
    yield _event(f"{noun}.added", **place, part=part | {field: ""})
    yield _event(f"{kind}.delta", **place, **extras, delta=part.get(field, ""))
    yield _event(f"{kind}.done", **place, **extras, **{field: part.get(field, "")})
    yield _event(f"{noun}.done", **place, part=part)


def _event(kind: str, /, **fields: object) -> Json:
    return {"type": f"response.{kind}", **fields}


def _is_models(item: Json) -> bool:
    if "role" in item:
        return bool(item["role"] == "assistant")
    return not str(item.get("type")).endswith(("_output", "_response"))


def _message(item: Json) -> Message:
    if item.get("type") in _RESULTS:
        return common.message("tool", content_of(item["output"], "input_text"), tool_call_id=item["call_id"])
    if "role" not in item:
        return common.message("user", [rest(item)])
    extras = rest(item, "type", "role", "content", "id", "status")
    return common.message(item["role"], content_of(item["content"], "input_text"), **extras)


def _assistant(items: list[Json]) -> Message:
    """One message for all the items of a model's turn."""
    said: list[str] = []
    calls: list[RequestedCall] = []
    blocks: list[Json] = []
    for item in items:
        if field := _CALLS.get(item.get("type", "")):
            arguments = item[field] if isinstance(item[field], str) else json.dumps(item[field])
            calls.append(requested_call(text(item["call_id"]), text(item["name"]), arguments))
        elif "role" not in item:
            blocks.append(rest(item, "status"))
        elif isinstance(item["content"], str):
            said.append(item["content"])
        else:
            said += (part.get("text") or part.get("refusal") or "" for part in item["content"])
    return common.assistant("".join(said), calls, {"blocks": blocks})
