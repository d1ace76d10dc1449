"""The order in which a transcript's requests were made.

vcrpy tells requests to one address apart only by their order. A transcript keeps each run in one piece, so a
run that a tool started has to be put back between its caller's turns.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from ..transcript.model import Exchange, RunRecord, Transcript, Turn

_LONGEST_PAUSE = 60.0
"""Seconds between a run's end and its caller's next request. After more, they were recorded apart."""


@dataclass
class _Placed:
    """A run, and the runs that began during the tool calls of each of its turns."""

    run: RunRecord
    inner: dict[int, list[_Placed]] = field(default_factory=dict)


def in_request_order(transcript: Transcript) -> Iterator[tuple[RunRecord, int] | Exchange]:
    """Each turn, as its run and its position there, and each plain exchange."""
    runs = list(transcript.runs)
    for run in (run for call in transcript.functions for run in call.runs):
        # Under vcrpy a recorded function runs. Only the time tells where its runs stood among the others.
        later = (at for at, other in enumerate(runs) if other.turns[0].recorded_at > run.turns[0].recorded_at)
        runs.insert(next(later, len(runs)), run)
    yield from _requests(_nested(runs))
    yield from transcript.http


def _requests(runs: list[_Placed]) -> Iterator[tuple[RunRecord, int] | Exchange]:
    for placed in runs:
        for position, turn in enumerate(placed.run.turns):
            yield placed.run, position
            for result in turn.tool_results:
                yield from result.http
                yield from _requests(_nested(result.runs))
            yield from _requests(placed.inner.get(position, []))


def _nested(runs: list[RunRecord]) -> list[_Placed]:
    top: list[_Placed] = []
    callers: list[_Placed] = []  # The run before this one, after all those that it lies inside.
    for run in runs:
        placed, siblings = _Placed(run), top
        while callers:
            if (position := _turn_that_started(run, callers[-1])) is not None:
                siblings = callers[-1].inner.setdefault(position, [])
                break
            callers.pop()
        siblings.append(placed)
        callers.append(placed)
    return top


def _turn_that_started(run: RunRecord, outer: _Placed) -> int | None:
    """The turn of `outer` whose tool started `run`, or None if none did."""
    turns = outer.run.turns
    asking = [at for at in range(max(outer.inner, default=0), len(turns)) if turns[at].reply.tool_calls]
    if run.caller not in (None, outer.run.agent) or not asking:
        return None
    for at in asking:
        if at + 1 < len(turns) and _lies_between(run, turns[at], turns[at + 1]):
            return at
    if run.caller is None:
        return None
    # With no times to go by, take the first call of a tool that has the agent's name and no run yet.
    for at in asking:
        calls = sum(call["function"]["name"] == run.agent for call in turns[at].reply.tool_calls)
        if calls > sum(placed.run.agent == run.agent for placed in outer.inner.get(at, [])):
            return at
    return next((at for at in asking if at not in outer.inner), asking[-1])


def _lies_between(run: RunRecord, before: Turn, after: Turn) -> bool:
    try:
        times = [
            datetime.fromisoformat(turn.recorded_at).timestamp()
            for turn in (before, run.turns[0], run.turns[-1], after)
        ]
    except ValueError:
        return False
    return times[0] < times[1] and 0 < times[3] - times[2] < after.reply.seconds + _LONGEST_PAUSE
