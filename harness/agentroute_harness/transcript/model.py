"""The trace: the same for a live run, its replay and a scripted one."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from agentroute.models.base import OUTPUT_TOOL, Message, Reply, message_text
from agentroute.tool_calls import NOT_RUN
from agentroute.usage import Usage

from ..secrets import Scrubber


@dataclass(slots=True)
class TracedCall:
    """A tool call that a model asked for."""

    name: str
    arguments: str
    """The JSON exactly as the model wrote it."""
    result: str | None = None
    """The text that the model got back, or None if the run ended first."""
    ran: bool = False
    """False when the call was invalid or not approved."""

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

    @classmethod
    def of(cls, reply: Reply, error: str | None = None) -> Step:
        text = reply.text
        calls = [
            TracedCall(call["function"]["name"], call["function"]["arguments"]) for call in reply.tool_calls
        ]
        if len(calls) == 1 and calls[0].name == OUTPUT_TOOL:
            text, calls = calls[0].arguments, []
        return cls(text, calls, reply.usage.copy(), reply.model, reply.seconds, error=error)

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


class Trace:
    """Every run, in conversation order. Its repr is a scrubbed transcript with no ids, times or cost."""

    def __init__(self, runs: Iterable[TracedRun] = (), scrubber: Scrubber | None = None) -> None:
        self.runs = list(runs)
        self._scrubber = scrubber or Scrubber()

    @property
    def turns(self) -> int:
        """The number of model calls."""
        return self.usage.model_calls

    @property
    def usage(self) -> Usage:
        return Usage.total(step.usage for run in self.runs for step in run.steps)

    @property
    def seconds(self) -> float:
        """The model calls' latency, summed. In a replay it is the recorded one."""
        return round(sum(step.seconds for run in self.runs for step in run.steps), 3)

    @property
    def tool_calls(self) -> list[TracedCall]:
        return [call for run in self.runs for call in run.tool_calls]

    def outline(self, *, args: bool = False) -> str:
        """Only the agents and the tools they called, which a change of wording leaves as it is."""
        from .text import outline

        return outline(self.scrubbed().runs, args=args)

    def scrub(self, text: str) -> str:
        """`text` without the secrets that these runs or the environment are known to hold."""
        return self._scrubber.text(text)

    def scrubbed(self) -> Trace:
        """A copy that is safe to write down."""
        runs = self._scrubber.until_stable(lambda runs: list(map(self._scrub_run, runs)), self.runs)
        return Trace(runs, self._scrubber)

    def _scrub_run(self, run: TracedRun) -> TracedRun:
        """In the order in which things were said, which shows what the model wrote first."""
        scrub = self._scrubber.data
        prompt = scrub(run.prompt)
        steps = list(map(self._scrub_step, run.steps))
        return TracedRun(run.agent, prompt, run.caller, steps, scrub(run.error))

    def _scrub_step(self, step: Step) -> Step:
        scrubber, scrub = self._scrubber, self._scrubber.data
        scrubber.note_reply(step.text, [call.arguments for call in step.tool_calls])
        calls = [
            TracedCall(call.name, scrubber.text(call.arguments), scrub(call.result), call.ran)
            for call in step.tool_calls
        ]
        text = scrubber.text(step.text, from_model=True)
        return replace(
            step, text=text, tool_calls=calls, feedback=scrub(step.feedback), error=scrub(step.error)
        )

    def __eq__(self, other: object) -> bool:
        return self.runs == other.runs if isinstance(other, Trace) else NotImplemented

    def __repr__(self) -> str:
        from .text import transcript

        return transcript(self.scrubbed().runs)
