"""Writing into a transcript the order in which things that overlapped began and ended."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from ..transcript.model import (
    DeadlineRecord,
    Exchange,
    FunctionRecord,
    Order,
    RunRecord,
    ToolResult,
    Transcript,
    Turn,
    WorkRecord,
)

Part = RunRecord | Turn | ToolResult | FunctionRecord | Exchange | DeadlineRecord | WorkRecord
"""Anything in a transcript that takes time, and so has a place in the order."""

Ticks = tuple[int, int]
"""When a part began and ended, as positions in one session's sequence of events."""

Event = tuple[int, int]
"""A place in a cassette's order: a batch, and a position in its sequence."""

Arrivals = dict[int, int]
"""By a count of a stream's pieces: the position in that sequence at which so many had arrived."""


class Lead(NamedTuple):
    """How far some of the code's own work had got when a reply started other work."""

    since: int
    """The position of the event with which it began."""
    milliseconds: int


def parts_of(transcript: Transcript) -> Iterator[Part]:
    """Each part that a replay goes through. The runs inside a recorded tool are not among them."""
    for run in transcript.runs:
        yield run
        for turn in run.turns:
            yield turn
            for result in turn.tool_results:
                yield result
                if not result.has_outcome:  # Or else the tool does not run, and makes no request.
                    yield from result.http
    yield from transcript.http
    yield from transcript.functions
    yield from transcript.deadlines
    yield from transcript.work


def order_of(part: Part) -> Order | None:
    if isinstance(part, dict):
        return Order(*part["order"]) if "order" in part else None
    return part.order


def write_order(
    transcript: Transcript,
    ticks: Mapping[int, Ticks],
    arrivals: Mapping[int, Arrivals],
    leads: Mapping[int, Lead],
    *,
    is_shared: bool,
    is_threaded: bool,
) -> None:
    """Give the parts that one session used their order if any overlapped, and take it away if none did.

    Args:
        ticks: For each part that the session used, by its `id`.
        arrivals: Likewise, for each of those that was streamed.
        leads: By the tick of a reply.
        is_shared: Whether the transcript also holds other sessions' parts, whose order must be kept.
        is_threaded: Whether runs began on several threads. Those may overlap next time if they did not now.
    """
    parts = list(parts_of(transcript))
    used = [(part, ticks[id(part)]) for part in parts if id(part) in ticks]
    calls = [span for part, span in used if is_call(part)]
    runs = [span for run in transcript.runs if not run.caller and (span := _span_of(run, ticks))]
    is_concurrent = (
        is_threaded
        or _overlap(calls)
        or _overlap(runs)
        or bool(transcript.deadlines or transcript.work or leads)
    )
    if not is_shared:
        for part in parts:
            _set_order(part, None)
    if is_concurrent:
        batch = 1 + _last_batch(transcript)
        # The ticks are numbered afresh, so that the same order is always written the same way.
        events = [tick for part, span in used for tick in (*span, *arrivals.get(id(part), {}).values())]
        rank = {tick: at for at, tick in enumerate(sorted(events), 1)}
        for part, (began, ended) in used:
            since, milliseconds = leads.get(ended, (0, 0))
            lead = (rank[since], milliseconds) if since in rank else ()
            _set_order(part, Order(batch, rank[began], rank[ended], *lead))
            if isinstance(part, Turn):
                part.arrivals = {count: rank[tick] for count, tick in arrivals.get(id(part), {}).items()}
            if isinstance(part, DeadlineRecord):
                part.time_left = {rank[tick]: left for tick, left in part.time_left.items() if tick in rank}
    # An earlier session's deadlines and work go when the last of its calls has been played and renumbered.
    batches = {order.batch for part in parts if is_call(part) and (order := order_of(part))}
    transcript.deadlines = [
        each for each in transcript.deadlines if each.order and each.order.batch in batches
    ]
    transcript.work = [each for each in transcript.work if each.order and each.order.batch in batches]


def move_to_later_batches(transcript: Transcript, *, after: Transcript) -> None:
    """Keep one transcript's order of events from being read as part of another's, when the two are joined."""
    last = _last_batch(after)
    for part in parts_of(transcript):
        if order := order_of(part):
            _set_order(part, order._replace(batch=order.batch + last))


def is_call(part: Part) -> bool:
    """Whether a replay answers `part` from the cassette. A tool that really runs is no call, nor is a run."""
    if isinstance(part, ToolResult):
        return part.has_outcome or part.cancelled_after is not None
    return not isinstance(part, RunRecord | DeadlineRecord | WorkRecord)


def _last_batch(transcript: Transcript) -> int:
    return max((order.batch for part in parts_of(transcript) if (order := order_of(part))), default=0)


def _span_of(run: RunRecord, ticks: Mapping[int, Ticks]) -> Ticks | None:
    """From a run's first call to the end of its last."""
    spans = [ticks[id(turn)] for turn in run.turns if id(turn) in ticks]
    return (spans[0][0], spans[-1][1]) if spans else None


def _overlap(spans: Iterable[Ticks]) -> bool:
    return any(later[0] < earlier[1] for earlier, later in pairwise(sorted(spans)))


def _set_order(part: Part, order: Order | None) -> None:
    if isinstance(part, Turn) and order is None:
        part.arrivals = {}
    if not isinstance(part, dict):
        part.order = order
    elif order:
        part["order"] = order.as_stored()
    else:
        part.pop("order", None)
