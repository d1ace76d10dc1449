"""Telling whose call it is when one subprocess, such as a web service, serves many eval cases.

A service does not say which request it is working on. So the cases take turns: from its first request to
loopback until its end, a case is the only caller, and the service's model calls are that case's.
"""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from dataclasses import dataclass
from typing import Any

from ..calls import current
from ..calls.chain import Flow, Wait

_POLL_SECONDS = 0.005


@dataclass(slots=True)
class Origin:
    """The place in this process on whose behalf a subprocess makes its calls."""

    context: Context

    @contextmanager
    def resumed(self) -> Iterator[Context]:
        """A context for one call. The next starts where this one ends, which keeps the runs in order."""
        context = self.context.copy()
        yield context
        self.context = context.copy()


@dataclass(slots=True)
class _Turn:
    cassette: current.OpenCassette
    thread: int
    origin: Origin


class SharedServices:
    """The running subprocesses that belong to no one case, and whose turn it is to call them.

    There is one for the process. The lock guards the passing of the turn.
    """

    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[Any]] = []
        self._turn: _Turn | None = None
        self._lock = threading.Lock()

    def add(self, process: subprocess.Popen[Any]) -> None:
        self._processes = [*(each for each in self._processes if each.returncode is None), process]

    def are_running(self) -> bool:
        return any(process.returncode is None for process in self._processes)

    def caller(self) -> Origin | None:
        """That of the case whose turn it is."""
        turn = self._turn
        return turn.origin if turn and turn.cassette in current.cassettes.everywhere() else None

    def wait_for_turn(self, cassette: current.OpenCassette, *, blocks_thread: bool) -> Flow[None]:
        while not self._take_turn(cassette, blocks_thread):
            yield Wait(_POLL_SECONDS)

    def _take_turn(self, cassette: current.OpenCassette, blocks_thread: bool) -> bool:
        if cassette not in current.cassettes.everywhere():
            return True  # It is a test's own, and tests run one at a time.
        with self._lock:
            turn = self._turn if self.caller() else None
            if turn and turn.cassette is cassette:
                return True
            # Waiting for a block around this one, or for a task of the thread that waits, would never end.
            if turn and not (
                turn.cassette in current.cassettes.here()
                or (blocks_thread and turn.thread == threading.get_ident())
            ):
                return False
            self._turn = _Turn(cassette, threading.get_ident(), Origin(copy_context()))
            return True


shared = SharedServices()
