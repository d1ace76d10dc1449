"""From the spans of traces, whichever tool exported them, to one conversation for each trace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from agentroute.models.base import Message

from ..evals.tool_answers import ToolAnswer
from .conversation import Conversation


@dataclass
class Span:
    """One step of a trace: a model call, a tool call or anything else."""

    trace: str
    id: str
    parent: str
    start: str
    """In any form that sorts by time."""
    messages: list[Message] = field(default_factory=list)
    """The request's messages, and then the reply."""
    is_tool: bool = False
    answer: ToolAnswer | None = None
    is_model_call: bool = True
    """False where the messages are only a chain's input and output, which count if nothing better does."""


def conversations_of(spans: Iterable[Span]) -> list[Conversation]:
    """Each trace's main conversation: the longest that did not take place inside a tool."""
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        traces[span.trace].append(span)
    conversations = []
    for trace in traces.values():
        in_tools = _inside_tools(trace)
        calls = [span for span in trace if any(message["role"] == "user" for message in span.messages)]
        if calls:
            # Of equals the latest wins, which a retry is.
            main = max(
                reversed(calls),
                key=lambda span: (span.id not in in_tools, span.is_model_call, len(span.messages)),
            )
            conversations.append(Conversation(main.messages, [span.answer for span in trace if span.answer]))
    return conversations


def _inside_tools(trace: list[Span]) -> set[str]:
    children: defaultdict[str, list[str]] = defaultdict(list)
    for span in trace:
        children[span.parent].append(span.id)
    inside: set[str] = set()
    parents = [span.id for span in trace if span.is_tool and span.id]
    while parents:
        found = children.pop(parents.pop(), [])
        inside.update(found)
        parents += found
    return inside
