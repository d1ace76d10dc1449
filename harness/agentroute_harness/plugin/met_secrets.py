"""Which cassettes and scripts know secrets that the running test may show."""

from __future__ import annotations

import sys
from collections.abc import Callable, Container, Iterable
from typing import TYPE_CHECKING, Any

import pytest

from ..calls.log_listeners import log_listeners

if TYPE_CHECKING:
    from ..calls.log import RunLog
    from ..secrets import Scrubber
    from .scopes import CassetteScope

_Logs = dict["RunLog", None]
"""A set that keeps its order."""


def may_have_used_a_key() -> bool:
    """False in a project that has neither an agent nor a cassette, whose output is left alone."""
    return "agentroute.agent" in sys.modules or "agentroute_harness.secrets" in sys.modules


class MetSecrets:
    """The log of each cassette and script, kept for as long as the test or fixture in which it was made.

    A log is searched only once there is a text to scrub, so a test that passes in silence pays nothing.
    There is one of these for each pytest process, from before the first conftest is read. Logs are added
    on any thread, each in one dict operation.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.scopes: list[CassetteScope] = []
        """The runner's own list, once there is a runner."""
        self._of_imports: _Logs = {}
        self._of_fixtures: dict[pytest.FixtureDef[Any], _Logs] = {}
        self._of_ended_fixtures: _Logs = {}
        self._of_test: _Logs = {}
        self._of_error: list[Scrubber] = []
        log_listeners.append(self._note)
        config.add_cleanup(lambda: log_listeners.remove(self._note))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        # Not as the test before ends, since its warnings are reported later.
        self._of_test, self._of_ended_fixtures, self._of_error = {}, {}, []

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        self._of_ended_fixtures |= self._of_fixtures.pop(fixturedef, {})

    def note_error(self, message: str) -> None:
        """Learn the secrets in an agent's error. Its run may have been live, and so in no log."""
        from ..secrets import Scrubber

        self._of_error.append(scrubber := Scrubber())
        scrubber.text(message)

    def for_report(self) -> Callable[[str], str]:
        """What takes the known secrets out of a text. A report may tell of any fixture's teardown."""
        groups = [self._of_test, *self._of_fixtures.values(), self._of_ended_fixtures, self._of_imports]
        return _without_known([*_scrubbers(groups), *self._of_error])

    def for_snapshot(self) -> Callable[[str], str]:
        """Like `for_report`, less the fixtures that are there only because some other test has run."""
        of_fixtures = self._of_fixtures_named(self._fixtures_of_test())
        return _without_known(_scrubbers([self._of_test, *of_fixtures, self._of_imports]))

    def _fixtures_of_test(self) -> Container[str]:
        test = self.scopes[0].node if self.scopes else None
        # Only the request knows of those that were asked for as the test ran.
        return getattr(getattr(test, "_request", None) or test, "fixturenames", ())

    def _of_fixtures_named(self, names: Container[str]) -> list[_Logs]:
        return [logs for fixture, logs in list(self._of_fixtures.items()) if fixture.argname in names]

    def _note(self, log: RunLog) -> None:
        scopes = self.scopes.copy()
        fixtures = [scope.fixture for scope in scopes if scope.fixture]
        for fixture in fixtures:
            self._of_fixtures.setdefault(fixture, {})[log] = None
        if not fixtures:
            (self._of_test if scopes else self._of_imports)[log] = None
        if self._of_fixtures:
            # A password that a fixture hands on has no label in the prompt of the test that uses it.
            used = self._of_fixtures_named(fixtures[-1].argnames if fixtures else self._fixtures_of_test())
            for scrubber in _scrubbers(logs for logs in used if log not in logs):
                log.scrubber.expect_secrets_of(scrubber)


def _scrubbers(groups: Iterable[_Logs]) -> list[Scrubber]:
    logs = dict.fromkeys(log for group in groups for log in list(group))
    return [scrubber for log in logs if (scrubber := log.informed_scrubber()).count]


def _without_known(scrubbers: list[Scrubber]) -> Callable[[str], str]:
    """Only known secrets are replaced, since the source code in a traceback is full of look-alikes."""
    from ..secrets import without_credentials

    def scrub(text: str) -> str:
        for scrubber in scrubbers:
            text = scrubber.without_known(text)
        return without_credentials(text)

    return scrub
