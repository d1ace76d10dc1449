"""The body of a chat-completions request."""

from __future__ import annotations

import json
import re
from collections.abc import Set
from functools import lru_cache
from typing import Any

from ..base import OUTPUT_TOOL, Request, ToolSchema
from ..endpoints import Endpoint
from .messages import sent_messages
from .reasoning import return_reasoning
from .schemas import claude_output_schema, sent_schema, tool_parameters
from .settings import sent_settings
from .workarounds import Workaround

__tracebackhide__ = True

_OPENAI_REASONING_MODEL = re.compile(r"o\d|gpt-[5-9]")


def build_body(
    endpoint: Endpoint, request: Request, workarounds: Set[Workaround]
) -> tuple[dict[str, Any], str]:
    """The body to post, and the `origin` that the reply's reasoning will have. `request` is not changed."""
    body: dict[str, Any] = {"model": endpoint.slug, **sent_settings(endpoint, request.settings)}
    refuses_max_tokens = Workaround.MAX_COMPLETION_TOKENS in workarounds or (
        endpoint.server == "other" and _OPENAI_REASONING_MODEL.match(endpoint.slug)
    )
    if refuses_max_tokens and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")

    messages = sent_messages(endpoint, request.messages)
    tools = request.tools
    if response_format := _response_format(endpoint, request, workarounds):
        body["response_format"] = response_format
        # Groq and Gemini refuse a format beside tools. Claude takes both, and signs its reasoning for
        # the tools that it was given.
        if endpoint.vendor != "anthropic":
            tools = []
    if not tools and Workaround.ALWAYS_TOOLS in workarounds:
        tools = _former_tools(messages)
    if tools:
        body["tools"] = list(_declarations(json.dumps(tools), endpoint.vendor))
    else:
        body.pop("parallel_tool_calls", None)

    if instructions := _instructions(request, tools):
        messages.insert(0, {"role": "system", "content": instructions})
    origin = return_reasoning(
        endpoint, messages, body.get("tools"), withhold=Workaround.NO_REASONING in workarounds
    )
    body["messages"] = messages
    if request.on_text:
        body.update(stream=True, stream_options={"include_usage": True})
    return body | (request.settings.get("extra_body") or {}), origin


def _response_format(
    endpoint: Endpoint, request: Request, workarounds: Set[Workaround]
) -> dict[str, Any] | None:
    """The strictest way to ask for the output schema that this model is not known to refuse."""
    if not request.output_schema or Workaround.NO_RESPONSE_FORMAT in workarounds:
        return None
    is_claude = endpoint.vendor == "anthropic"
    if Workaround.NO_JSON_SCHEMA in workarounds:
        return None if is_claude else {"type": "json_object"}
    schema = sent_schema(request.output_schema, endpoint.vendor)
    if is_claude:
        closed = claude_output_schema(schema)
        if closed is None:
            return None
        schema = closed
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def _instructions(request: Request, tools: list[ToolSchema]) -> str:
    """The system prompt. It holds the output schema too, since a host may ignore `response_format`."""
    # The output tool shows the schema already, which lets the system prompt stay the same all through a run.
    if not request.output_schema or any(tool["name"] == OUTPUT_TOOL for tool in tools):
        return request.instructions.lstrip("\n")
    demand = f"Answer with only JSON that fits this schema:\n{json.dumps(request.output_schema)}"
    return f"{request.instructions}\n\n{demand}".lstrip("\n")


@lru_cache(maxsize=256)
def _declarations(tools: str, vendor: str | None) -> list[dict[str, Any]]:
    """`tools` is JSON. Every request of an agent has the same ones, so they are rewritten once."""
    return [
        {"type": "function", "function": tool | {"parameters": tool_parameters(tool["parameters"], vendor)}}
        for tool in json.loads(tools)
    ]


def _former_tools(messages: list[dict[str, Any]]) -> list[ToolSchema]:
    """Stand-ins for the tools that the conversation has called."""
    names = {call["function"]["name"] for message in messages for call in message.get("tool_calls") or []}
    return [
        ToolSchema(name=name, description="No longer available. Do not call it.", parameters={})
        for name in sorted(names)
    ]
