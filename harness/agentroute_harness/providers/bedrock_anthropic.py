"""Anthropic's Messages API through Amazon Bedrock's InvokeModel."""

from __future__ import annotations

import base64
import json
from dataclasses import replace

from agentroute.json_text import load_json
from agentroute.models.base import Message, Reply

from ..transcript.model import RequestConfig
from .anthropic import Anthropic
from .aws_events import AwsEventStream
from .bedrock_common import BedrockProvider
from .framing import Framing
from .reading import Event, Json, objects


class AnthropicOnBedrock(BedrockProvider, Anthropic):
    """A POST to `/model/MODEL/invoke` or `/invoke-with-response-stream` whose body is Anthropic's."""

    seller = "aws"

    @classmethod
    def operation(cls) -> str:
        return "invoke"

    @property
    def framing(self) -> Framing:
        return _WrappedEvents()

    def read_request(self) -> tuple[RequestConfig, list[Message]]:
        if "anthropic_version" not in self.body:
            raise TypeError("it is for another company's model")
        config, messages = super().read_request()
        # Guardrails and the service tier are asked for in headers.
        for name, value in self.request.headers:
            if name.lower().startswith("x-amzn-bedrock-") and name.lower() != "x-amzn-bedrock-accept":
                config.settings[name.lower()] = value
        return config, messages

    def read_reply(self, body: Json) -> Reply:
        # The price depends on the region in Bedrock's name for the model, which Anthropic's own name lacks.
        return replace(super().read_reply(body), model=self.model)


class _WrappedEvents:
    """Anthropic's events, each in base64 inside one of AWS's. AWS's errors read as Anthropic's."""

    media_type = AwsEventStream.media_type

    def split(self, content: bytes, *, is_whole: bool) -> list[Event]:
        return [_unwrapped(event) for event in objects(AwsEventStream().split(content, is_whole=is_whole))]

    def ends(self, content: bytes) -> list[int]:
        return AwsEventStream().ends(content)

    def join(self, events: list[Event], *, is_whole: bool) -> list[bytes]:
        return AwsEventStream().join([_wrapped(event) for event in objects(events)], is_whole=is_whole)


def _unwrapped(event: Json) -> Json:
    [(name, fields)] = event.items()
    if name == "chunk":
        return dict(load_json(base64.b64decode(fields["bytes"])))
    return {"type": "error", "error": fields | {"__type": name}}


def _wrapped(event: Json) -> Json:
    if event.get("type") == "error" and "__type" in event["error"]:
        fields = dict(event["error"])
        return {fields.pop("__type"): fields}
    return {"chunk": {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}}
