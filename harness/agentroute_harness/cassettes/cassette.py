"""`use_cassette`, and the `Cassette` that it gives."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from agentroute.models.base import ModelChoice, Price
from agentroute.usage import Usage

from ..calls import current
from ..calls.chain import Handler, in_live_call
from ..calls.ctrl_c import LandingCtrlC
from ..calls.deadlines import Deadline
from ..calls.handlers import refusal_for_all
from ..calls.log import RunLog
from ..calls.override import ModelOverride, OneAgentsModel
from ..calls.prices import GivenPrices
from ..calls.spend import SpendGuard
from ..calls.timers import take_unwatched
from ..calls.work import Work, is_permit
from ..config import (
    Config,
    Mode,
    check_fields,
    check_hosts,
    check_mode,
    compile_ignores,
    mode_from_environment,
)
from ..files import shown
from ..secrets import Scrubber
from ..text import count
from ..transcript.model import Role
from ..transcript.trace import Trace
from .errors import ErrorCassette
from .functions import FunctionRecorder
from .handlers import Recorder, Replayer
from .matching import Matcher
from .policy import CassettePolicy, CassetteResult, Ending
from .runner import CassetteRunner
from .session import CassetteSession
from .tools import ToolRecorder, nested_runs

__tracebackhide__ = True

_NO_SETTINGS = Config(Path(), Path())


class UnplayedWarning(UserWarning):
    """A cassette holds calls that the code no longer makes.

    Example:
        warnings.simplefilter("error", UnplayedWarning)  # Fail a block that leaves calls unplayed.
    """


class Cassette:
    """One use of a cassette file: what the `cassette` fixture and `use_cassette` give.

    It lasts for one block, test or eval case, and can still be read afterwards. Only `path`, `trace`,
    `replayed`, `unplayed` and `spent` are public. The rest is for whatever opens and closes it.

    Example:
        with use_cassette("cassettes/hello.yaml") as cassette:
            agent.run("Hello")
        assert cassette.trace.turns == 1
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        record: Mode = "none",
        ignore: Sequence[str] = (),
        ignore_fields: Sequence[str] = (),
        ignore_hosts: Sequence[str] = (),
        record_hosts: Sequence[str] = (),
        prices: Mapping[str, Price] | None = None,
        model: ModelChoice | OneAgentsModel | None = None,
        policy: CassettePolicy | None = None,
        covers_http: bool = True,
    ) -> None:
        policy = policy or CassettePolicy()
        self.path = (path if isinstance(path, Path) else Path(path)).absolute()
        self.record_hosts = check_hosts(record_hosts, "record_hosts")
        self.ignore_hosts = check_hosts(ignore_hosts, "ignore_hosts")
        self.scrubber = Scrubber()
        self._covers_http = covers_http
        self._log = RunLog(self.scrubber)
        matcher = Matcher(self.scrubber, compile_ignores(ignore), check_fields(ignore_fields))
        self.session = session = CassetteSession(self.path, check_mode(record), matcher, policy, self._log)
        self._replayer = Replayer(session)
        self.handlers: list[Handler] = [
            *([] if model is None else [ModelOverride(model)]),
            self._log,
            *([GivenPrices(prices)] if prices else []),
            self._replayer,
            SpendGuard(policy.spend),
            Recorder(session),
            ToolRecorder(session),
            FunctionRecorder(session),
        ]
        for deadline in take_unwatched():
            self.watch_deadline(deadline)

    @property
    def trace(self) -> Trace:
        """What the agents under test have done so far."""
        return self._log.trace()

    @property
    def replayed(self) -> int:
        """The number of model calls answered from a recording."""
        return self.session.replayed()

    @property
    def spent(self) -> Usage:
        """The model calls paid for now."""
        return self.session.spent()

    @property
    def unplayed(self) -> int:
        """The number of recorded model calls that nothing has asked for."""
        return self.session.unplayed().model_calls

    @property
    def is_recording(self) -> bool:
        return self.session.is_recording

    @property
    def covers_http(self) -> bool:
        """Whether HTTP that is made outside any agent is recorded too."""
        return self._covers_http

    def trace_of(self, role: Role) -> Trace:
        """What the runs of one role, such as the judges, have done so far."""
        return self._log.trace(role)

    def has_running_tools(self) -> bool:
        return bool(self._log.running_tools())

    def watch_deadline(self, deadline: Deadline) -> None:
        if nested_runs(self.session) is None:  # What a recorded tool or function does is not done again.
            self.session.timeline.watch_deadline(deadline)

    def watch_work(self, work: Work) -> None:
        if nested_runs(self.session) is None and not in_live_call.get():  # Nor is what a custom model does.
            if is_permit(work.place) and self.path.exists():  # Its turn may be before the first call.
                with suppress(ErrorCassette):  # That call says what is wrong.
                    self.session.open()
            self.session.timeline.watch_work(work)

    def cover_http(self) -> None:
        self._covers_http = True

    def replay_only(self, advice: Callable[[list[str]], str]) -> None:
        self.session.replay_only(advice)

    def keep_problem(self, error: ErrorCassette) -> None:
        self.session.problem(error)

    def owns_thread(self) -> bool:
        """Whether the calling thread works for this cassette. Raises if it could be any of several."""
        try:
            return self in current.cassettes.here()
        except current.NoActiveBlock as error:
            raise refusal_for_all(str(error)) from None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make this the cassette of the block, and of the tasks and tools started in it."""
        current.cassettes.enter(self)
        try:
            yield
        finally:
            current.cassettes.exit(self)

    def close(self, ending: Ending) -> CassetteResult:
        """End this use, and save the file if `ending` allows. Whatever went wrong is in the result."""
        try:
            self._replayer.finish()
        except ErrorCassette as error:  # A stream that was still open could not be kept.
            self.keep_problem(error)
        if self._has_only_functions():
            # A plain test of a `recorded` function is to run it each time, so nothing is kept.
            self.session.used.forget_functions()
            ending = "passed"
        result = self.session.close(ending)
        if on_close := self.session.policy.on_close:
            on_close(result)
        return result

    def _has_only_functions(self) -> bool:
        """Whether nothing asked for this cassette, and it has never held more than calls to functions."""
        session = self.session
        if self._covers_http or not session.used.has_only_functions() or session.stored:
            return False
        return not session.runs_on_offer()

    def __repr__(self) -> str:
        return f"Cassette({shown(self.path)!r}, record={self.session.mode!r})"


@contextmanager
def use_cassette(
    path: str | os.PathLike[str],
    *,
    record: Mode | None = None,
    ignore: Sequence[str] = (),
    ignore_fields: Sequence[str] = (),
    ignore_hosts: Sequence[str] = (),
    record_hosts: Sequence[str] = (),
    model: ModelChoice | None = None,
) -> Iterator[Cassette]:
    """Replay the block's model calls from `path`, or record them there.

    Example:
        with use_cassette("cassettes/hello.yaml", record="missing"):
            agent.run("Hello")

    Args:
        record: "none" only replays, "missing" pays for what no longer matches, and "all" for everything.
            The default is what pytest's flags or AGENTROUTE_RECORD say, else "none".
        ignore: Regular expressions for text that plays no part in matching.
        ignore_fields: Fields of a model request, such as "max_tokens", that play no part in matching.
        ignore_hosts: Hosts whose HTTP is passed through and never stored. A model call never is.
        record_hosts: Loopback hosts whose HTTP is recorded rather than passed through.
        model: Replaces the model of every agent.
    """
    if isinstance(current.runner, CassetteRunner):
        config, policy = current.runner.block_defaults()
    else:
        config, policy, record = _NO_SETTINGS, CassettePolicy(), record or mode_from_environment()
    options = config.cassette_options(
        record,
        ignore=ignore,
        ignore_fields=ignore_fields,
        ignore_hosts=ignore_hosts,
        record_hosts=record_hosts,
    )
    cassette = Cassette(path, **options, model=model, policy=policy)
    try:
        cassette.session.open()
        with LandingCtrlC(policy.spend) if cassette.is_recording else nullcontext(), cassette.in_use():
            yield cassette
    except BaseException as error:
        ending = policy.block_ending(error)
        result = cassette.close(ending)
        if result.error and ending != "stopped" and not (ending == "failed" and result.outage):
            # Whatever else went wrong came of this, and the frames in between are the library's.
            raise result.error.with_traceback(None) from None
        raise
    ending = policy.block_ending(None)
    result = cassette.close(ending)
    if ending in ("failed", "stopped"):
        return
    if result.error:
        raise result.error.with_traceback(None)
    if result.unplayed:
        calls = count(result.unplayed, "unplayed call")
        message = f"{shown(result.path)} has {calls}. Recording again drops them."
        warnings.warn(message, UnplayedWarning, stacklevel=3)
