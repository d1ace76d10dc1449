"""The stretch of a pytest run that has one cassette: a test, or a wide fixture's setup or teardown."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Container
from typing import TYPE_CHECKING

import pytest

from agentroute.intercept import Interceptor

if TYPE_CHECKING:
    from ..cassettes.cassette import Cassette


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
        self._is_checked = False
        self._lock = threading.Lock()

    @property
    def is_live(self) -> bool:
        return self.node.get_closest_marker("live") is not None

    def open_if_asked_for(self, by_a_test: bool = False) -> None:
        """The marker and the fixture cover HTTP outside agents, which needs the cassette to exist already."""
        if self._is_checked:
            return
        self._is_checked = True
        has_fixture = by_a_test or has_our_fixture(self.node)
        if (has_fixture or self.node.get_closest_marker("cassette")) and not self.is_live:
            self.cassette().covers_http = True

    def cassette(self) -> Cassette:
        with self._lock:
            if self.opened is None:
                self.opened = self._open_cassette()
            return self.opened


def has_our_fixture(node: pytest.Item | pytest.Collector) -> bool:
    return _whose_fixtures(node)[-1:] == [True] and not is_for_a_rival(node)


def is_for_a_rival(node: pytest.Item | pytest.Collector) -> bool:
    """Another plugin may give every test a `cassette` fixture. Ours is for those that ask and are not its."""
    if not isinstance(node, pytest.Function):
        return False
    definitions = node._fixtureinfo.name2fixturedefs
    whose = _whose_fixtures(node)
    if len(whose) < 2 or not whose[-1]:
        return False
    askers: list[Container[str]] = [inspect.signature(node.function).parameters]
    askers += [known[-1].argnames for known in definitions.values()]
    askers += [mark.args for mark in node.iter_markers("usefixtures")]
    return bool(node.get_closest_marker("vcr")) or not any("cassette" in names for names in askers)


def _whose_fixtures(node: pytest.Item | pytest.Collector) -> list[bool]:
    """For each `cassette` fixture that a test can see, the one in force last: whether it is ours."""
    definitions = node._fixtureinfo.name2fixturedefs if isinstance(node, pytest.Function) else {}
    return [known.func.__module__.startswith(__package__) for known in definitions.get("cassette", ())]
