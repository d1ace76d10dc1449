"""Which cassette, script and faults a call belongs to.

One rule serves all three: the blocks that this task or thread entered, else the only open one, else those
in which the thread was started, else those of the test runner. The pytest plugin imports this module in every
test run, so it imports nothing heavy.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar
from weakref import WeakKeyDictionary

from agentroute.intercept import Layer

from .jobs import passed_to_jobs

if TYPE_CHECKING:
    from .chain import Handler
    from .deadlines import Deadline
    from .errors import ErrorCassette
    from .work import Work

__tracebackhide__ = True

T = TypeVar("T")


class NoActiveBlock(Exception):
    """There is no telling which cassette or fake a call belongs to. The message says what to do."""

    def __init__(self, reason: str, *, only_model_calls: bool = False) -> None:
        super().__init__(reason)
        self.only_model_calls = only_model_calls
        """Whether other HTTP may go ahead."""


class OpenCassette(Protocol):
    """A cassette, as far as the chain and the fakes need to know it."""

    @property
    def handlers(self) -> Sequence[Handler]: ...

    @property
    def record_hosts(self) -> Sequence[str]: ...

    def keep_problem(self, error: ErrorCassette) -> None:
        """Have `error` fail this cassette's block, even if the application catches it."""

    def watch_deadline(self, deadline: Deadline) -> None:
        """Take note of a deadline that the code under test has just set."""

    def watch_work(self, work: Work) -> None:
        """Take note of work that it has just begun."""

    def cover_http(self) -> None:
        """From now on, take the HTTP that is made outside any agent too."""

    def replay_only(self, advice: Callable[[list[str]], str]) -> None:
        """From now on, send nothing. `advice` words a refusal, given the tools that are running."""


class Runner:
    """What runs the tests or the cases, and gives a cassette to calls that are in no block.

    It is process-wide, because a context variable set around a test is stale in some async tests and unset
    in threads.
    """

    def cassette(self, *, may_open: bool) -> OpenCassette | None:
        """The current test's cassette, or None if it runs live. Raises `NoActiveBlock` outside any test.

        Without `may_open` it makes no cassette, and raises only where a model call would escape.
        """
        return None

    def opening_lock(self) -> AbstractContextManager[object]:
        """To be held so that no other thread opens the cassette meanwhile."""
        return nullcontext()

    def open_if_kept(self) -> None:
        """Open the current test's cassette before its first model call, if it has one or may get one."""

    def handlers(self) -> Sequence[Handler]:
        """The current test's other handlers, such as that of its `script` fixture."""
        return ()

    def note_fake(self, fake: Handler) -> None:
        """Take note of a script or faults that the current test has entered as a block."""

    def scrubs_reports(self) -> bool:
        """Whether the keys in requests must be noted, to keep them out of what it prints of a failure."""
        return False

    def covers_model_calls(self) -> bool:
        """Whether a call to a remote model gets the current test's cassette, though nothing asked for it."""
        return False

    def covers_subprocesses(self) -> bool:
        """Whether that holds for the calls of a process that is started now, too."""
        return False

    def uses_cassettes(self) -> bool:
        """Whether this run records, or the project has recordings."""
        return False

    def record_hosts(self) -> Sequence[str]:
        """The project's setting of that name."""
        return ()

    def is_in_shared_setup(self) -> bool:
        """Whether a process that is started now may serve many tests or cases that have cassettes."""
        return False


