"""The recordings on offer, and which run has taken which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from ..secrets import MARK
from ..transcript.model import RequestDelta, RunRecord, Turn, opening_text
from .matching import Matcher, Revealed


class Shelf:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._order: dict[RunRecord, int] = {}
        self._keys: dict[RunRecord, str | None] = {}
        self._free: defaultdict[str | None, dict[RunRecord, None]] = defaultdict(dict)
        self.taken: dict[RunRecord, None] = {}

    def stock(self, runs: Iterable[RunRecord]) -> None:
        """Offer more recordings. Among equals, the one stocked first is taken first."""
        for run in runs:
            self._order[run] = len(self._order)
            self._keys[run] = self._key(run.prompt)
            self._free[self._keys[run]][run] = None

    def free(self) -> list[RunRecord]:
        return [run for run in self._order if run not in self.taken]

    def take(
        self, played: list[Turn], ask: RequestDelta, revealed: Revealed, identity: Callable[[], RunRecord]
    ) -> RunRecord | None:
        """Take a recording that begins with the turns `played` and goes on with `ask`.

        `identity` gives the run's session and origin, which are worked out only when several fit.
        """
        prompt = opening_text(played[0].request if played else ask)
        candidates = list(self._free.get(None, ()))
        if (key := self._key(prompt)) is not None:
            candidates += self._free.get(key, ())
        if len(candidates) > 1:
            run = identity()
            origin = set(run.origin.split())
            candidates.sort(
                key=lambda other: (
                    other.session != run.session,
                    -len(origin.intersection(other.origin.split())),
                    other.origin != run.origin,
                    other.agent != run.agent,
                    self._order[other],
                )
            )
        for candidate in candidates:
            if self._continues(candidate, played) and self._matcher.same_ask(
                candidate.turns[len(played)].request, ask, revealed
            ):
                del self._free[self._keys[candidate]][candidate]
                self.taken[candidate] = None
                return candidate
        return None

    def put_back(self, run: RunRecord) -> None:
        del self.taken[run]
        self._free[self._keys[run]][run] = None

    def _continues(self, candidate: RunRecord, played: list[Turn]) -> bool:
        return len(candidate.turns) > len(played) and all(
            (turn.request, turn.reply.message, turn.failure)
            == (mine.request, mine.reply.message, mine.failure)
            for turn, mine in zip(candidate.turns, played, strict=False)
        )

    def _key(self, prompt: str) -> str | None:
        """None for a prompt with a secret in it, which may match any."""
        return None if MARK in prompt else self._matcher.without_ignored(prompt)
