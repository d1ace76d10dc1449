"""The `script` and `faults` fixtures, and failing the tests that left either unsatisfied."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, TypeVar

import pytest

from agentroute.intercept import Halt

from ..cassettes import scope
from ..fakes.hosts import cassette_finders
from .fixtures import current_slot

if TYPE_CHECKING:
    from ..cassettes.cassette import Cassette
    from ..fakes.faults import Faults
    from ..fakes.scope import Fake
    from ..fakes.script import Script

__tracebackhide__ = True

FakeT = TypeVar("FakeT", bound="Fake")
FAKES: pytest.StashKey[list[Fake]] = pytest.StashKey()


@pytest.fixture
def script(request: pytest.FixtureRequest) -> Script:
    """A scripted model for every agentroute agent in this test. Call it with the steps."""
    from ..fakes.recordings import cover_http
    from ..fakes.script import Script

    cover_http(may_record=False)
    return _install(request, Script())


@pytest.fixture
def faults(request: pytest.FixtureRequest) -> Faults:
    """Faults to lay over this test's replay or script."""
    from ..fakes.faults import Faults
    from ..fakes.recordings import cover_http

    cover_http(may_record=True)
    return _install(request, Faults())


def _current_cassette() -> Cassette | None:
    try:
        return scope.host.cassette() if scope.host else None
    except scope.Homeless:
        return None


cassette_finders.append(_current_cassette)


def _install(request: pytest.FixtureRequest, fake: FakeT) -> FakeT:
    current_slot(request).extras.append(fake)
    fakes = request.node.stash.setdefault(FAKES, [])
    fakes.append(fake)
    request.addfinalizer(lambda: fakes.remove(fake))
    return fake


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    try:
        yield
    except Exception as error:
        _judge(item, error)
        raise
    _judge(item, None)


def _judge(item: pytest.Item, raised: Exception | None) -> None:
    if FAKES not in item.stash:
        return
    fakes = item.stash[FAKES]
    problems = [problem for fake in fakes if (problem := fake.verdict(finished=raised is None))]
    # A step's own failed assertion keeps its traceback. Ours would show only the library's frames.
    if problems and (isinstance(raised, Halt) or raised not in problems):
        message = "\n".join(f"{type(problem).__name__}: {problem}" for problem in problems)
        raise pytest.fail.Exception(message, pytrace=False) from None