class OpenBlocks(Generic[T]):
    """The `with` blocks of one kind that are open in this process. Each change is one list operation.

    With `within`, a block that is entered inside one of those never applies outside it. So one eval case's
    faults do not reach another case that has none.
    """

    def __init__(self, kind: str, advice: str = "", within: OpenBlocks[Any] | None = None) -> None:
        self._within = within
        self._homes: dict[int, object] = {}
        """By each open block's `id`, the block of `within` that it was entered in."""
        self._entered: ContextVar[tuple[T, ...]] = ContextVar(f"agentroute {kind}", default=())
        self._open: list[T] = []
        self._ambiguity = (
            f"Several {kind} are open, and this thread belongs to none of them. "
            f"Start it with asyncio.to_thread, or through contextvars.copy_context().run.{advice}"
        )

    def enter(self, block: T) -> None:
        if self._within and (outer := self._within._entered.get()):
            self._homes[id(block)] = outer[-1]
        self._entered.set((*self._entered.get(), block))
        self._open.append(block)

    def exit(self, block: T) -> None:
        self._open.remove(block)
        self._homes.pop(id(block), None)
        self._entered.set(tuple(other for other in self._entered.get() if other is not block))

    def everywhere(self) -> list[T]:
        return self._open.copy()

    def entered_here(self) -> Sequence[T]:
        """The blocks that this task or thread has entered or was started in, outermost first."""
        return self._entered.get() or _started_in(self.everywhere())

    def here(self) -> Sequence[T]:
        """The blocks that apply to this task or thread, outermost first."""
        if entered := self._entered.get():
            return entered
        # A plain thread has no context, and must not slip past a block to a real model.
        if len(everywhere := self._within_reach()) <= 1:
            return everywhere
        if blocks := _started_in(everywhere):
            return blocks
        raise NoActiveBlock(self._ambiguity)

    def _within_reach(self) -> list[T]:
        """The open blocks, less those that belong to an outer block which this task or thread is not in."""
        blocks, homes = self.everywhere(), self._homes.copy()
        if self._within and homes:
            with suppress(NoActiveBlock):
                outer = self._within.here()
                return [each for each in blocks if id(each) not in homes or homes[id(each)] in outer]
        return blocks


def _started_in(blocks: list[T]) -> list[T]:
    started_in = inherited.get(threading.current_thread(), ())
    return [block for block in blocks if block in started_in]


inherited: WeakKeyDictionary[threading.Thread, Sequence[object]] = WeakKeyDictionary()
"""The blocks in which each thread, or the job that it is running, was started."""
runner = Runner()
cassettes: OpenBlocks[OpenCassette] = OpenBlocks(
    "cassettes", " An eval can instead run with --concurrency 1."
)
scripts: OpenBlocks[Handler] = OpenBlocks("Script blocks", within=cassettes)
faults: OpenBlocks[Handler] = OpenBlocks("Faults blocks", within=cassettes)
watchers: ContextVar[tuple[Handler, ...]] = ContextVar("agentroute watchers", default=())
"""Handlers for this task alone: logs that follow its runs, and an eval case's tool answers."""
passed_to_jobs.append(watchers)
awaited_scripts: list[Handler] = []
"""Scripts that were drawn for an example and not entered yet. Until they are, no model may be called."""


@contextmanager
def watched_by(handler: Handler) -> Iterator[None]:
    """Put `handler` among this task's `watchers` for the block."""
    token = watchers.set((*watchers.get(), handler))
    try:
        yield
    finally:
        watchers.reset(token)


def cassette(*, may_open: bool = True) -> OpenCassette | None:
    """The cassette of this task or thread. Raises `NoActiveBlock` if there should be one and is not."""
    blocks = cassettes.here()
    return blocks[-1] if blocks else runner.cassette(may_open=may_open)


def may_use_cassette() -> bool:
    """False where no cassette is open and the project has none, so that its tasks and jobs are left alone."""
    return bool(cassettes.everywhere()) or runner.uses_cassettes()


def runners_cassette() -> OpenCassette | None:
    """The current test's own cassette, whatever blocks are open."""
    with suppress(NoActiveBlock):
        return runner.cassette(may_open=True)
    return None


def record_hosts() -> Sequence[str]:
    """Those of the cassette that a connection made here would belong to, whether or not it is open yet."""
    try:
        found = cassette(may_open=False)
    except NoActiveBlock:
        return [
            *runner.record_hosts(),
            *(host for each in cassettes.everywhere() for host in each.record_hosts),
        ]
    return found.record_hosts if found else runner.record_hosts()


def has_fakes() -> bool:
    """Whether any script or faults are in use in this process."""
    if scripts.everywhere() or faults.everywhere() or awaited_scripts:
        return True
    return any(handler.layer in (Layer.FAULT, Layer.FAKE) for handler in runner.handlers())


def has_handlers() -> bool:
    """Whether anything but a cassette wants to see the model calls that are made here."""
    return has_fakes() or bool(watchers.get() or runner.handlers())


def may_intercept() -> bool:
    """Whether a request that is made now could be any of the harness's business."""
    if runner.covers_model_calls() or runner.scrubs_reports():
        return True
    try:
        return cassette(may_open=False) is not None or has_handlers()
    except NoActiveBlock:
        return True


def is_idle() -> bool:
    """Whether an agent that runs now has neither a cassette nor a fake, nor needs one."""
    try:
        return cassette() is None and not has_handlers()
    except NoActiveBlock:
        return False
