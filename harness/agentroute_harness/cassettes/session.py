"""One use of a cassette file, from its first call to its result."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

from agentroute.usage import Usage

from ..calls.chain import Call, Response
from ..calls.errors import FORKED
from ..calls.log import RunLog
from ..calls.runs import ActiveRun
from ..config import Mode
from ..files import shown
from ..text import one_line
from ..transcript.contents import every_run
from ..transcript.model import Exchange, FunctionRecord, RequestDelta, RunRecord, Transcript, Turn
from . import misses
from .closing import EndedSession, outage_error
from .cursor import RunCursor
from .deps_watch import DepsWatch
from .errors import Difference, ErrorCassette, ErrorCassetteMiss, ErrorCassetteWrite
from .matching import Matcher
from .policy import CassettePolicy, CassetteResult, Ending, Fits
from .recordings import Recordings
from .timeline import Timeline
from .used import UsedParts

__tracebackhide__ = True

ErrorT = TypeVar("ErrorT", bound=ErrorCassette)


class CassetteSession:
    """Finds each call's recording, and keeps what was paid for until `closing.py` saves it.

    A `Cassette` makes one, and its handlers and the HTTP hooks call it from any thread. The file is read at
    the first call, and `close` ends the session for good. `lock` guards its own state, the recordings' and
    that of each `HttpLog`. It is never held while a call is in flight.
    """

    def __init__(self, path: Path, mode: Mode, matcher: Matcher, policy: CassettePolicy, log: RunLog) -> None:
        self.path = path
        self.matcher = matcher
        self.policy = policy
        self.lock = threading.RLock()
        self._pid = os.getpid()
        self.timeline = Timeline(lambda: bool(log.running_tools()))
        self.used = UsedParts(log)
        self.deps_watch = DepsWatch()
        self._log = log
        self._recordings = Recordings(path, mode, matcher, policy)
        self._spent = Usage()
        self._problems: list[ErrorCassette] = []
        self._refusal_advice: Callable[[list[str]], str] | None = None
        self._keeps_unplayed = policy.is_shared
        self._is_loaded = False
        self._is_closed = False

    # What it is, and how far it has got.

    @property
    def mode(self) -> Mode:
        return self._recordings.mode

    @property
    def is_recording(self) -> bool:
        return self._recordings.mode != "none"

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property
    def stored(self) -> Transcript | None:
        """The file as it was found."""
        return self._recordings.stored

    def spent(self) -> Usage:
        return self._spent

    def replayed(self) -> int:
        return self.used.replayed_calls()

    def unplayed(self) -> Usage:
        return self.used.unplayed(self.stored)

    def open(self) -> None:
        """Load the file if this is its first use, and refuse any use after the end or after a fork."""
        if os.getpid() != self._pid:
            raise ErrorCassette(f"{shown(self.path)} cannot be used here. {FORKED}")
        if self._is_closed:
            raise ErrorCassette(
                f"A call came after {shown(self.path)} was closed. Wait for your threads and tasks."
            )
        if self._is_loaded:
            return
        with self._using_files():
            if not self._is_loaded:
                self._recordings.load(keeps_unplayed=self._keeps_unplayed)
                if self.stored:
                    self.timeline.expect(self.stored)
                self._is_loaded = True  # Last, since other threads go by it without the lock.

    def keep_unplayed(self) -> None:
        """From now on, drop nothing from the file. If others may use it too, renew nothing either."""
        with self.lock:
            self._keeps_unplayed = True
            is_own = self.policy.owner is not None and not self.policy.is_shared
            if self.mode == "all" and not is_own:
                self._recordings.mode, self._is_loaded = "missing", False

    def replay_only(self, advice: Callable[[list[str]], str]) -> None:
        """From now on, send nothing. A request with no answer is then no miss, and gets `advice` instead."""
        with self.lock:
            self._recordings.mode, self._keeps_unplayed = "none", True
            self._refusal_advice = advice

    # Model calls.

    def new_cursor(self, run: ActiveRun) -> RunCursor:
        cursor = RunCursor(run, self._log.predecessor(run), self.matcher)
        self.used.add_cursor(cursor)
        if self.is_recording:
            cursor.identified()  # Before any tool can change the deps.
        return cursor

    def find(self, cursor: RunCursor, request: RequestDelta) -> Turn | None:
        """The recorded turn that answers `request`, if there is one."""
        self.open()
        self._recordings.restore_parts(request)
        if (turn := cursor.upcoming) and self.matcher.same_ask(turn.request, request, cursor.revealed):
            return turn
        with self._using_files():
            if cursor.is_replaying and (run := self._take(cursor, request)):
                cursor.source = run
                return cursor.upcoming
        return None

    def has_several_runs_for(self, request: RequestDelta) -> bool:
        self.open()
        with self.lock:
            return self._recordings.index.has_several_for(request)

    def miss_of(self, cursor: RunCursor, request: RequestDelta) -> ErrorCassette:
        """The error for a model call to which `find` has no answer."""
        with self._using_files():
            difference = misses.difference_of(cursor, request, self._recordings, self.matcher, self.policy)
        return self.miss(f"{cursor.kept.agent}, turn {cursor.played + 1},", difference)

    def runs_on_offer(self) -> list[RunRecord]:
        """The recorded runs that no live run has taken yet."""
        self.open()
        with self.lock:
            return self._recordings.index.free()

    def runs_in_file(self) -> list[RunRecord]:
        """The runs of the file as it was found, also where it is being renewed."""
        with self.lock:
            self._recordings.load_what_must_be_kept()
            return list(every_run(self.stored)) if self.stored else []

    def has_new_agent_turns(self) -> bool:
        """Whether an agent under test has had a reply that was not recorded in format 1."""
        runs = [cursor.kept for cursor in self.used.cursors() if cursor.kept.role == "agent"]
        return any(turn.has_time for run in runs for turn in run.turns)

    def room_for(self, request: RequestDelta) -> AbstractContextManager[None]:
        """Surrounds a live call, so that its turn can be kept even if the disk fills meanwhile."""
        return self._recordings.room_for(request)

    def record(self, cursor: RunCursor, request: RequestDelta, call: Call, response: Response) -> None:
        """Keep what a live call brought, and count what it cost."""
        with self.lock:
            if response.paid:
                self._spent.add(response.paid)
            if response.is_outage:
                cursor.outage = response.error
            elif response.is_cancelled:
                if not self._is_closed:  # It stays out of the journal, since Ctrl-C cancels calls too.
                    cursor.record(request, call, response, self.policy.clock())
                    self.used.note_change()
            else:
                cursor.record(request, call, response, self.policy.clock())
                self.journal_turn(cursor)

    def journal_turn(self, cursor: RunCursor) -> None:
        """Write a run's latest turn to the journal, or write it again with a tool's result."""
        with self.lock:
            self.open()
            self.used.note_change()
            with self._using_files():
                self._recordings.journal_turn(cursor)

    def count_spent(self, usage: Usage) -> None:
        """Count as this cassette's what a block inside it paid."""
        with self.lock:
            self._spent.add(usage)

    # Tools and functions that are marked `recorded`.

    def show_in_trace(self, run: ActiveRun) -> None:
        """List a run that a replayed tool or function made when it was recorded."""
        self._log.begin(run)

    def functions(self) -> list[FunctionRecord]:
        return self._recordings.functions()

    def keep_function(self, call: FunctionRecord, cursors: list[RunCursor]) -> None:
        """Keep a live call that has ended, with the runs that it made."""
        with self._using_files():
            call.runs, call.recorded_at = self.used.nest(cursors), self.policy.clock()
            if not self._is_closed:
                self._recordings.journal_function(call)

    # Plain HTTP outside any tool.

    def exchanges(self) -> list[Exchange]:
        return self._recordings.exchanges()

    def adopt(self, fits: Fits) -> bool:
        with self._using_files():
            return self._recordings.adopt(fits)

    def journal_exchange(self, exchange: Exchange) -> None:
        with self._using_files():
            if not self._is_closed:
                self._recordings.journal_exchange(exchange)

    # What went wrong.

    def problem(self, error: ErrorT) -> ErrorT:
        """Keep `error`, so that it counts even if the application catches it."""
        self._problems.append(error)
        self.timeline.give_up()
        if isinstance(error, ErrorCassetteWrite):  # Any further reply, in any cassette, would be lost.
            self.policy.spend.stop(error)
        return error

    def miss(self, subject: str, difference: Difference) -> ErrorCassette:
        """The error for a request that is not in the cassette. It is kept as a problem."""
        subject = one_line(subject, 200)
        if self._refusal_advice:
            advice = self._refusal_advice(self._log.running_tools())
            return self.problem(ErrorCassette(f"{subject} cannot be answered: {advice}"))
        miss = ErrorCassetteMiss(subject, shown(self.path), difference, self.policy.command)
        if not self._problems:
            misses.add_estimate(miss, self.stored, self.unplayed())
        return self.problem(miss)

    def first_problem(self) -> ErrorCassette | None:
        """The first error that this session raised. Those that followed most likely came of it."""
        first = self._problems[0] if self._problems else None
        if isinstance(first, ErrorCassetteMiss):
            misses.add_estimate(first, self.stored, self.unplayed())  # Other runs may have played on since.
        return first

    def error(self) -> ErrorCassette | None:
        """Why this use must count as failed so far, even though the application may have carried on."""
        return self.first_problem() or outage_error(self.path, self.used.model_outage())

    # The end.

    def close(self, ending: Ending) -> CassetteResult:
        """Save the file if `ending` allows, and let go of it. A failure to save is in the result."""
        http = self.used.http.finish() if self.used.http else []
        with self.lock:
            self._is_closed = True
            self.timeline.close()
            is_partial = ending in ("crashed", "skipped in part") or self._log.has_faulted_run()
            ended = EndedSession(
                self.path,
                self.policy.owner,
                self._recordings,
                self.matcher,
                self.timeline,
                self.used,
                http,
                self._spent,
                keeps_unplayed=self._keeps_unplayed or is_partial,
            )
            result = ended.finish(ending, self.first_problem())
        if isinstance(result.error, ErrorCassetteWrite):
            self.problem(result.error)
        return result

    @contextmanager
    def _using_files(self) -> Iterator[None]:
        """Hold the lock, and keep a failure to read or write as a problem."""
        with self.lock:
            try:
                yield
            except ErrorCassette as error:
                raise self.problem(error) from None

    def _take(self, cursor: RunCursor, request: RequestDelta) -> RunRecord | None:
        index = self._recordings.index
        found = index.take(cursor, request)
        if found is None and self._recordings.adopt(misses.opens_with(request, self.matcher)):
            found = index.take(cursor, request)
        return found
