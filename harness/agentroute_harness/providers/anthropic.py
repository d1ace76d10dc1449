"""Anthropic's Messages API."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import groupby

from agentroute.models.base import Finish, Message, Reply, RequestedCall, requested_call
from agentroute.models.failures import as_dict, provider_error
from agentroute.models.replies import read_usage

from ..transcript.model import RequestConfig
from . import common
from .common import Event, Json, content_of, objects, rest, text

AGENT = "anthropic"
NAMES_EVENTS = True
_FINISHES: dict[object, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refused",
}
_STOP_FIELDS = ("stop_reason", "stop_sequence")


def read_request(body: Json) -> tuple[RequestConfig, list[Message]]:
    setup = common.make_setup("messages", body, "messages", "system")
    text(body["model"])  # Many a service that is no model has a /messages.
    system = content_of(body.get("system"))
    if isinstance(system, list):
        setup.settings["system"] = [rest(block, "text") for block in system]
        system = "\n\n".join(block.get("text", "") for block in system)
    setup.instructions = system
    for tool in body.get("tools") or []:
        common.add_tool(setup, tool, "input_schema")
    return setup, [message for sent in body["messages"] for message in _messages(sent)]


def read_reply(body: Json) -> Reply:
    counts = as_dict(body.get("usage"))
    read, written = (counts.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
    usage = read_usage(
        counts
        | {
            "prompt_tokens": (counts.get("input_tokens") or 0) + read + written,
            "completion_tokens": counts.get("output_tokens"),
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        }
    )
    if body.get("error"):
        raise provider_error(body["error"], usage=usage if counts else None)
    finish = _FINISHES.get(body.get("stop_reason"), "stop")
    return Reply(_assistant(body["content"]), usage, finish, text(body.get("model") or "") or None)


def is_complete(events: list[Event]) -> bool:
    return any(event.get("type") in ("message_stop", "error") for event in objects(events))


def assemble(events: list[Event]) -> Json:
    body: Json = {}
    blocks: dict[int, Json] = {}
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in deepcopy(objects(events)):
        match event.get("type"):
            case "message_start":
                body = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for name, piece in rest(event["delta"], "type").items():
                    if isinstance(piece, str):
                        pieces[event["index"], name].append(piece)
                    elif name == "citation":
                        block = blocks[event["index"]]
                        block["citations"] = [*(block.get("citations") or []), piece]
            case "message_delta":
                usage = as_dict(body.get("usage")) | rest(as_dict(event.get("usage")))
                body |= event["delta"] | {"usage": usage}
            case "error":
                body["error"] = event["error"]
    for (index, name), parts in pieces.items():
        if name == "partial_json":
            with suppress(ValueError):  # The token limit may cut it short.
                blocks[index]["input"] = json.loads("".join(parts))
        else:
            blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
    return body | {"content": list(blocks.values())}


def events_of(body: Json, request: Json) -> list[Event]:
    if body.get("error"):
        return [{"type": "error", "error": body["error"]}]
    begun: Json = body | {"content": []} | dict.fromkeys(_STOP_FIELDS)
    events: list[Event] = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(body["content"]):
        events += (event | {"index": index} for event in _block_events(block))
    stop = {name: body.get(name) for name in _STOP_FIELDS}
    return [
        *events,
        {"type": "message_delta", "delta": stop, "usage": body.get("usage")},
        {"type": "message_stop"},
    ]


def _block_events(block: Json) -> Iterator[Json]:
    fields = [name for name in ("text", "thinking", "signature") if name in block]
    deltas = [{"type": f"{name}_delta", name: block[name]} for name in fields]
    begun = block | dict.fromkeys(fields, "")
    if "input" in block:
        deltas.append({"type": "input_json_delta", "partial_json": _arguments(block)})
        begun["input"] = {}
    yield {"type": "content_block_start", "content_block": begun}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


def _messages(sent: Json) -> Iterator[Message]:
    content = sent["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if sent["role"] == "assistant":
        yield _assistant(blocks)
        return
    for is_result, group in groupby(blocks, lambda block: block.get("type") == "tool_result"):
        if not is_result:
            yield common.message(sent["role"], content_of(list(group)))
            continue
        for block in group:
            extras = rest(
                block, "type", "tool_use_id", "content", *([] if block.get("is_error") else ["is_error"])
            )
            result = content_of(block.get("content"))
            yield common.message("tool", result, tool_call_id=block["tool_use_id"], **extras)


def _assistant(content: list[Json]) -> Message:
    said: list[str] = []
    calls: list[RequestedCall] = []
    blocks: list[Json] = []
    for block in content:
        # `parsed_output` is left over from the SDK's own helpers, and `caller` is not always sent back.
        others = rest(block, "parsed_output", "caller")
        if block["type"] == "text":
            said.append(others.pop("text"))
        elif block["type"] == "tool_use":
            calls.append(requested_call(text(block["id"]), text(block["name"]), _arguments(block)))
            others = rest(others, "id", "name", "input")
        if len(others) > 1:
            blocks.append(others)
    return common.assistant("".join(said), calls, {"blocks": blocks})


def _arguments(block: Json) -> str:
    return json.dumps(block.get("input") or {}, ensure_ascii=False)
