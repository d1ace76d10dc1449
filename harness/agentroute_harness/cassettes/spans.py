"""A call in progress, as a timeline knows it, and the arrivals of its stream."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from ..calls.chain import Call
from ..calls.work import Work
from ..transcript.model import Order
from .order import Arrivals


@dataclass(slots=True, eq=False)
class Span:
    """A call's number as it began, and its recorded place if it replays one that has any."""

    began: int
    order: Order | None = None
    work: Work | None = None
    """The project's task, thread or job that waits for it."""
    is_ended: bool = False
    arrivals: Arrivals = field(default_factory=dict)
    """Those of its stream so far."""
    to_arrive: deque[tuple[int, int]] = field(default_factory=deque)
    """The recorded arrivals that it has yet to replay."""

    def count_in_pieces(self, call: Call) -> None:
        """Restate a live stream's arrivals in the pieces of a replay. One that ends no piece is left out."""
        live, self.arrivals = self.arrivals, {}
        for count, number in zip(call.pieces_within(list(live)), live.values(), strict=True):
            if count:
                self.arrivals.setdefault(count, number)


def usable_arrivals(stored: Arrivals, order: Order, taken: set[tuple[int, int]]) -> Arrivals:
    """Those that are in order, and whose places nothing else has. `taken` gains those places."""
    usable: Arrivals = {}
    latest_count, latest_number = 0, order.began
    for count, number in stored.items():
        is_in_order = count > latest_count and latest_number < number < order.ended
        if is_in_order and (order.batch, number) not in taken:
            taken.add((order.batch, number))
            usable[count] = number
            latest_count, latest_number = count, number
    return usable
