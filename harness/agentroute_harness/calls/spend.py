"""Money spent on recording, and its cap."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import astuple
from pathlib import Path

from agentroute.usage import Usage

from ..cassettes.errors import ErrorSpendCap
from ..text import money

_POLL_SECONDS = 0.02


class SpendCap:
    """Shared by all the cassettes of a command. Subclasses keep the total where other processes see it.

    A call's cost is known only once it is paid, so the total can pass the cap by about one call a process.
    """

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self._spent = Usage()
        self._in_flight = 0
        self._lock = threading.Lock()

    def spent(self) -> Usage:
        return self._spent

    def charge(self, usage: Usage) -> None:
        with self._lock:
            self._spent.add(usage)

    @asynccontextmanager
    async def room_for_a_call(self) -> AsyncIterator[None]:
        """Hold a call back while those in flight, at the average cost so far, may use up the cap."""
        while not self._take_room():
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1

    def _take_room(self) -> bool:
        spent = self.spent() if self.limit is not None else None
        with self._lock:
            if spent and self.limit is not None and self._in_flight:
                if not spent.model_calls:
                    return False
                if spent.total_cost_usd * (1 + self._in_flight / spent.model_calls) >= self.limit:
                    return False
            self._in_flight += 1
            return True

    def admit(self) -> None:
        """Raise unless one more call may be paid for."""
        if self.limit is None:
            return
        spent = self.spent()
        if spent.total_cost_usd >= self.limit:
            raise ErrorSpendCap(
                f"Recording stopped at the spend cap of {money(self.limit)}. "
                "Run the same command again to carry on: what was paid for is kept."
            )
        if spent.unpriced_calls:
            raise ErrorSpendCap(
                "The spend cap cannot be kept, because the cost of a call is unknown. "
                "Give the agent price=(input, output), in USD per million tokens."
            )


class SharedSpendCap(SpendCap):
    """A cap for several processes on one machine, which all append to the file `ledger`."""

    def __init__(self, limit: float | None, ledger: Path) -> None:
        super().__init__(limit)
        self._ledger = ledger
        self._read_up_to = 0

    def spent(self) -> Usage:
        with self._lock, self._ledger.open("a+b") as file:
            file.seek(self._read_up_to)
            for line in file:
                if line.endswith(b"\n"):
                    self._read_up_to += len(line)
                    self._spent.add(Usage(*json.loads(line)))
        return self._spent

    def charge(self, usage: Usage) -> None:
        with self._ledger.open("a", encoding="ascii") as file:
            file.write(json.dumps(astuple(usage)) + "\n")
