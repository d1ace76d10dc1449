"""`Trace`: what happened, the same for a live run, its replay and a scripted one."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any

from agentroute.usage import Usage

from ..secrets import Scrubber
from .model import OTHER_CALLS, RunRecord, usage_of
from .text import outline, transcript
from .view import Step, TracedCall, TracedRun, views_of


class Trace:
    """Every run so far, in conversation order. It is a snapshot: read `cassette.trace` again for a later one.

    Its repr is a transcript with no secrets, ids, times or cost, which makes a stable snapshot test.

    Example:
        assert [call.name for call in cassette.trace.tool_calls] == ["order_total"]
        assert cassette.trace.turns <= 3
    """

    def __init__(
        self, runs: Iterable[TracedRun] = (), scrubber: Scrubber | None = None, offered: Iterable[str] = ()
    ) -> None:
        self.runs = list(runs)
        self.offered = set(offered)
        """The names of the tools that any of the runs could have called."""
        self.other_usage = Usage()
        """The tally of the paid calls that are not turns, such as those for embeddings."""
        self.unread_calls = 0
        """How many of those were in an API that cannot be read. A model may have done anything in them."""
        self.unbilled_calls = 0
        """How many calls were cancelled or are still in flight. They are no part of `usage`."""
        self.records: list[RunRecord] = []
        """The runs as the transcript has them, with their whole requests. A scrubbed copy has none."""
        self._unbilled_turns = 0
        self._scrubber = scrubber or Scrubber()

    @classmethod
    def of(cls, records: Iterable[RunRecord], scrubber: Scrubber | None = None) -> Trace:
        """The view of runs from a transcript."""
        every = list(records)
        records = [record for record in every if record.role not in OTHER_CALLS]
        configs = [turn.request.config for record in records for turn in record.turns]
        # The turns of a run mostly share one list of tools.
        tool_lists = {id(config.tools): config.tools for config in configs}
        offered = (tool["name"] for tools in tool_lists.values() for tool in tools)
        trace = cls(views_of(records), scrubber, offered)
        trace.other_usage = usage_of(record for record in every if record.role in OTHER_CALLS)
        trace.unread_calls = sum(len(record.turns) for record in every if record.role == "unread")
        trace.unbilled_calls = sum(record.unbilled_calls for record in every)
        trace._unbilled_turns = sum(record.unbilled_calls for record in records)
        trace.records = records
        return trace

    @property
    def turns(self) -> int:
        """The number of model calls, with those that were cancelled or are still in flight."""
        return self.usage.model_calls + self._unbilled_turns

    @property
    def usage(self) -> Usage:
        """The tokens and cost of every paid call, summed. Its `model_calls` counts only the finished turns.

        In a replay the figures are the recorded ones.
        """
        usage = Usage.total(step.usage for run in self.runs for step in run.steps)
        usage.add(replace(self.other_usage, model_calls=0))
        return usage

    @property
    def seconds(self) -> float:
        """The model calls' latency, summed. In a replay it is the recorded one."""
        return round(sum(step.seconds for run in self.runs for step in run.steps), 3)

    @property
    def tool_calls(self) -> list[TracedCall]:
        """Every tool call that a model asked for, whether or not it ran."""
        return [call for run in self.runs for call in run.tool_calls]

    def outline(self, *, args: bool = False) -> str:
        """Only the agents and the tools they called, which a change of wording leaves as it is."""
        return outline(self.scrubbed().runs, args=args)

    def scrub(self, text: str) -> str:
        """`text` without the secrets that these runs or the environment are known to hold."""
        return self._scrubber.text(text)

    def scrub_data(self, value: Any) -> Any:
        """Like `scrub`, for JSON data, in which a key may mark its value as a secret."""
        return self._scrubber.until_stable(self._scrubber.data, value)

    def scrubbed(self) -> Trace:
        """A copy that is safe to write down."""
        scrubbed = copy(self)
        scrubbed.records = []
        scrubbed.runs = self._scrubber.until_stable(lambda runs: list(map(self._scrub_run, runs)), self.runs)
        return scrubbed

    def _scrub_run(self, run: TracedRun) -> TracedRun:
        """Scrub in the order in which things were said, so that what the model made up is no secret."""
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
        return transcript(self.scrubbed().runs)
