"""Anthropic's Messages API, on Anthropic's own service and on Google's Vertex."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import groupby
from urllib.parse import SplitResult, quote, unquote

from agentroute.json_text import load_json
from agentroute.models.base import Finish, Message, Receipt, Reply, RequestedCall, requested_call
from agentroute.models.error_bodies import as_dict
from agentroute.models.failures import provider_error
from agentroute.models.replies import read_usage

from ..transcript.model import RequestConfig
from . import reading
from .base import ChatProvider, StreamLayout
from .framing import Framing, ServerSentEvents
from .messages import Headers, HttpRequest, header
from .reading import Event, Json, content_of, objects, other_fields, text

_FINISHES: dict[object, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refused",
}
_STOP_REASONS = {"length": "max_tokens", "refused": "refusal"}
_STOP_FIELDS = ("stop_reason", "stop_sequence", "stop_details")
_TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_VERTEX_MODEL = re.compile(r"(?<=/publishers/anthropic/models/)[^/:]+(?=:(?:r|streamR)awPredict$)")


class Anthropic(ChatProvider):
    """A POST to `.../messages`, on any host."""

    agent = "anthropic"
    hosts = r"api\.anthropic\.com"
    layout = StreamLayout(labels=("role", "type", "id", "name", "stop_reason", "stop_sequence"))
    seller = ""
    """Whose prices apply when the host does not tell, by the price table's name for them."""

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        return url.path.rstrip("/").endswith("/messages")

    @property
    def model(self) -> str:
        return text(self.body["model"])  # Many a service that is no model has a /messages.

    @property
    def framing(self) -> Framing:
        return ServerSentEvents(are_named=True)

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        body = self.body
        settings = other_fields(body, "model", "tools", "messages", "system", *reading.UNMATCHED)
        betas = header(self.request.headers, "anthropic-beta").replace(",", " ").split()
        config = reading.new_config("messages", self.model, {"betas": sorted(set(betas))} | settings)
        reading.set_instructions(config, content_of(body.get("system")))
        for tool in body.get("tools") or []:
            reading.add_tool(config, tool, "input_schema")
        return config, [message for sent in body["messages"] for message in _messages(sent)]

    def read_reply(self, body: Json) -> Reply:
        usage = read_usage(body.get("usage"))
        if body.get("error"):
            raise provider_error(body, usage=usage if body.get("usage") else None, advise=False)
        finish = _FINISHES.get(body.get("stop_reason"), "stop")
        return Reply(_assistant(body["content"]), usage, finish, reading.text_or_none(body.get("model")))

    def receipt(self, body: Json) -> Receipt:
        counts = dict(as_dict(body.get("usage")))
        # What the server did beside the model's own turns is not in the top-level counts.
        extra = [each for each in counts.get("iterations") or [] if each.get("type") != "message"]
        for field in _TOKEN_FIELDS if extra else ():
            counts[field] = sum(each.get(field) or 0 for each in (counts, *extra))
        # Only compaction is done by the same model, at the same prices.
        is_whole = all(each.get("type") == "compaction" for each in extra)
        url = self.request.url.geturl()
        return Receipt({"usage": counts}, url, ("anthropic", "default"), self.seller, is_whole=is_whole)

    def write_reply(self, reply: Reply) -> Json:
        blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
        for call in reply.tool_calls:
            name, arguments = call["function"]["name"], reading.arguments_object(call)
            blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
        return {
            "id": reading.made_up_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": blocks,
            "stop_reason": _STOP_REASONS.get(reply.finish, "tool_use" if reply.tool_calls else "end_turn"),
            "stop_sequence": None,
            "usage": {"input_tokens": reply.usage.input_tokens, "output_tokens": reply.usage.output_tokens},
        }

    def write_error(self, status: int, message: str) -> tuple[Json, Headers]:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}, []

    def is_complete(self, events: list[Event]) -> bool:
        return any(event.get("type") in ("message_stop", "error") for event in objects(events))

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        blocks: dict[int, Json] = {}
        pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        for event in objects(events):
            match event.get("type"):
                case "message_start":
                    body = dict(event["message"])
                case "content_block_start":
                    blocks[event["index"]] = deepcopy(event["content_block"])
                case "content_block_delta":
                    for name, piece in other_fields(event["delta"], "type").items():
                        if isinstance(piece, str):
                            pieces[event["index"], name].append(piece)
                        elif name == "citation":
                            block = blocks[event["index"]]
                            block["citations"] = [*(block.get("citations") or []), piece]
                case "message_delta":
                    usage = as_dict(body.get("usage")) | other_fields(as_dict(event.get("usage")))
                    body |= other_fields(event, "type", "delta") | event["delta"] | {"usage": usage}
                case "error":
                    body["error"] = event["error"]
        for (index, name), parts in pieces.items():
            if name == "partial_json":
                with suppress(ValueError):  # The token limit may cut it short.
                    blocks[index]["input"] = load_json("".join(parts))
            else:
                blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
        return body | {"content": list(blocks.values())}

    def events_of(self, body: Json) -> list[Event]:
        if body.get("error"):
            return [{"type": "error", "error": body["error"]}]
        stop = {name: body[name] for name in _STOP_FIELDS if name in body}
        begun: Json = body | {"content": []} | dict.fromkeys(stop)
        events: list[Event] = [{"type": "message_start", "message": begun}]
        for index, block in enumerate(body["content"]):
            events += (event | {"index": index} for event in _block_events(block))
        events.append({"type": "message_delta", "delta": stop, "usage": body.get("usage")})
        return [*events, {"type": "message_stop"}]


class AnthropicOnVertex(Anthropic):
    """A POST to `.../publishers/anthropic/models/MODEL:rawPredict` or `:streamRawPredict`."""

    seller = "google"

    @classmethod
    def owns(cls, url: SplitResult) -> bool:
        found = _VERTEX_MODEL.search(url.path)
        return found is not None and found[0] != "count-tokens"

    @property
    def model(self) -> str:
        return unquote(_VERTEX_MODEL.findall(self.request.url.path)[0])

    def with_model(self, name: str) -> HttpRequest:
        return self.request.with_path(_VERTEX_MODEL.sub(quote(name, safe="@"), self.request.url.path))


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
    """The messages in one of Anthropic's, which may hold several tool results and a prompt."""
    content = sent["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if sent["role"] == "assistant":
        yield _assistant(blocks)
        return
    for is_result, group in groupby(blocks, lambda block: block.get("type") == "tool_result"):
        if is_result:
            yield from map(_result, group)
        else:
            yield reading.message(sent["role"], content_of(list(group)))


def _result(block: Json) -> Message:
    extras = other_fields(block, "type", "tool_use_id", "content")
    if not extras.get("is_error"):
        extras.pop("is_error", None)
    result = content_of(block.get("content"))
    return reading.message("tool", result, tool_call_id=text(block["tool_use_id"]), **extras)


def _assistant(content: list[Json]) -> Message:
    said: list[str] = []
    calls: list[RequestedCall] = []
    blocks: list[Json] = []
    for block in content:
        # `parsed_output` is left over from the SDK's own helpers, and `caller` is not always sent back.
        others = other_fields(block, "parsed_output", "caller")
        if block["type"] == "text":
            said.append(others.pop("text"))
        elif block["type"] == "tool_use":
            calls.append(requested_call(text(block["id"]), text(block["name"]), _arguments(block)))
            others = other_fields(others, "id", "name", "input")
        if len(others) > 1:
            blocks.append(others)
    return reading.assistant("".join(said), calls, {"blocks": blocks})


def _arguments(block: Json) -> str:
    return reading.json_text(block.get("input") or {})
