"""The `script` and `faults` fixtures, and failing the tests that left either unsatisfied."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, TypeVar

import pytest

from agentroute.intercept import Halt

from ..calls import current
from .fixtures import current_scope

if TYPE_CHECKING:
    from ..fakes.block import Fake
    from ..fakes.faults import Faults
    from ..fakes.script import Script

__tracebackhide__ = True

FakeT = TypeVar("FakeT", bound="Fake")
FAKES: pytest.StashKey[list[Fake]] = pytest.StashKey()


@pytest.fixture
def script(request: pytest.FixtureRequest) -> Script:
    """A scripted model for every agent and SDK in this test. Call it with the steps."""
    from ..fakes.block import refuse_http
    from ..fakes.script import Script

    refuse_http(current.runners_cassette())
    return _install(request, Script())


@pytest.fixture
def faults(request: pytest.FixtureRequest) -> Faults:
    """Faults to lay over this test's replay or script."""
    from ..fakes.block import cover_http
    from ..fakes.faults import Faults

    cover_http()
    return _install(request, Faults())


def _install(request: pytest.FixtureRequest, fake: FakeT) -> FakeT:
    current_scope(request).handlers.append(fake)
    fakes = request.node.stash.setdefault(FAKES, [])
    fakes.append(fake)
    request.addfinalizer(fake.finish)
    request.addfinalizer(lambda: fakes.remove(fake))
    return fake


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    try:
        yield
    except Exception as error:
        _fail_if_unsatisfied(item, error)
        raise
    _fail_if_unsatisfied(item, None)


def _fail_if_unsatisfied(item: pytest.Item, raised: Exception | None) -> None:
    if FAKES not in item.stash:
        return
    fakes = item.stash[FAKES]
    problems = [problem for fake in fakes if (problem := fake.failure(finished=raised is None))]
    # A step's own failed assertion keeps its traceback. Ours would show only the library's frames.
    if problems and (isinstance(raised, Halt) or raised not in problems):
        message = "\n".join(f"{type(problem).__name__}: {problem}" for problem in problems)
        raise pytest.fail.Exception(message, pytrace=False) from None
