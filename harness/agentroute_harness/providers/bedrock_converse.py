"""Amazon Bedrock's Converse API, through which every model on Bedrock can be asked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from agentroute.json_text import load_json
from agentroute.models.base import Finish, Message, Receipt, Reply, RequestedCall, requested_call
from agentroute.models.error_bodies import as_dict
from agentroute.models.failures import provider_error
from agentroute.usage import Usage

from ..transcript.model import RequestConfig
from . import reading
from .aws_events import AwsEventStream, is_exception
from .base import StreamLayout
from .bedrock_common import BedrockProvider
from .reading import Event, Json, json_text, keyed_content, objects, other_fields, text

_FINISHES: dict[object, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "refused",
    "content_filtered": "refused",
}
_STOP_REASONS = {"length": "max_tokens", "refused": "content_filtered"}
_STOP_FIELDS = ("stopReason", "additionalModelResponseFields")


class BedrockConverse(BedrockProvider):
    """A POST to `/model/MODEL/converse` or `/converse-stream`."""

    agent = "bedrock"
    framing = AwsEventStream()
    layout = StreamLayout(positions=("contentBlockIndex",))

    @classmethod
    def operation(cls) -> str:
        return "converse"

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        body, tools = self.body, as_dict(self.body.get("toolConfig"))
        settings = body | as_dict(body.get("inferenceConfig")) | tools
        taken = ("messages", "system", "inferenceConfig", "toolConfig", "tools", "requestMetadata")
        config = reading.new_config("converse", self.model, other_fields(settings, *taken))
        reading.set_instructions(config, keyed_content(body.get("system") or []))
        for tool in tools.get("tools") or []:
            if spec := tool.get("toolSpec"):
                tool = spec | {"inputSchema": spec["inputSchema"]["json"]}
            reading.add_tool(config, tool, "inputSchema")
        return config, [message for sent in body.get("messages") or [] for message in _messages(sent)]

    def read_reply(self, body: Json) -> Reply:
        usage = Usage(model_calls=1, unpriced_calls=1)
        if any(map(is_exception, body)):
            raise provider_error(body, usage=usage if body.get("usage") else None, advise=False)
        finish = _FINISHES.get(body.get("stopReason"), "stop")
        # A prompt router names the model that it chose.
        chosen = as_dict(as_dict(body.get("trace")).get("promptRouter")).get("invokedModelId")
        return Reply(
            _assistant(body["output"]["message"]["content"]), usage, finish, text(chosen or self.model)
        )

    def receipt(self, body: Json) -> Receipt:
        return Receipt(body, self.request.url.geturl(), ("aws", "default"), "aws")

    def write_reply(self, reply: Reply) -> Json:
        blocks: list[Json] = [{"text": reply.text}] if reply.text or not reply.tool_calls else []
        for call in reply.tool_calls:
            name, arguments = call["function"]["name"], reading.arguments_object(call)
            blocks.append({"toolUse": {"toolUseId": call["id"], "name": name, "input": arguments}})
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        return {
            "output": {"message": {"role": "assistant", "content": blocks}},
            "stopReason": _STOP_REASONS.get(reply.finish, "tool_use" if reply.tool_calls else "end_turn"),
            "usage": {"inputTokens": read, "outputTokens": written, "totalTokens": read + written},
            "metrics": {"latencyMs": 0},
        }

    def is_complete(self, events: list[Event]) -> bool:
        names = [name for event in objects(events) for name in event]
        return "messageStop" in names or any(map(is_exception, names))

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        starts: dict[int, Json] = {}
        deltas: defaultdict[int, list[Json]] = defaultdict(list)
        for name, fields in (item for event in objects(events) for item in event.items()):
            if name == "contentBlockStart":
                starts[fields["contentBlockIndex"]] = fields["start"]
            elif name == "contentBlockDelta":
                deltas[fields["contentBlockIndex"]].append(fields["delta"])
            elif name in ("messageStop", "metadata"):
                body |= fields
            elif is_exception(name):
                body[name] = fields
        blocks = [
            _block(starts.get(index, {}), deltas[index]) for index in sorted(starts.keys() | deltas.keys())
        ]
        return body | {"output": {"message": {"role": "assistant", "content": blocks}}}

    def events_of(self, body: Json) -> list[Event]:
        events: list[Event] = [{"messageStart": {"role": "assistant"}}]
        for index, block in enumerate(body["output"]["message"]["content"]):
            events += ({name: fields | {"contentBlockIndex": index}} for name, fields in _block_events(block))
        events.append({"messageStop": {name: body[name] for name in _STOP_FIELDS if name in body}})
        return [*events, {"metadata": other_fields(body, "output", *_STOP_FIELDS)}]


def _block(start: Json, deltas: list[Json]) -> Json:
    """A block of a whole response, from the events that streamed it."""

    def joined(kind: str, field: str) -> str:
        return "".join(as_dict(delta.get(kind)).get(field, "") for delta in deltas)

    if "toolUse" in start:
        arguments = {}
        with suppress(ValueError):  # The token limit may cut it short.
            arguments = load_json(joined("toolUse", "input"))
        return {"toolUse": start["toolUse"] | {"input": arguments}}
    if redacted := joined("reasoningContent", "redactedContent"):
        return {"reasoningContent": {"redactedContent": redacted}}
    if any("reasoningContent" in delta for delta in deltas):
        signature = joined("reasoningContent", "signature") or None
        thought = other_fields({"text": joined("reasoningContent", "text"), "signature": signature})
        return {"reasoningContent": {"reasoningText": thought}}
    said = {"text": "".join(delta.get("text", "") for delta in deltas)}
    if citations := [delta["citation"] for delta in deltas if "citation" in delta]:
        return {"citationsContent": {"content": [said], "citations": citations}}
    return start or said


def _block_events(block: Json) -> Iterator[tuple[str, Json]]:
    if call := block.get("toolUse"):
        yield "contentBlockStart", {"start": {"toolUse": {key: call[key] for key in call if key != "input"}}}
        deltas: list[Json] = [{"toolUse": {"input": json_text(call.get("input") or {})}}]
    elif thought := block.get("reasoningContent"):
        fields = thought.get("reasoningText") or thought
        deltas = [{"reasoningContent": {name: value}} for name, value in fields.items()]
    elif cited := block.get("citationsContent"):
        deltas = [*cited["content"], *({"citation": citation} for citation in cited["citations"])]
    else:
        deltas = [block]
    yield from (("contentBlockDelta", {"delta": delta}) for delta in deltas)
    yield "contentBlockStop", {}


def _messages(sent: Json) -> Iterator[Message]:
    """The messages in one of Bedrock's, which may hold several tool results and a prompt."""
    if sent["role"] == "assistant":
        yield _assistant(sent["content"])
        return
    for are_results, group in groupby(sent["content"], lambda block: "toolResult" in block):
        alike = list(group)
        if are_results:
            yield from (_result(block["toolResult"]) for block in alike)
        else:
            yield reading.message(sent["role"], keyed_content(alike))


def _result(result: Json) -> Message:
    parts = [{"text": json_text(part["json"])} if "json" in part else part for part in result["content"]]
    extras = other_fields(result, "toolUseId", "content")
    if extras.get("status") == "success":
        del extras["status"]
    return reading.message("tool", keyed_content(parts), tool_call_id=text(result["toolUseId"]), **extras)


def _assistant(content: list[Json]) -> Message:
    said: list[str] = []
    calls: list[RequestedCall] = []
    blocks: list[Json] = []
    for block in content:
        call = as_dict(block.get("toolUse"))
        if "text" in block:
            said.append(block["text"])
        elif call and call.get("type") != "server_tool_use":
            arguments = json_text(call.get("input") or {})
            calls.append(requested_call(text(call["toolUseId"]), text(call["name"]), arguments))
        else:
            said += (
                part.get("text", "") for part in as_dict(block.get("citationsContent")).get("content", [])
            )
            blocks.append(block)
    return reading.assistant("".join(said), calls, {"blocks": blocks})
