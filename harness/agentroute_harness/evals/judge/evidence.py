"""What a judge, or a person who labels, is shown of an outcome."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from agentroute.models.base import Message, message_text

from ...transcript.text import call_text
from ...transcript.view import TracedCall
from ..checking import numbered
from ..outcome import Outcome
from ..values import plain

JudgeEvidence = dict[str, Any]
"""JSON data, in the order in which it is to be read. `output` is always there, and comes last."""

LISTS_OF_ENTRIES = ("conversation", "sub_agent_tool_calls")

_SPEAKERS = {"assistant": "agent", "developer": "system"}

# A server may take a chat template's own tokens for the end of the message, and a person cannot see the rest.
_TEMPLATE_TOKEN = (
    r"<(?=[|\uff5c]|</?SYS>>|/?(?:s|think|(?:start|end)_of_turn)>)|\[(?=/?(?:INST|SYSTEM_PROMPT)\])"
)
_UNSEEN = r"[\u2028\u2029\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
_TO_ESCAPE = re.compile(f"{_TEMPLATE_TOKEN}|{_UNSEEN}")


def evidence_of(outcome: Outcome) -> JudgeEvidence:
    """All that bears on a ruling, without secrets: the judge may be another provider's.

    The case's data stays out, since a column of it may hold the right verdict.
    """
    trace = outcome.trace
    nested = [call for run in trace.runs if run.caller for call in run.tool_calls]
    context = {
        "agent_instructions": _instructions(outcome),
        "user_goal": outcome.goal,
        "expected": plain(outcome.case.expected) if outcome.case else None,
        **before_the_output(outcome.messages[:-1]),
        "sub_agent_tool_calls": list(map(_call_entry, nested)) or None,
        "ran_out_of_turns": outcome.out_of_turns or None,
    }
    shown = {name: value for name, value in context.items() if value is not None}
    scrubbed: JudgeEvidence = trace.scrub_data(shown | {"output": plain(outcome.reply)})
    return scrubbed


def is_evidence(data: dict[str, Any]) -> bool:
    """Whether data from a file has the shape that `evidence_of` gives."""
    lists = [data.get(name, []) for name in LISTS_OF_ENTRIES]
    return "output" in data and all(
        isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries) for entries in lists
    )


def before_the_output(messages: Sequence[Message]) -> JudgeEvidence:
    """`conversation`, for what led to the last reply. Where the user spoke only once, that is `input`."""
    entries = list(_entries(messages))
    found: JudgeEvidence = {}
    if entries and "user" in entries[0] and not any("user" in entry for entry in entries[1:]):
        found["input"] = entries.pop(0)["user"]
    if entries:
        found["conversation"] = entries
    return found


def as_json(evidence: Any) -> str:
    """JSON from whose strings no text can break out, to pose as another field or another message."""
    text = json.dumps(evidence, ensure_ascii=False, indent=1)
    return _TO_ESCAPE.sub(lambda found: _escaped(found[0]), text)


def _escaped(character: str) -> str:
    return f"\\u{ord(character):04x}" if character.isascii() else json.dumps(character)[1:-1]


def _instructions(outcome: Outcome) -> str | dict[str, str] | None:
    """The instructions of the one agent, or those of several by name."""
    owners: dict[str, str] = {}
    for record in outcome.trace.records:
        if record.turns and (text := record.turns[-1].request.config.instructions):
            owners.setdefault(text, record.agent)
    if len(owners) < 2:
        return next(iter(owners), None)
    # Another SDK's agents all have one name, and instructions may be a function of the run.
    return dict(zip(numbered(owners.values()), owners, strict=True))


def _entries(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """One entry for each thing said, and one for each tool call with its result."""
    for at, message in enumerate(messages):
        if message["role"] == "tool":
            continue
        if text := message_text(message):
            yield {_SPEAKERS.get(message["role"], message["role"]): text}
        calls = message.get("tool_calls") or []
        following = messages[at + 1 : at + 1 + len(calls)]
        results = {each.get("tool_call_id"): message_text(each) for each in following}
        for call in calls:
            function = call["function"]
            yield _call_entry(TracedCall(function["name"], function["arguments"], results.get(call["id"])))


def _call_entry(call: TracedCall) -> dict[str, Any]:
    return {"tool_call": call_text(call), "result": call.result}
