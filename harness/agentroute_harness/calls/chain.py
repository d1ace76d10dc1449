"""A model call, and the chain of handlers that every call passes through, whoever makes it.

    override → transcript → faults → script → replay → spend cap → record → the real model

A handler does no waiting or network I/O itself. It is a generator that yields what it needs done, so the one
chain serves async agents and sync SDKs alike. `drivers.py` does what is yielded.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from agentroute.errors import ErrorModel
from agentroute.intercept import Interceptor, RecordedCall
from agentroute.models.base import Message, ModelChoice, Price, Reply, Request, assistant_message
from agentroute.usage import Usage

from ..transcript.model import Failure, RequestConfig, Turn
from .broken_off import is_timeout
from .runs import ActiveRun

if TYPE_CHECKING:
    from agentroute.output import OutputType

__tracebackhide__ = True

T = TypeVar("T")

in_live_call: ContextVar[bool] = ContextVar("agentroute_in_live_call", default=False)
"""True while a model, a server or a toolset is really being asked. Its own HTTP is not recorded again."""


@dataclass(slots=True, eq=False)
class Call:
    """One attempt to have a model answer. Each source of calls has a subclass for what only it can do."""

    run: ActiveRun
    config: RequestConfig
    messages: list[Message]
    step: int
    """Which call of its run this is, from 1. Retries and fallbacks share the number."""
    fallback: int = 0
    """Which of `config.models` is asked."""
    wasted: Usage = field(default_factory=Usage)
    """What earlier attempts that met an outage were billed. The reply's usage takes it in."""
    is_offline: bool = False
    """Whether the model is a fake of the user's own, which costs nothing and is never recorded."""
    is_resumption: bool = False
    """Whether a paused run is only taking up its open tool calls again. No model is asked."""
    is_streamed: bool = False
    blocks_thread: bool = False
    """Whether the caller is sync, so that nothing else runs on its thread while it waits."""
    price: Price | None = None
    """The project's own price for the model."""
    on_arrival: Callable[[int], None] | None = None
    """To be told how far a live stream has got, each time that more of it arrives."""
    pieces: list[str] = field(default_factory=list)
    """The text that a live stream has given our own `Agent` so far."""

    is_from_agent: ClassVar[bool] = False
    """Whether the caller is our own `Agent`, whose tools and retries the harness sees."""

    @property
    def model(self) -> str:
        return self.config.models[self.fallback]

    def request(self) -> Request:
        """The call in the runtime's terms, for a script's functions."""
        config = self.config
        return Request(config.instructions, self.messages, config.tools, config.output, config.settings)

    def url(self) -> str:
        """Where the real model is asked, or "" if that is unknown."""
        return ""

    def known_price(self) -> Price | None:
        """The price that the caller or the project has given for the model."""
        return self.price

    def output_type(self) -> OutputType | None:
        """The type that the caller wants its answer in, if the harness can know it."""
        return None

    def is_answer(self, reply: Reply) -> bool:
        """Whether `reply`'s tool call is how the caller gets its typed answer."""
        return False

    def is_last_turn(self) -> bool:
        """Whether the caller will ask no more after this, as far as the harness can know."""
        return False

    def seconds_unread(self) -> float | None:
        """For a live reply that arrives only as its caller reads it: the time since it last moved."""
        return None

    def with_model(self, model: ModelChoice) -> Call:
        """This call, to another model."""
        return self

    def objection_to(self, turn: Turn) -> str | None:
        """Why a recorded turn will not do for this caller, although its request matches."""
        return None

    def pieces_within(self, marks: list[int]) -> list[int]:
        """For each of the marks that `on_arrival` was given, how many pieces of a replay come up to there."""
        return marks

    def show(self, text: str, chunks: list[int], pauses: Sequence[Pause]) -> Flow[None]:
        """Give a caller that streams the beginning of a reply, in pieces of these lengths."""
        yield from ()

    def take_back(self, reason: str) -> None:
        """Tell a caller that streams to discard what it was shown."""


