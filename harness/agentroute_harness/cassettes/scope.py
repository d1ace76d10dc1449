"""Which cassette a call belongs to.

The pytest plugin imports this module in every test run, so it imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

from agentroute import intercept

from ..http import hooks

if TYPE_CHECKING:
    from agentroute.models.base import Reply
    from agentroute.run import ModelCall

    from ..config import Config
    from .cassette import Cassette
    from .policy import CassettePolicy

__tracebackhide__ = True


class Host(Protocol):
    """A test runner that gives a cassette to runs which have none of their own.

    It is process-wide, because a context variable set around a test is stale in some async tests and
    unset in threads.
    """

    def cassette(self) -> Cassette | None:
        """The current test's cassette, or None if it runs live. Raises `Homeless` outside any test."""

    def opened(self) -> Cassette | None:
        """Like `cassette`, but it never makes one, and raises only where a model call would escape."""

    def extras(self) -> Sequence[intercept.Interceptor]:
        """The current test's other interceptors, such as a scripted model."""

    def defaults(self) -> tuple[Config, CassettePolicy]:
        """The settings for a `use_cassette` block inside the current test."""


class Homeless(Exception):
    """There is no telling which cassette a call belongs to."""

    def __init__(self, reason: str, *, only_model_calls: bool = False) -> None:
        super().__init__(reason)
        self.only_model_calls = only_model_calls
        """Whether other HTTP may go ahead."""


host: Host | None = None
_current: ContextVar[Cassette | None] = ContextVar("agentroute_cassette", default=None)
_open: list[Cassette] = []


class inserted:
    """Make `cassette` the one for this block, and for the tasks and tools started in it."""

    def __init__(self, cassette: Cassette) -> None:
        self._cassette = cassette

    def __enter__(self) -> None:
        self._token = _current.set(self._cassette)
        _open.append(self._cassette)

    def __exit__(self, *error: object) -> None:
        _open.remove(self._cassette)
        _current.reset(self._token)


def current_cassette(*, may_open: bool = True) -> Cassette | None:
    if cassette := _current.get():
        return cassette
    match _open.copy():
        case []:
            return (host.cassette() if may_open else host.opened()) if host else None
        case [only]:
            return only
    raise Homeless(
        "Several cassettes are open, and this thread belongs to none of them. "
        "Start it with asyncio.to_thread, or through contextvars.copy_context().run. "
        "An eval can instead run with --concurrency 1."
    )


class _Refusal(intercept.Interceptor):
    layer = intercept.Layer.RECORD

    def __init__(self, reason: str) -> None:
        self._reason = reason

    async def model(self, call: ModelCall, proceed: intercept.Proceed[ModelCall, Reply]) -> Reply:
        from .errors import ErrorCassette

        if getattr(call.model, "offline", False):
            return await proceed(call)
        error = ErrorCassette(f"{call.run.agent.name} may not call its model here. {self._reason}")
        for cassette in _open.copy():  # It is one of theirs, and must count even if it is caught.
            cassette.deck.problem(error)
        raise error


def _interceptors() -> Sequence[intercept.Interceptor]:
    extras = host.extras() if host else ()
    try:
        cassette = current_cassette()
    except Homeless as error:
        return [_Refusal(str(error))]
    return [*cassette.interceptors, *extras] if cassette else extras


def _may_have_cassette() -> bool:
    try:
        return current_cassette(may_open=False) is not None
    except Homeless:
        return True


intercept.sources.append(_interceptors)
hooks.install(when=_may_have_cassette)
