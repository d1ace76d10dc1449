"""Matching a chat's history once, although each of its runs sends it again."""

from __future__ import annotations

from typing import NamedTuple

from agentroute.models.base import Message

from ..transcript.model import RequestDelta


class _Match(NamedTuple):
    recorded: list[Message]
    live: list[Message]
    revealed: dict[str, str]


class MatchedHistories:
    """The latest request of each chat that matched its recording. A `Matcher` has one.

    A chat is known by its first recorded message, which is one object in all of its runs. Each change is one
    dict operation, so there is no lock.
    """

    def __init__(self) -> None:
        self._latest: dict[int, _Match] = {}

    def note(self, recorded: RequestDelta, live: RequestDelta, revealed: dict[str, str]) -> None:
        if len(recorded.added) > 2:
            self._latest[id(recorded.added[0])] = _Match(recorded.added, live.added, revealed.copy())

    def rest(
        self, recorded: RequestDelta, live: RequestDelta
    ) -> tuple[RequestDelta, RequestDelta, dict[str, str]] | None:
        """Both requests without a beginning that has matched before, and what that beginning revealed."""
        match = self._latest.get(id(recorded.added[0])) if recorded.added else None
        if match is None:
            return None
        known = len(match.recorded)
        if recorded.added[:known] != match.recorded or live.added[:known] != match.live:
            return None
        recorded, live = (each.adding(each.added[known:]) for each in (recorded, live))
        return recorded, live, match.revealed