@dataclass(slots=True)
class Response:
    """How a call ended. With an `error`, `reply` holds whatever had arrived by then."""

    reply: Reply
    error: BaseException | None = None
    failure: Failure | None = None
    """The error as it is stored. An error with no failure is an outage, which is never stored."""
    chunks: list[int] = field(default_factory=list)
    wire: dict[str, Any] | None = None
    paid: Usage | None = None
    """What this attempt was billed: unpriced if no bill arrived, and None if no real model was asked."""
    may_be_billed: bool = False
    """Whether the model was at work when the call was broken off, so that its bill never arrived."""
    url: str = ""
    """Where that model was asked, as it is stored."""
    pauses: Sequence[Pause] = ()
    """Where a replayed stream waits for what went on beside it."""
    before_end: Callable[[], Flow[None]] | None = None
    """What to wait for before the caller may have the end of the reply. A stream's text is given first."""

    def __post_init__(self) -> None:
        if self.paid is not None and (is_timeout(self.error) or "cut" in (self.wire or ())):
            self.may_be_billed = True
        if self.may_be_billed and self.paid in (None, Usage()):
            self.paid = Usage(unpriced_calls=1)

    @classmethod
    def failed(cls, error: ErrorModel, text: str = "") -> Response:
        failure = None if error.is_outage else Failure(error.kind, str(error), error.status)
        return cls(Reply(assistant_message(text or None), error.usage.copy()), error, failure)

    @classmethod
    def cancelled(cls, error: BaseException, pieces: Sequence[str] = ()) -> Response:
        """The response to a call that was cancelled after these `pieces` of its stream."""
        failure = Failure("cancelled", "The caller cancelled this call.")
        reply = Reply(assistant_message("".join(pieces)), Usage())
        return cls(reply, error, failure, chunks=list(map(len, pieces)), may_be_billed=True)

    @property
    def is_cancelled(self) -> bool:
        return self.failure is not None and self.failure.kind == "cancelled"

    @property
    def is_outage(self) -> bool:
        return self.error is not None and self.failure is None


@dataclass(frozen=True, slots=True)
class Wait:
    """Pause for `seconds`, or until `until` is done if that comes first."""

    seconds: float
    until: Future[None] | None = None


@dataclass(frozen=True, slots=True)
class Pause:
    """What to wait for before the piece of a stream at `position`, counted from 0, is handed over."""

    position: int
    wait: Callable[[], Flow[None]]
    was_reached: bool = False
    """Whether the reader went as far as this piece when it was recorded, for certain."""


def with_pauses(pieces: Iterable[T], pauses: Iterable[Pause]) -> Iterator[T | Pause]:
    """The pieces of a stream, with each pause in its place. The pauses must be in order."""
    to_come = deque(pauses)
    for position, piece in enumerate(pieces):
        while to_come and to_come[0].position <= position:
            yield to_come.popleft()
        yield piece
    yield from to_come


@dataclass(frozen=True, slots=True)
class Await:
    """Await something of the user's, and send its result back."""

    awaitable: Awaitable[Any]


@dataclass(frozen=True, slots=True)
class Send:
    """Ask the real model, and send its `Response` back. Nothing may be yielded after this."""

    call: Call


Flow = Generator[Wait | Await | Send, Any, T]
Proceed = Callable[[Call], Flow[Response]]
ProceedFunction = Callable[[RecordedCall], Flow[Any]]


class Handler(Interceptor):
    """One link of the chain. Its `layer` says where it sits.

    A handler is an `Interceptor` too, for what only our own `Agent` shows: its tools and its toolsets.
    """

    def begin(self, run: ActiveRun) -> None:
        """Take note of a run that begins now."""

    def end(self, run: ActiveRun) -> None:
        """Take note that an `Agent`'s run is over. Another SDK never says so."""

    def expects(self, call: Call) -> bool:
        """Whether `call` is known to be its run's next. This tells apart runs that are alike so far."""
        return False

    def handle(self, call: Call, proceed: Proceed) -> Flow[Response]:
        """Answer `call`, or pass it on with `response = yield from proceed(call)`."""
        return proceed(call)

    def function(self, call: RecordedCall, proceed: ProceedFunction) -> Flow[Any]:
        """Give the result of a call to a `recorded` function, or pass it on so that the function runs."""
        return proceed(call)


class BlockHandler(Handler):
    """A handler that lasts for one `with` block or test, and tells those who ask when that is over."""

    def __init__(self) -> None:
        self._at_finish: list[Callable[[], None]] = []

    def at_finish(self, callback: Callable[[], None]) -> None:
        self._at_finish.append(callback)

    def finish(self) -> None:
        while self._at_finish:
            self._at_finish.pop()()


def chain(handlers: Sequence[Handler]) -> Proceed:
    """`handlers`, outermost first, joined into one function of a call."""
    proceed: Proceed = _send
    for handler in reversed(handlers):
        if type(handler).handle is not Handler.handle:
            proceed = partial(handler.handle, proceed=proceed)
    return proceed


def _send(call: Call) -> Flow[Response]:
    response: Response = yield Send(call)
    return response
