"""The trace: the same for a live run, its replay and a scripted one."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from agentroute.models.base import OUTPUT_TOOL, Message, Reply, message_text
from agentroute.tool_calls import NOT_RUN
from agentroute.usage import Usage

from .model import RunRecord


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
            parsed = json.loads(self.arguments)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}


@dataclass(slots=True)
class Step:
    """One model call, and what came of it."""

    text: str
    tool_calls: list[TracedCall]
    usage: Usage
    model: str | None = None
    seconds: float = 0.0
    feedback: str | None = None
    """What the model was told next, other than tool results: why its answer was turned down."""
    error: str | None = None
    provider: str | None = None

    @classmethod
    def of(cls, reply: Reply, error: str | None = None) -> Step:
        text = reply.answer
        calls = [
            TracedCall(call["function"]["name"], call["function"]["arguments"]) for call in reply.tool_calls
        ]
        if len(calls) == 1 and calls[0].name == OUTPUT_TOOL:
            text, calls = calls[0].arguments, []
        return cls(
            text, calls, reply.usage.copy(), reply.model, reply.seconds, error=error, provider=reply.provider
        )

    def take_answers(self, messages: list[Message]) -> None:
        """Fill in what the model was told after this step: the end of `messages`, past its own reply."""
        start = len(messages)
        while start and messages[start - 1]["role"] != "assistant":
            start -= 1
        calls = iter(self.tool_calls)
        for message in messages[start:]:
            text = message_text(message)
            if message["role"] == "tool" and (call := next(calls, None)):
                call.result, call.ran = text, call.ran or not text.startswith(NOT_RUN)
            elif not self.error:
                self.feedback = text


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
        """Of this run's own calls, without its sub-agents'."""
        return Usage.total(step.usage for step in self.steps)

    @property
    def turns(self) -> int:
        return self.usage.model_calls


def view_of(record: RunRecord) -> TracedRun:
    run = TracedRun(record.agent, record.prompt, record.caller)
    for turn in record.turns:
        if run.steps:
            run.steps[-1].take_answers(turn.request.added)
        run.steps.append(Step.of(turn.reply, turn.failure.message if turn.failure else None))
    return run
