"""A fake as a `with` block: which runs it reaches, and how it fails the block."""

from __future__ import annotations

from collections.abc import Iterator
from contextvars import ContextVar
from types import TracebackType
from typing import Any, Self

from agentroute import intercept
from agentroute.intercept import Interceptor, Layer, Proceed
from agentroute.result import Result
from agentroute.run import Run

from .errors import ErrorScript
from .recordings import cover_http

__tracebackhide__ = True

_entered: ContextVar[tuple[Fake, ...]] = ContextVar("agentroute_fakes", default=())
_open: list[Fake] = []
awaited: list[Fake] = []
"""Scripts that were drawn for an example and not entered yet. Until they are, no agent may run."""


class Fake(Interceptor):
    def __init__(self) -> None:
        self._problems: list[BaseException] = []
        self._is_open = False

    def problem(self, error: BaseException) -> BaseException:
        """Keep `error`, so that it counts even if the application catches it."""
        self._problems.append(error)
        return error

    def verdict(self, *, finished: bool) -> BaseException | None:
        """Why the test must fail. What was never used counts only if the test `finished` without error."""
        if self._problems:
            return self._problems[0]
        return self._unused() if finished else None

    def _unused(self) -> Exception | None:
        return None

    def _rewind(self) -> None:
        self._problems.clear()

    def __enter__(self) -> Self:
        if self._is_open:
            raise RuntimeError(f"This {type(self).__name__} is in use already. Make one for each block.")
        cover_http(may_record=True)
        self._rewind()
        self._is_open = True
        _entered.set((*_entered.get(), self))
        _open.append(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._is_open = False
        _open.remove(self)
        _entered.set(tuple(fake for fake in _entered.get() if fake is not self))
        if error is None or isinstance(error, Exception):
            problem = self.verdict(finished=error is None)
            if problem is not None and problem is not error:
                raise problem from None


class _Refusal(Interceptor):
    layer = Layer.FAKE

    def __init__(self, reason: str) -> None:
        self._reason = reason

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        raise ErrorScript(f"{run.agent.name} may not run here. {self._reason}")


def _interceptors() -> Iterator[Interceptor]:
    if not (_entered.get() or _open or awaited):
        return
    for layer in (Layer.FAULT, Layer.FAKE):
        # A thread has no context of its own, and must not slip past a script to a real model.
        everywhere = [fake for fake in _open.copy() if fake.layer is layer]
        if here := [fake for fake in _entered.get() if fake.layer is layer]:
            yield from here
        elif len(everywhere) == 1:
            yield from everywhere
        elif everywhere:
            yield _Refusal(
                f"Several {type(everywhere[0]).__name__} blocks are open, and this thread belongs to none. "
                "Start it with asyncio.to_thread, or through contextvars.copy_context().run."
            )
        elif awaited and layer is Layer.FAKE:
            yield _Refusal("The generated script is not in use yet. Put the run inside `with script:`.")


intercept.sources.append(_interceptors)
