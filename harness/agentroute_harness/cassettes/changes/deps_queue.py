"""Having tool calls that share their deps take turns, so that it is known which one changed them."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

Kind = Literal["plain", "recording", "replaying"]
"""A tool that runs in every replay, a recorded one that runs now, or one whose changes are made again."""

PATIENCE = 30.0
"""The seconds that a call waits for its turn. The call ahead may itself be waiting for this one."""


@dataclass(slots=True, eq=False)
class Place:
    """One call's place in a `DepsQueue`."""

    deps: object
    kind: Kind
    ahead: list[Place]
    left: Future[None] | None = None
    """Resolves when the call has left the queue. It is made once another call has to wait."""
    was_overlapped: bool = False
    """Whether it ran beside a call of another kind after all."""

    async def wait(self) -> None:
        if not self.ahead:
            return
        # Not wait_for, which would cancel futures that other calls wait on too.
        await asyncio.wait(
            [asyncio.wrap_future(each.left) for each in self.ahead if each.left], timeout=PATIENCE
        )
        for other in self.ahead:
            if other.left and not other.left.done():
                self.was_overlapped = other.was_overlapped = True


class DepsQueue:
    """Lets a call go once all earlier calls of another kind, on the same deps, have left.

    Calls of one kind run side by side. So a plain tool's change is never stored as a recorded tool's, and
    each sees the other's changes in a replay as it did when recorded. The lock guards the list of places.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._places: list[Place] = []

    def join(self, deps: object, kind: Kind) -> Place:
        with self._lock:
            place = Place(
                deps, kind, [each for each in self._places if each.deps is deps and each.kind != kind]
            )
            for other in place.ahead:
                other.left = other.left or Future()
            self._places.append(place)
        return place

    def leave(self, place: Place | None) -> None:
        """Give up a place, if it is still held."""
        with self._lock:
            if place in self._places:
                self._places.remove(place)
                if place.left:
                    place.left.set_result(None)
