"""Storing a chat once, although each of its runs sends all the earlier messages again."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import cast

from agentroute.models.base import Message

from ...transcript.model import RunRecord, Turn
from ...transcript.repeats import Excerpt, KnownMessages

EXCERPT_ROLE = "$earlier"
"""The role of a stand-in message, whose `run`, `start` and `stop` say which earlier messages it replaces."""


class History:
    """The conversations that one file holds so far, by run number.

    `fold` replaces each stretch of a request that repeats one of them with a stand-in. It comes before
    scrubbing and encoding, so that neither does its work on a message twice.
    """

    def __init__(self) -> None:
        self._unindexed: dict[int, list[Turn]] = {}
        self._known = KnownMessages()

    def add(self, number: int, turns: list[Turn]) -> None:
        """Note that the file now holds these turns of a run."""
        self._unindexed[number] = turns

    def fold(self, turn: Turn) -> Turn:
        """A copy of `turn` with stand-ins in its request, and in those of the runs that its tools made."""
        results = [
            replace(result, runs=list(map(self.fold_run, result.runs))) if result.runs else result
            for result in turn.tool_results
        ]
        request = turn.request.adding(self._fold_messages(turn.request.added))
        return replace(turn, request=request, tool_results=results)

    def fold_run(self, run: RunRecord) -> RunRecord:
        return replace(run, turns=list(map(self.fold, run.turns)))

    def _fold_messages(self, messages: list[Message]) -> list[Message]:
        if len(messages) < 3 or messages[0]["role"] == "tool":  # A prompt or tool results, and no history.
            return messages
        for number, turns in self._unindexed.items():
            self._known.add(number, partial(conversation, list(turns)))
        self._unindexed.clear()
        # The last message is the prompt, which a reader should see in place.
        return [*map(_as_message, self._known.split(messages[:-1])), messages[-1]]


def _as_message(part: Message | Excerpt) -> Message:
    if not isinstance(part, Excerpt):
        return part
    stand_in = {"role": EXCERPT_ROLE, "run": part.conversation, "start": part.start, "stop": part.stop}
    return cast(Message, stand_in)


def conversation(turns: list[Turn]) -> list[Message]:
    return RunRecord("", turns).messages()


def fold_history(runs: list[RunRecord]) -> list[RunRecord]:
    """Copies of a cassette's runs, each with stand-ins for what it repeats of those before it."""
    history, folded = History(), []
    for number, run in enumerate(runs):
        folded.append(history.fold_run(run))
        history.add(number, run.turns)
    return folded
