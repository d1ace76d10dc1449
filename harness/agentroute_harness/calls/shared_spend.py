"""One spend cap for several processes on one machine, such as xdist's workers."""

from __future__ import annotations

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from agentroute.usage import Usage

from .errors import ErrorCassette, ErrorCassetteWrite
from .spend import SpendCap


class SharedSpendCap(SpendCap):
    """The processes share `folder`. Each writes its charges to a ledger there, and reads the others'.

    No two write one file, since appends are not atomic on every system. One that stops paying, as on a full
    disk, leaves a file that stops the others.
    """

    def __init__(self, limit: float | None, folder: Path, processes: int = 1) -> None:
        super().__init__(limit, processes)
        self._ledger = folder / f"{os.getpid()}.spent"
        self._stop_sign = folder / "stopped"
        self._read_up_to: Counter[Path] = Counter()

    def spent(self) -> Usage:
        with self._lock:
            for ledger in self._ledger.parent.glob("*.spent"):
                if ledger != self._ledger:
                    self._read_new_lines(ledger)
        return self._spent

    def charge(self, usage: Usage) -> None:
        super().charge(usage)
        if self.limit is None:
            return
        try:
            with self._lock, self._ledger.open("a", encoding="ascii") as file:
                file.write(json.dumps(astuple(usage)) + "\n")
        except OSError as error:
            self.stop(ErrorCassetteWrite(f"The spend cap cannot be kept, because a write failed: {error}."))

    def admit(self) -> None:
        if self._stop_sign.exists():
            raise ErrorCassette("Recording has stopped, because another worker could not go on.")
        super().admit()

    def stop(self, error: ErrorCassette) -> None:
        super().stop(error)
        with suppress(OSError):
            self._stop_sign.touch()

    def _read_new_lines(self, ledger: Path) -> None:
        with ledger.open("rb") as file:
            file.seek(self._read_up_to[ledger])
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._read_up_to[ledger] += len(line)
                self._spent.add(Usage(*json.loads(line)))
