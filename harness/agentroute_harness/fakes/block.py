"""What scripts and faults share: being a `with` block, and failing it."""

from __future__ import annotations

from types import TracebackType
from typing import ClassVar, Self

from ..calls import current
from ..calls.chain import BlockHandler, Handler

__tracebackhide__ = True


class Fake(BlockHandler):
    """A handler that a test makes, and that is in force inside its `with` block or for its fixture's test.

    Entering it again starts it afresh, as Hypothesis needs for an `@example`. Whatever it raises is kept,
    and raised again as the block ends, in case the application swallowed it.
    """

    _blocks: ClassVar[current.OpenBlocks[Handler]]

    def __init__(self) -> None:
        super().__init__()
        self._problems: list[BaseException] = []
        self._is_open = False

    def problem(self, error: BaseException) -> BaseException:
        """Keep `error`, so that it counts even if the application catches it."""
        self._problems.append(error)
        return error

    def failure(self, *, finished: bool) -> BaseException | None:
        """Why the test must fail. What was never used counts only if the test `finished` without error."""
        if self._problems:
            return self._problems[0]
        return self._unused() if finished else None

    def _unused(self) -> Exception | None:
        """The error for whatever was set up and never came into play."""
        return None

    def _rewind(self) -> None:
        self._problems.clear()

    def __enter__(self) -> Self:
        if self._is_open:
            raise RuntimeError(f"This {type(self).__name__} is in use already. Make one for each block.")
        cover_http()
        self._rewind()
        self._is_open = True
        self._blocks.enter(self)
        current.runner.note_fake(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._is_open = False
        self._blocks.exit(self)
        self.finish()
        if error is None or isinstance(error, Exception):
            problem = self.failure(finished=error is None)
            if problem is not None and problem is not error:
                raise problem from None


def cover_http() -> None:
    """Have the test's cassette take the requests that no fake answers, so that none is paid for."""
    if cassette := current.runners_cassette():
        cassette.cover_http()


def refuse_http(cassette: current.OpenCassette | None) -> None:
    """From now on, have `cassette` replay or refuse each request, and send none."""
    if cassette:
        cassette.cover_http()
        cassette.replay_only(_advice)


def _advice(running_tools: list[str]) -> str:
    if not running_tools:
        return (
            "a test with a script sends no requests.\n"
            "  Mock the request, or record it in a test that has the `cassette` fixture and no script."
        )
    names = list(dict.fromkeys(running_tools))
    return (
        f"tool {' or '.join(names)} asked for it, and a test with a script sends no requests.\n"
        f'  Give the script stand_ins={{"{names[0]}": a result or a function}}, or mock the request.'
    )
