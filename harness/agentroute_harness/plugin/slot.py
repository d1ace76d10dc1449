"""The stretch of a pytest run that has one cassette: a test, or a wide fixture's setup or teardown."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

from agentroute.intercept import Interceptor

if TYPE_CHECKING:
    from ..replay.cassette import Cassette


class Slot:
    """The cassette is made on first use, so a test that runs no agent pays nothing."""

    def __init__(self, node: pytest.Item | pytest.Collector, open_cassette: Callable[[], Cassette]) -> None:
        self.node = node
        self.extras: list[Interceptor] = []
        """Interceptors that fixtures add for this test, such as a scripted model."""
        self.opened: Cassette | None = None
        self.passed = True
        self.interrupted = False
        self.has_reported_problem = False
        self._open_cassette = open_cassette
        self._lock = threading.Lock()

    @property
    def is_live(self) -> bool:
        return self.node.get_closest_marker("live") is not None

    def open_if_marked(self) -> None:
        """The marker covers HTTP outside agents, which is only recorded in a cassette that exists."""
        if self.opened is None and self.node.get_closest_marker("cassette") and not self.is_live:
            self.cassette()

    def cassette(self) -> Cassette:
        with self._lock:
            if self.opened is None:
                self.opened = self._open_cassette()
            return self.opened
