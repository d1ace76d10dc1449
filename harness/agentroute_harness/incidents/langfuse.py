"""Langfuse's traces and observations, as its download button, its API and its batch export give them."""

from __future__ import annotations

from typing import Any

from .messages import first_of, messages_in, tool_answer
from .spans import Span


def langfuse_spans(document: dict[str, Any]) -> list[Span] | None:
    """The spans of a trace with its observations, or of either alone. None for anything else."""
    if first_of(document, "traceId", "trace_id") and first_of(document, "startTime", "start_time"):
        return [_observation(document, "")]
    trace = document.get("trace", document)
    if not isinstance(trace, dict):
        return None
    if "observations" not in document and not {"id", "timestamp", "input"} <= trace.keys():
        return None
    trace_id = str(trace.get("id", ""))
    listed = document.get("observations") or trace.get("observations") or []
    # A list of traces from the API has only the ids of their observations.
    observations = [each for each in listed if isinstance(each, dict)]
    whole = _observation(trace | {"startTime": trace.get("timestamp")}, trace_id)
    return [whole, *(_observation(each, trace_id) for each in observations)]


def _observation(fields: dict[str, Any], trace_id: str) -> Span:
    span = Span(
        trace_id or str(first_of(fields, "traceId", "trace_id")),
        str(fields.get("id", "")),
        str(first_of(fields, "parentObservationId", "parent_observation_id") or ""),
        str(first_of(fields, "startTime", "start_time") or ""),
        is_tool=fields.get("type") == "TOOL",
        is_model_call=fields.get("type") == "GENERATION",
    )
    if span.is_tool:
        # pydantic-ai calls it "running tool: NAME", and the GenAI conventions "execute_tool NAME".
        name = str(fields.get("name")).rpartition(" ")[2]
        span.answer = tool_answer(name, fields.get("input"), fields.get("output"))
    else:
        asked, answered = (
            messages_in(fields.get("input"), "user"),
            messages_in(fields.get("output"), "assistant"),
        )
        # A graph's output is its whole state, which begins with its input.
        span.messages = answered if asked and answered[: len(asked)] == asked else asked + answered
    return span
