"""Money spent on recording, and its cap."""

from __future__ import annotations

import json
import threading
from dataclasses import astuple
from pathlib import Path

from agentroute.usage import Usage

from ..text import money
from .errors import ErrorSpendCap


class SpendCap:
    """Shared by all the cassettes of a command. Subclasses keep the total where other processes see it.

    A call's cost is known only once it is paid, so calls already in flight can pass the cap.
    """

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self._spent = Usage()
        self._lock = threading.Lock()

    def spent(self) -> Usage:
        return self._spent

    def charge(self, usage: Usage) -> None:
        with self._lock:
            self._spent.add(usage)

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
