"""Finding the recorded run that a live run should play."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ..secrets import MARK
from ..transcript.model import RequestDelta, RunRecord, Turn, opening_text
from .cursor import WORK_MARK, RunCursor
from .matching import Matcher


class RunIndex:
    """The recorded runs on offer to one cassette session, by their prompt. Each can be taken by one live run.

    The session's lock guards it.
    """

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._rank: dict[RunRecord, int] = {}
        self._keys: dict[RunRecord, str | None] = {}
        self._free: defaultdict[str | None, dict[RunRecord, None]] = defaultdict(dict)
        self._taken: dict[RunRecord, None] = {}

    def add(self, runs: Iterable[RunRecord]) -> None:
        """Offer more runs. Among equals, the one added first is taken first."""
        for run in runs:
            self._rank[run] = len(self._rank)
            self._keys[run] = self._key(run.prompt)
            self._free[self._keys[run]][run] = None

    def free(self) -> list[RunRecord]:
        return [run for run in self._rank if run not in self._taken]

    def taken(self) -> list[RunRecord]:
        return list(self._taken)

    def has_several_for(self, request: RequestDelta) -> bool:
        """Whether more than one run on offer may have the prompt of `request`."""
        keys = {None, self._key(opening_text(request))}
        return sum(len(self._free.get(key, ())) for key in keys) > 1

    def take(self, cursor: RunCursor, request: RequestDelta) -> RunRecord | None:
        """Take a run that begins with the turns that `cursor` has played, and goes on with `request`.

        The run that the cursor was on, if any, is then on offer again.
        """
        played = cursor.kept.turns
        for candidate in self._candidates(cursor, opening_text(played[0].request if played else request)):
            if _continues(candidate, played) and self._matcher.same_ask(
                candidate.turns[len(played)].request, request, cursor.revealed
            ):
                del self._free[self._keys[candidate]][candidate]
                self._taken[candidate] = None
                if cursor.source:
                    del self._taken[cursor.source]
                    self._free[self._keys[cursor.source]][cursor.source] = None
                return candidate
        return None

    def _candidates(self, cursor: RunCursor, prompt: str) -> list[RunRecord]:
        """The free runs that may have `prompt`, the most like the live run first."""
        candidates = list(self._free.get(None, ()))
        if (key := self._key(prompt)) is not None:
            candidates += self._free.get(key, ())
        if len(candidates) > 1:
            live, began = cursor.identified(), _first_beginnings(candidates)
            candidates.sort(
                key=lambda run: (*_differences(run, live), began[run.session, run.prompt], self._rank[run])
            )
        return candidates

    def _key(self, prompt: str) -> str | None:
        """What a prompt is filed under: None if it has a secret in it, since it may then match any."""
        return None if MARK in prompt else self._matcher.without_ignored(prompt)


def _differences(run: RunRecord, live: RunRecord) -> tuple[int, ...]:
    """How unlike two runs are that begin alike, with what tells most first."""
    origin, _, work = run.origin.partition(WORK_MARK)
    live_origin, _, live_work = live.origin.partition(WORK_MARK)
    parts, live_parts = origin.split(), live_origin.split()
    shared = len(set(parts) & set(live_parts))
    return (
        run.session != live.session,
        -shared,
        parts != live_parts,
        run.agent != live.agent,
        work != live_work,
    )


def _first_beginnings(runs: list[RunRecord]) -> dict[tuple[str, str], tuple[int, int]]:
    """For each session and prompt, when the first of its runs began.

    A file lists the runs of threads by those two, which is no guide if they hold a new id each time.
    """
    first: dict[tuple[str, str], tuple[int, int]] = {}
    for run in runs:
        order = run.turns[0].order if run.turns else None
        began = (order.batch, order.began) if order else (0, 0)
        first[run.session, run.prompt] = min(began, first.get((run.session, run.prompt), began))
    return first


def _continues(candidate: RunRecord, played: list[Turn]) -> bool:
    return len(candidate.turns) > len(played) and all(
        (turn.request, turn.reply.message, turn.failure) == (mine.request, mine.reply.message, mine.failure)
        for turn, mine in zip(candidate.turns, played, strict=False)
    )
