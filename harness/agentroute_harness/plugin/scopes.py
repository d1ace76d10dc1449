"""The stretch of a pytest run that has one cassette: a test, or a wide fixture's setup or teardown."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any

import pytest

from agentroute.introspection import signature_of

if TYPE_CHECKING:
    from ..calls.chain import Handler
    from ..cassettes.cassette import Cassette
    from ..cassettes.policy import Ending

_WORST_FIRST: tuple[Ending, ...] = ("stopped", "failed", "skipped in part", "passed")


class CassetteScope:
    """One test or wide fixture, its cassette, and how it has gone so far.

    The runner makes one as the test or fixture begins, and closes it at the end. The cassette is made on
    first use, so a test that runs no agent pays nothing. The lock keeps two threads from each making one.
    """

    def __init__(self, node: pytest.Item | pytest.Collector, open_cassette: Callable[[], Cassette]) -> None:
        self.node = node
        self.pid = os.getpid()
        self.handlers: list[Handler] = []
        """What fixtures add to the chain for this test, such as a script."""
        self.latest_fake: Handler | None = None
        """The script or faults that it last entered as a block."""
        self.opened: Cassette | None = None
        self.ending: Ending = "passed"
        self.is_in_test_body = False
        """While this holds, any report is a subtest's."""
        self.has_reported_problem = False
        self.fixture: pytest.FixtureDef[Any] | None = None
        """The wide fixture that this sets up or tears down. None for a test."""
        self.serves_cassettes = False
        """Whether this is a wide fixture of some test that has the `cassette` fixture or marker."""
        self.serves_only_live_tests = False
        self.is_live = node.get_closest_marker("live") is not None
        self._open_cassette = open_cassette
        self._is_checked = False
        self._is_plain = False
        """Whether it was found to have no cassette to replay."""
        self.lock = threading.RLock()

    @property
    def has_failed(self) -> bool:
        return self.ending in ("failed", "stopped")

    def take_report(self, report: pytest.TestReport) -> None:
        # An xfail is reported as a skip. Either needs its cassette in order to end the same way again.
        if not (self.has_failed or report.passed):
            self.ending = "skipped in part" if report.skipped else "failed"

    def block_ending(self, error: BaseException | None) -> Ending:
        """How a `use_cassette` block in this scope has ended, given what it raised."""
        # A unittest case is reported only after its cleanups. Until then, pytest has what it raised here.
        unreported = [info.value for info in getattr(self.node, "_excinfo", None) or ()]
        endings = {self.ending, *map(ending_in_pytest, [error, *unreported])}
        ending = next(ending for ending in _WORST_FIRST if ending in endings)
        is_xfail = ending == "failed" and not self.has_failed and _is_expected_to_fail(self.node)
        return "skipped in part" if is_xfail else ending

    def open_if_asked_for(self, by_a_test: bool = False) -> None:
        """Make the cassette now if the marker or the fixture asks for it, so that it sees all HTTP."""
        if self._is_checked:
            return
        self._is_checked = True
        has_fixture = by_a_test or has_our_fixture(self.node)
        if (has_fixture or self.node.get_closest_marker("cassette")) and not self.is_live:
            self.cassette().cover_http()

    def open_if_kept(self) -> None:
        """Make the cassette now, if there is one to replay or one may be recorded."""
        with self.lock:
            if self.opened is None and not self._is_plain:
                cassette = self._open_cassette()
                self._is_plain = not (cassette.is_recording or cassette.path.exists())
                self.opened = None if self._is_plain else cassette

    def cassette(self) -> Cassette:
        with self.lock:
            if self.opened is None:
                self.opened = self._open_cassette()
            return self.opened


def ending_in_pytest(error: BaseException | None) -> Ending:
    """How code ended that raised `error`, which may be one of pytest's own outcomes."""
    from unittest import SkipTest

    from ..cassettes.policy import ending_of

    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception | SkipTest):
        return "skipped in part"
    return "failed" if isinstance(error, pytest.fail.Exception) else ending_of(error)


def _is_expected_to_fail(node: pytest.Item | pytest.Collector) -> bool:
    marks = node.iter_markers("xfail") if isinstance(node, pytest.Item) else ()
    return any(any(mark.args or [mark.kwargs.get("condition", True)]) for mark in marks)


def has_our_fixture(node: pytest.Item | pytest.Collector) -> bool:
    if "cassette" not in getattr(node, "fixturenames", ()):
        return False
    in_force = _definitions(node).get("cassette", ())[-1:]
    return all(map(_is_ours, in_force)) and not is_for_a_rival(node)


def is_for_a_rival(node: pytest.Item | pytest.Collector) -> bool:
    """Whether a test's `cassette` should be another plugin's, which gives one to every test unasked."""
    definitions = _definitions(node)
    cassettes = definitions.get("cassette", ())
    if not isinstance(node, pytest.Function) or len(cassettes) < 2 or not _is_ours(cassettes[-1]):
        return False
    askers: list[Container[str]] = [signature_of(node.function).parameters]
    askers += [known[-1].argnames for known in definitions.values()]
    askers += [mark.args for mark in node.iter_markers("usefixtures")]
    return bool(node.get_closest_marker("vcr")) or not any("cassette" in names for names in askers)


def _definitions(node: pytest.Item | pytest.Collector) -> dict[str, Any]:
    """The definitions of each fixture that a test can see, the one in force last.

    pytest has no public way to ask. If its private one changes, any `cassette` fixture is taken for ours.
    """
    return getattr(getattr(node, "_fixtureinfo", None), "name2fixturedefs", {})


def _is_ours(definition: pytest.FixtureDef[Any]) -> bool:
    return definition.func.__module__.startswith(__package__)
