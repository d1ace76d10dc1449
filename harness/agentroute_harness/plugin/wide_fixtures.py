"""Giving the setup and the teardown of a fixture wider than a function a cassette each."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import cached_property, partial
from typing import Any

import pytest

from .runner import PytestRunner
from .scopes import CassetteScope, ending_in_pytest, has_our_fixture

__tracebackhide__ = True


class WideFixtures:
    """The hook that gives a wide fixture scopes of its own, so that no one test holds its calls."""

    def __init__(self, runner: PytestRunner) -> None:
        self._runner = runner
        self._variants: dict[str, str] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, Any, Any]:
        if request.scope == "function":
            if self._runner.scopes:  # Before the first fixture that might make a request.
                self._runner.scopes[0].open_if_asked_for()
            return (yield)
        variant = self._variants[fixturedef.argname] = self._variant(fixturedef, request)
        enter = partial(self._enter, fixturedef, request.node)
        teardown: list[CassetteScope] = []
        # Finalizers run last in, first out: these two bracket the fixture's own.
        request.addfinalizer(lambda: self._leave(teardown[0]) if teardown else None)
        scope = enter(variant)
        try:
            try:
                value = yield
            except BaseException as error:
                scope.ending = ending_in_pytest(error)
                raise
            finally:
                self._runner.leaked_threads.allow_running()
                request.addfinalizer(lambda: teardown.append(enter(f"{variant}.teardown")))
                self._leave(scope)
        except Exception as error:
            # Every test that uses the fixture must fail, even if the fixture caught its miss.
            fixturedef.cached_result = None, fixturedef.cache_key(request), (error, error.__traceback__)
            raise
        return value

    @cached_property
    def _fixtures_beside_ours(self) -> set[str]:
        return self._fixtures_of(has_our_fixture)

    @cached_property
    def _fixtures_of_marked_tests(self) -> set[str]:
        return self._fixtures_of(lambda test: test.get_closest_marker("cassette") is not None)

    @cached_property
    def _fixtures_of_replayed_tests(self) -> set[str]:
        return self._fixtures_of(lambda test: test.get_closest_marker("live") is None)

    def _fixtures_of(self, is_chosen: Callable[[pytest.Item], bool]) -> set[str]:
        tests = filter(is_chosen, self._runner.collected)
        return {name for test in tests for name in getattr(test, "fixturenames", ())}

    def _variant(self, fixturedef: pytest.FixtureDef[Any], request: Any) -> str:
        """The parameters of a wide fixture, and of those that it depends on."""
        variant = "".join(self._variants.get(name, "") for name in fixturedef.argnames)
        if hasattr(request, "param"):
            variant += f"[{_parameter_name(fixturedef, request.param, request.param_index)}]"
        return variant

    def _enter(
        self, fixturedef: pytest.FixtureDef[Any], node: pytest.Collector, variant: str
    ) -> CassetteScope:
        asker = self._runner.scopes[0].node if self._runner.scopes else None
        name, function = fixturedef.argname, fixturedef.func
        self._runner.scopes.append(
            CassetteScope(
                node, lambda: self._runner.factory.for_fixture(node, asker, function, name, variant)
            )
        )
        # Any test that uses the fixture may be the one to set it up, so all of them have a say.
        is_wanted = name in self._fixtures_beside_ours
        scope = self._runner.scopes[-1]
        scope.fixture = fixturedef
        scope.open_if_asked_for(is_wanted)
        scope.serves_cassettes = is_wanted or name in self._fixtures_of_marked_tests
        # A test may also ask for a fixture as it runs, so the one that does has a say too.
        is_for_live_test = asker is not None and asker.get_closest_marker("live") is not None
        scope.serves_only_live_tests = is_for_live_test and name not in self._fixtures_of_replayed_tests
        return scope

    def _leave(self, scope: CassetteScope) -> None:
        if (result := self._runner.close(scope)) and result.error:
            raise result.error


def _parameter_name(fixturedef: pytest.FixtureDef[Any], value: object, index: int) -> str:
    if isinstance(value, str | int | float | None):
        return str(value)
    if index < len(fixturedef.params or ()) and fixturedef.params and fixturedef.params[index] is value:
        return f"{fixturedef.argname}{index}"

    from ..evals.values import as_text
    from ..files import digest

    return digest(as_text(value))  # Given by a test, in whose own list alone the index means anything.
