"""Telling whose call it is when one service, such as a web application, serves many tests or eval cases.

A service does not say which request it is working on. So the cases take turns: from its first request to a
service until its end, a case is the only caller, and the service's model calls are that case's.
"""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any

from ..calls import current
from ..calls.chain import Flow, Wait
from ..cassettes.cassette import Cassette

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
class Turn:
    """One test's or case's use of a service."""

    cassette: Cassette
    origin: Origin
    thread: int = field(default_factory=threading.get_ident)

    def holds_back(self, *, blocks_thread: bool) -> bool:
        """Whether another case, which is making a request here and now, has to wait for this turn to end."""
        # Waiting for a test's own cassette, a block around this one or a task of this thread would never end.
        return (
            self.cassette in current.cassettes.everywhere()
            and self.cassette not in current.cassettes.here()
            and not (blocks_thread and self.thread == threading.get_ident())
        )


@dataclass(slots=True, eq=False)
class Service:
    """Subprocesses that may take requests, and whose turn it is to call them."""

    processes: list[subprocess.Popen[Any]] = field(default_factory=list)
    turn: Turn | None = None
    ports: set[int] = field(default_factory=set)
    """Those on which it was last seen to listen."""

    @property
    def is_running(self) -> bool:
        return any(process.returncode is None for process in self.processes)

    def caller(self) -> Origin | None:
        """That of the case whose turn it is."""
        turn = self.turn
        return turn.origin if turn and not turn.cassette.session.is_closed else None

    def is_held_by(self, cassette: Cassette) -> bool:
        turn = self.turn
        return turn is not None and turn.cassette is cassette

    def find_ports(self) -> None:
        import psutil

        ports = set()
        for process in self.processes:
            with suppress(psutil.Error):  # It may end at any moment.
                top = psutil.Process(process.pid)
                for each in [top, *top.children(recursive=True)]:
                    with suppress(psutil.Error):
                        sockets = each.net_connections("tcp")
                        ports |= {found.laddr.port for found in sockets if found.status == psutil.CONN_LISTEN}
        self.ports = ports


class Services:
    """The running subprocesses that have been given the proxy. There is one of these for the process.

    Those that were started for all cases are one service, which any request to loopback may reach. One that
    a case started is known by its ports, and it is that case's turn first. The lock guards the turns.
    """

    def __init__(self) -> None:
        self.common = Service()
        self._others: list[Service] = []
        self._lock = threading.Lock()

    def add(self, process: subprocess.Popen[Any], service: Service) -> None:
        with self._lock:
            service.processes = [*(each for each in service.processes if each.returncode is None), process]
            if service is not self.common:
                self._others = [*(each for each in self._others if each.is_running), service]

    def may_be_reached_by(self, cassette: Cassette) -> bool:
        """Whether a request to loopback could be for a service at which it is not this cassette's turn."""
        return any(each.is_running and not each.is_held_by(cassette) for each in (self.common, *self._others))

    def wait_for_turn(self, cassette: Cassette, port: int | None, *, blocks_thread: bool) -> Flow[None]:
        wanted = [each for each in (self.common, self._listener(port)) if each and each.is_running]
        while not self._take_turns(wanted, cassette, blocks_thread):
            yield Wait(_POLL_SECONDS)

    def _listener(self, port: int | None) -> Service | None:
        running = [each for each in self._others if each.is_running]
        if not any(port in each.ports for each in running):
            for each in running:
                each.find_ports()
        return next((each for each in reversed(running) if port in each.ports), None)

    def _take_turns(self, wanted: list[Service], cassette: Cassette, blocks_thread: bool) -> bool:
        with self._lock:
            lacking = [each for each in wanted if not each.is_held_by(cassette)]
            if any(each.turn and each.turn.holds_back(blocks_thread=blocks_thread) for each in lacking):
                # Two cases that each kept a service while they waited for the other's would never go on.
                for each in (self.common, *self._others):
                    if each.is_held_by(cassette):
                        each.turn = None
                return False
            for each in lacking:
                each.turn = Turn(cassette, Origin(copy_context()))
            return True


running = Services()
