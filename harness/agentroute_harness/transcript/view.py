"""A run as people and checks read it: each step with its tool calls, their results, and any error."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from agentroute.json_text import load_json
from agentroute.models.base import Message, RequestedCall, message_text
from agentroute.usage import Usage

from .model import RunRecord, Turn

_HANDOFF_TOOL = re.compile(r"(?:transfer|hand_?off)_(?:back_)?to_(.+)")


@dataclass(slots=True)
class TracedCall:
    """A tool call that a model asked for."""

    name: str
    arguments: str
    """The JSON exactly as the model wrote it."""
    result: str | None = None
    """The text that the model got back, or None if the run ended first."""
    ran: bool | None = False
    """False when the call was invalid or not approved. None when it is unknown whether it ran."""

    @property
    def args(self) -> dict[str, Any]:
        """The parsed arguments, or an empty dict when they are not a JSON object."""
        try:
            parsed = load_json(self.arguments)
        except ValueError:
            return {}
        return parsed if isinstance(parsed, dict) else {}


@dataclass(slots=True)
class Step:
    """One model call, and what came of it. A typed answer is its `text`, however the model gave it."""

    text: str
    tool_calls: list[TracedCall]
    usage: Usage
    model: str | None = None
    """The model that answered, in the provider's words."""
    seconds: float = 0.0
    feedback: str | None = None
    """What the model was told next, other than tool results: why its answer was turned down."""
    error: str | None = None
    provider: str | None = None
    """Who served the model, where a router says so."""


@dataclass(slots=True)
class TracedRun:
    """One agent run."""

    agent: str
    prompt: str
    caller: str | None = None
    """The agent whose tool started this run."""
    steps: list[Step] = field(default_factory=list)
    error: str | None = None

    @property
    def output(self) -> str | None:
        """The final answer as the model wrote it, or None when there was none."""
        last = self.steps[-1] if self.steps else None
        return last.text if last and not (self.error or last.error or last.tool_calls) else None

    @property
    def tool_calls(self) -> list[TracedCall]:
        return [call for step in self.steps for call in step.tool_calls]

    @property
    def usage(self) -> Usage:
        """The usage of this run's own calls, without its sub-agents'."""
        return Usage.total(step.usage for step in self.steps)

    @property
    def turns(self) -> int:
        """The number of model calls."""
        return self.usage.model_calls


def view_of(record: RunRecord) -> TracedRun:
    """The one way in which a run's record becomes a traced run, whether it is live or from a file."""
    turns = list(record.turns)
    sent_next = [turn.request.added for turn in turns[1:]] + [[]]
    steps = [_step(turn, sent) for turn, sent in zip(turns, sent_next, strict=False) if not turn.is_cancelled]
    return TracedRun(record.agent, record.prompt, record.caller, steps, record.error)


def views_of(records: list[RunRecord]) -> list[TracedRun]:
    """The runs in `records`. A tool call that is open across a pause is listed once, not in both runs."""
    views = list(map(view_of, records))
    if any(record.turns and record.turns[0].resumed for record in records):
        _join_paused_calls(records, views)
    return [
        run for record, view in zip(records, views, strict=True) for run in _split_at_handoffs(record, view)
    ]


def _split_at_handoffs(record: RunRecord, view: TracedRun) -> list[TracedRun]:
    """A run for each agent that had the conversation, which another SDK hands on within one record."""
    turns = [turn for turn in list(record.turns) if not turn.is_cancelled][: len(view.steps)]
    starts = [at for at in range(1, len(turns)) if _is_handoff(turns[at - 1], turns[at])]
    if not starts:
        return [view]
    runs = [replace(view, steps=view.steps[: starts[0]], error=None)]
    for start, end in pairwise([*starts, len(turns)]):
        named = (_HANDOFF_TOOL.fullmatch(call.name) for call in view.steps[start - 1].tool_calls)
        agent = next((found[1] for found in named if found), view.agent)
        runs.append(replace(view, agent=agent, steps=view.steps[start:end], error=None))
    runs[-1].error = view.error
    return runs


def _is_handoff(before: Turn, after: Turn) -> bool:
    """Either change alone is common within one agent: a prompt with the time in it, or a tool taken away."""
    old, new = before.request.config, after.request.config
    if old.instructions == new.instructions or not before.reply.tool_calls:
        return False
    return {tool["name"] for tool in old.tools} != {tool["name"] for tool in new.tools}


def _join_paused_calls(records: list[RunRecord], views: list[TracedRun]) -> None:
    """List a call in the run where it began to run or, if it never did, in the last that had it open."""
    left_open: defaultdict[str, list[tuple[Step, TracedCall]]] = defaultdict(list)
    for record, view in zip(records, views, strict=True):
        turns = [turn for turn in list(record.turns) if not turn.is_cancelled]
        for turn, step in zip(turns, view.steps, strict=False):
            for requested, call in zip(turn.reply.tool_calls, list(step.tool_calls), strict=False):
                alike = left_open[repr((record.agent, requested["id"], call.name))]
                listed = (step, call)
                if turn.resumed and alike:
                    listed = _list_once(alike.pop(0), listed)
                if call.result is None:
                    alike.append(listed)


def _list_once(before: tuple[Step, TracedCall], after: tuple[Step, TracedCall]) -> tuple[Step, TracedCall]:
    """Drop one of the two places where a call stands, before and after a pause, and return the other."""
    kept, (step, dropped) = (before, after) if before[1].ran else (after, before)
    kept[1].result = after[1].result
    step.tool_calls = [call for call in step.tool_calls if call is not dropped]
    return kept


def answers_to(calls: list[RequestedCall], messages: list[Message]) -> list[str | None]:
    """The result of each of `calls` at the end of `messages`: by its id or, failing that, in order."""
    results = [message for message in _after_the_reply(messages) if message["role"] == "tool"]
    by_id: dict[str | None, list[int]] = {}
    for position, message in enumerate(results):
        by_id.setdefault(message.get("tool_call_id"), []).append(position)
    paired = [by_id[call["id"]].pop(0) if by_id.get(call["id"]) else None for call in calls]
    # Some clients make up ids of their own.
    unpaired = iter(sorted(position for positions in by_id.values() for position in positions))
    paired = [next(unpaired, None) if position is None else position for position in paired]
    return [None if position is None else message_text(results[position]) for position in paired]


def _step(turn: Turn, sent_next: list[Message]) -> Step:
    reply, calls = turn.reply, turn.reply.tool_calls
    step = Step(reply.answer, [], reply.usage.copy(), reply.model, reply.seconds, provider=reply.provider)
    if turn.is_answer:
        step.text = calls[0]["function"]["arguments"]
    elif calls:
        for call, result, sent in zip(calls, turn.tool_results, answers_to(calls, sent_next), strict=True):
            text = result.text if sent is None else sent
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            step.tool_calls.append(TracedCall(name, arguments, text, result.ran))
    if turn.failure:
        step.error = turn.failure.message
    else:
        for message in _after_the_reply(sent_next):
            if message["role"] != "tool" or turn.is_answer:
                step.feedback = message_text(message)
    return step


def _after_the_reply(messages: list[Message]) -> list[Message]:
    start = len(messages)
    while start and messages[start - 1]["role"] != "assistant":
        start -= 1
    return messages[start:]
