"""OpenTelemetry spans as JSON, in the conventions of GenAI, OpenInference, OpenLLMetry and Vercel."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from agentroute.json_text import MAX_DEPTH
from agentroute.models.base import Message

from .messages import first_of, messages_in, tool_answer, unpacked
from .spans import Span

# Each names an attribute, or the common start of numbered ones such as `llm.input_messages.0.message.role`.
_REQUESTS = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages")
_REPLIES = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_REPLIES_IN_PARTS = ("ai.response.toolCalls", "ai.response.text")
_CHAIN_INPUTS = ("pydantic_ai.all_messages", "langfuse.observation.input", "input.value")
_CHAIN_OUTPUTS = ("langfuse.observation.output", "output.value")
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_TOOL_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args", "input.value")
_TOOL_RESULTS = ("gen_ai.tool.call.result", "tool_response", "ai.toolCall.result", "output.value")
_ROLE_OF_EVENT = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def otlp_spans(document: dict[str, Any]) -> list[Span] | None:
    """The spans of an OTLP export, or a single span as the console exporter writes it. Else None."""
    if "attributes" in document and ("context" in document or first_of(document, "traceId", "trace_id")):
        return [_span(document)]
    resources = first_of(document, "resourceSpans", "resource_spans", "batches")
    if resources is None:
        return None
    return [
        _span(span)
        for resource in resources
        for scope in first_of(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or []
        for span in scope.get("spans") or []
    ]


def _span(fields: dict[str, Any]) -> Span:
    fields = fields | (fields.get("context") or {})
    attributes = _attributes(fields)
    events = [{"event.name": event.get("name")} | _attributes(event) for event in fields.get("events") or []]
    for event in events:  # The content may be in an event, under the same names.
        attributes = event | attributes
    span = Span(
        str(first_of(fields, "traceId", "trace_id") or ""),
        str(first_of(fields, "spanId", "span_id") or ""),
        str(first_of(fields, "parentSpanId", "parent_span_id", "parent_id") or ""),
        str(first_of(fields, "startTimeUnixNano", "start_time_unix_nano", "start_time") or ""),
    )
    if name := first_of(attributes, *_TOOL_NAMES):
        span.is_tool = True
        span.answer = tool_answer(
            name, first_of(attributes, *_TOOL_ARGUMENTS), first_of(attributes, *_TOOL_RESULTS)
        )
    elif asked := _messages(attributes, _REQUESTS, "user"):
        span.messages = asked + _messages(attributes, (*_REPLIES, *_REPLIES_IN_PARTS), "assistant")
    elif told := list(_from_events([*events, *(unpacked(attributes.get("events")) or [])])):
        span.messages = told
    else:
        span.is_model_call = False
        span.messages = _messages(attributes, _CHAIN_INPUTS, "user")
        span.messages += _messages(attributes, _CHAIN_OUTPUTS, "assistant")[-1:]
    return span


def _messages(attributes: dict[str, Any], names: tuple[str, ...], role: str) -> list[Message]:
    found = (messages_in(attributes.get(name) or _nested(attributes, name), role) for name in names)
    return next(filter(None, found), [])


def _from_events(events: list[dict[str, Any]]) -> Iterator[Message]:
    """The first GenAI conventions had an event for each message."""
    for event in events:
        if role := _ROLE_OF_EVENT.get(event.get("event.name", "")):
            yield from messages_in({"role": role} | event, role)
        elif event.get("event.name") == "gen_ai.choice":
            yield from messages_in(event.get("message"), "assistant")


def _attributes(holder: dict[str, Any]) -> dict[str, Any]:
    listed = holder.get("attributes") or {}
    return listed if isinstance(listed, dict) else {each["key"]: _value(each.get("value")) for each in listed}


def _value(typed: Any) -> Any:
    """One of OTLP's `{"stringValue": ...}` and the like, as plain data."""
    match typed:
        case {"arrayValue": dict(array)} | {"array_value": dict(array)}:
            return [_value(item) for item in array.get("values", [])]
        case {"kvlistValue": dict(pairs)} | {"kvlist_value": dict(pairs)}:
            return _attributes({"attributes": pairs.get("values", [])})
        case {"intValue": digits} | {"int_value": digits}:
            return int(digits)
        case dict():
            return next(iter(typed.values()), None)
    return typed


def _nested(attributes: dict[str, Any], prefix: str) -> Any:
    """The attributes whose names begin with `prefix`, as the data that was flattened into them."""
    tree: dict[str, Any] = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}."):
            *steps, last = name.removeprefix(f"{prefix}.").split(".", MAX_DEPTH)
            branch = tree
            for step in steps:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch[last] = value
    return _with_lists(tree)


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(branch) for key, branch in tree.items()}
