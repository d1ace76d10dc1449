"""Storing a chat once, although each of its runs sends all the earlier messages again."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import cast

from agentroute.models.base import Message

from ...transcript.model import RunRecord, Turn
from ...transcript.repeats import sketch

EXCERPT_ROLE = "$earlier"
"""The role of a stand-in message, whose `run`, `start` and `stop` say which earlier messages it replaces."""


class History:
    """The conversations that one file holds so far, by run number.

    `fold` replaces each stretch of a request that repeats one of them with a stand-in. It comes before
    scrubbing and encoding, so that neither does its work on a message twice.
    """

    def __init__(self) -> None:
        self._unindexed: dict[int, list[Turn]] = {}
        self._last_seen: dict[Hashable, tuple[int, list[Message], int]] = {}
        """By a message's sketch: the latest run that has it, that run's messages, and its position."""
        self._latest: dict[int, list[Message]] = {}

    def add(self, number: int, turns: list[Turn]) -> None:
        """Note that the file now holds these turns of a run."""
        self._unindexed[number] = turns

    def fold(self, turn: Turn) -> Turn:
        """A copy of `turn` with stand-ins in its request, and in those of the runs that its tools made."""
        results = [
            replace(result, runs=list(map(self.fold_run, result.runs))) if result.runs else result
            for result in turn.tool_results
        ]
        request = replace(turn.request, added=self._fold_messages(turn.request.added))
        return replace(turn, request=request, tool_results=results)

    def fold_run(self, run: RunRecord) -> RunRecord:
        return replace(run, turns=list(map(self.fold, run.turns)))

    def _fold_messages(self, messages: list[Message]) -> list[Message]:
        if len(messages) < 3 or messages[0]["role"] == "tool":  # A prompt or tool results, and no history.
            return messages
        self._index()
        folded: list[Message] = []
        position = 0
        while position < len(messages):
            number, earlier, start = self._last_seen.get(sketch(messages[position]), (0, [], 0))
            # The last message is the prompt, which a reader should see in place.
            most = min(len(earlier) - start, len(messages) - 1 - position)
            length = next((n for n in range(most) if earlier[start + n] != messages[position + n]), most)
            if length > 1 and self._latest[number] is earlier:
                excerpt = {"role": EXCERPT_ROLE, "run": number, "start": start, "stop": start + length}
                folded.append(cast(Message, excerpt))
                position += length
            else:
                folded.append(messages[position])
                position += 1
        return folded

    def _index(self) -> None:
        for number, turns in self._unindexed.items():
            messages = self._latest[number] = conversation(turns)
            for position in reversed(range(len(messages))):
                self._last_seen[sketch(messages[position])] = number, messages, position
        self._unindexed.clear()


def conversation(turns: list[Turn]) -> list[Message]:
    return RunRecord("", turns).messages()


def fold_history(runs: list[RunRecord]) -> list[RunRecord]:
    """Copies of a cassette's runs, each with stand-ins for what it repeats of those before it."""
    history, folded = History(), []
    for number, run in enumerate(runs):
        folded.append(history.fold_run(run))
        history.add(number, run.turns)
    return folded
