"""One use of a cassette file, from its first call to its result."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol, TypeVar

from agentroute.models.base import ToolSchema
from agentroute.usage import Usage

from ..calls.chain import Call, Response
from ..calls.errors import FORKED
from ..calls.log import RunLog
from ..calls.runs import ActiveRun
from ..config import Mode
from ..files import shown
from ..text import one_line
from ..transcript.model import Exchange, FunctionRecord, RequestDelta, RunRecord, Transcript, Turn
from . import misses
from .cursor import RunCursor
from .errors import Difference, ErrorCassette, ErrorCassetteMiss, ErrorCassetteWrite
from .matching import Matcher
from .outages import http_outage
from .policy import CassettePolicy, CassetteResult, Ending, Fits
from .recordings import Recordings
from .saving import drop_needless_marks, merged

__tracebackhide__ = True

ErrorT = TypeVar("ErrorT", bound=ErrorCassette)


class HttpLog(Protocol):
    """The plain HTTP of one tool call, or that made outside any tool."""

    def finish(self) -> list[Exchange]:
        """Every exchange that was used. A response that is still open is taken as far as it was read."""


class CassetteSession:
    """Finds each call's recording, keeps what was paid for, and at the end decides what is saved.

    A `Cassette` makes one, and its handlers and the HTTP hooks call it from any thread. The file is read at
    the first call, and `close` ends the session for good. `lock` guards all its state, the recordings' and
    that of its `HttpLog`s. It is never held while a call is in flight.
    """

    def __init__(self, path: Path, mode: Mode, matcher: Matcher, policy: CassettePolicy, log: RunLog) -> None:
        self.path = path
        self.matcher = matcher
        self.policy = policy
        self.lock = threading.RLock()
        self._pid = os.getpid()
        self._log = log
        self._recordings = Recordings(path, mode, matcher, policy)
        self._cursors: dict[ActiveRun, RunCursor] = {}
        self._nested: set[RunCursor] = set()
        self._http: HttpLog | None = None
        self._toolsets: dict[str, list[ToolSchema]] = {}
        self._functions: list[FunctionRecord] = []
        self._spent = Usage()
        self._problems: list[ErrorCassette] = []
        self._tool_outage: str | None = None
        self._refusal_advice: Callable[[list[str]], str] | None = None
        self._keeps_unplayed = policy.is_shared
        self._is_changed = False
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
        return sum(cursor.replayed_calls for cursor in list(self._cursors.values()))

    def unplayed(self) -> Usage:
        return misses.unplayed_usage(self.stored, list(self._cursors.values()))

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
        with self.lock:
            try:
                if not self._is_loaded:
                    self._recordings.load(keeps_unplayed=self._keeps_unplayed)
                    self._is_loaded = True
            except ErrorCassette as error:
                raise self.problem(error) from None

    def keep_unplayed(self) -> None:
        """From now on, only add what is missing to the file: drop nothing, and renew nothing."""
        with self.lock:
            self._keeps_unplayed = True
            if self.mode == "all":
                self._recordings.mode, self._is_loaded = "missing", False

    def replay_only(self, advice: Callable[[list[str]], str]) -> None:
        """From now on, send nothing. A request with no answer is then no miss, and gets `advice` instead."""
        with self.lock:
            self._recordings.mode, self._keeps_unplayed = "none", True
            self._refusal_advice = advice

    # Model calls.

    def cursor(self, run: ActiveRun) -> RunCursor | None:
        """The place of a run that has made a call through this session."""
        return self._cursors.get(run)

    def new_cursor(self, run: ActiveRun) -> RunCursor:
        cursor = self._cursors[run] = RunCursor(run, self._log.predecessor(run), self.matcher)
        if self.is_recording:
            cursor.identified()  # Before any tool can change the deps.
        return cursor

    def find(self, cursor: RunCursor, request: RequestDelta) -> Turn | None:
        """The recorded turn that answers `request`. Without one: None when recording, else a miss."""
        self.open()
        self._recordings.restore_parts(request.config)
        if (turn := cursor.upcoming) and self.matcher.same_ask(turn.request, request, cursor.revealed):
            return turn
        with self.lock:
            if cursor.is_replaying and (run := self._take(cursor, request)):
                cursor.source = run
                return cursor.upcoming
            if self.is_recording:
                return None
            difference = misses.difference_of(cursor, request, self._recordings, self.matcher, self.policy)
        raise self.miss(f"{cursor.kept.agent}, turn {cursor.played + 1},", difference)

    def runs_on_offer(self) -> list[RunRecord]:
        """The recorded runs that no live run has taken yet."""
        self.open()
        with self.lock:
            return self._recordings.index.free()

    def has_new_agent_turns(self) -> bool:
        """Whether an agent under test has had a reply that was not recorded in format 1."""
        runs = [cursor.kept for cursor in list(self._cursors.values()) if cursor.kept.role == "agent"]
        return any(turn.has_time for run in runs for turn in run.turns)

    def record(self, cursor: RunCursor, request: RequestDelta, call: Call, response: Response) -> None:
        """Keep what a live call brought, and count what it cost."""
        with self.lock:
            if response.paid:
                self._spent.add(response.paid)
            if response.is_outage:
                cursor.outage = response.error
            elif response.failure and response.failure.kind == "cancelled":
                if not self._is_closed:  # It stays out of the journal, since Ctrl-C cancels calls too.
                    cursor.record(request, call, response, self.policy.clock())
                    self._is_changed = True
            else:
                cursor.record(request, call, response, self.policy.clock())
                self.journal_turn(cursor)

    def journal_turn(self, cursor: RunCursor) -> None:
        """Write a run's latest turn to the journal, or write it again with a tool's result."""
        with self.lock:
            self.open()
            self._is_changed = True
            try:
                self._recordings.journal_turn(cursor)
            except ErrorCassette as error:
                raise self.problem(error) from None

    def count_spent(self, usage: Usage) -> None:
        """Count as this cassette's what a block inside it paid."""
        with self.lock:
            self._spent.add(usage)

    # Tools.

    def nest(self, cursors: Iterable[RunCursor]) -> list[RunRecord]:
        """Hand over the runs that a `recorded=True` tool made, to be stored inside its result instead."""
        with self.lock:
            nested = set(cursors)
            self._nested |= nested
            return [each.finished() for each in self._sound_cursors() if each in nested] if nested else []

    def show_in_trace(self, run: ActiveRun) -> None:
        """List a run that a replayed tool made when it was recorded."""
        self._log.begin(run)

    def use_toolset(self, name: str, tools: list[ToolSchema]) -> None:
        self._toolsets[name] = tools

    def note_change(self) -> None:
        """Have the file saved although no model call was new."""
        self._is_changed = True

    def note_tool_outage(self, description: str) -> None:
        self._tool_outage = self._tool_outage or description

    # Functions that are marked `recorded`.

    def functions(self) -> list[FunctionRecord]:
        return self._recordings.functions()

    def use_function(self, call: FunctionRecord) -> None:
        """Give a call its place in what is saved. A live one is saved only if `keep_function` follows."""
        self._functions.append(call)

    def keep_function(self, call: FunctionRecord, cursors: list[RunCursor]) -> None:
        """Keep a live call that has ended, with the runs that it made."""
        with self.lock:
            call.runs, call.recorded_at = self.nest(cursors), self.policy.clock()
            try:
                if not self._is_closed:
                    self._recordings.journal_function(call)
            except ErrorCassette as error:
                raise self.problem(error) from None

    # Plain HTTP outside any tool.

    def http_log(self, make: Callable[[], HttpLog]) -> HttpLog:
        with self.lock:
            self._http = self._http or make()
            return self._http

    def exchanges(self) -> list[Exchange]:
        return self._recordings.exchanges()

    def adopt(self, fits: Fits) -> bool:
        with self.lock:
            return self._recordings.adopt(fits)

    def journal_exchange(self, exchange: Exchange) -> None:
        with self.lock:
            try:
                if not self._is_closed:
                    self._recordings.journal_exchange(exchange)
            except ErrorCassette as error:
                raise self.problem(error) from None

    # What went wrong.

    def problem(self, error: ErrorT) -> ErrorT:
        """Keep `error`, so that it counts even if the application catches it."""
        self._problems.append(error)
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
        return self.first_problem() or self._not_saved(self._model_outage())

    # The end.

    def close(self, ending: Ending) -> CassetteResult:
        """Save the file if `ending` allows, and let go of it. A failure to save is in the result."""
        http = self._http.finish() if self._http else []
        with self.lock:
            self._is_closed = True
            if ending in ("crashed", "skipped in part") or any(
                run.is_faulted for run in self._log.in_order()
            ):
                self._keeps_unplayed = True
            error, outage = self._reason_not_to_save(ending, http)
            transcript, is_saved = self.stored, False
            try:
                try:
                    if self._recordings.has_journal and not error and ending not in ("failed", "stopped"):
                        transcript, is_saved = self._save(http), True
                finally:
                    self._recordings.close(is_saved=is_saved, has_failed=ending == "failed" and not error)
            except ErrorCassette as failure:
                error = self.problem(failure)
            except OSError as failure:
                error = self.problem(ErrorCassetteWrite(f"{shown(self.path)} cannot be saved: {failure}."))
            is_sound_replay = ending in ("passed", "graded down") and not (error or self.is_recording)
            unplayed = self.unplayed().model_calls if is_sound_replay and not self._keeps_unplayed else 0
            return CassetteResult(
                self.path,
                self.is_recording,
                is_saved,
                error,
                outage,
                self.replayed(),
                self._spent,
                unplayed,
                transcript,
            )

    def _reason_not_to_save(
        self, ending: Ending, http: list[Exchange]
    ) -> tuple[ErrorCassette | None, str | None]:
        """The error of this use, and the outage behind it if there was one."""
        if problem := self.first_problem():
            return problem, None
        if ending == "imported":
            for cursor in self._cursors.values():
                cursor.outage = None
        outage = self._model_outage()
        if not outage and self.is_recording and ending in ("graded down", "crashed"):
            used = Transcript([cursor.kept for cursor in self._sound_cursors()], http)
            outage = http_outage(self.stored or Transcript(), used) or self._tool_outage
        return self._not_saved(outage), outage

    def _model_outage(self) -> str | None:
        """The failure of a provider that ended a run. With that run left out, the replay would miss."""
        outages = (cursor.outage for cursor in list(self._cursors.values()))
        return next((str(outage) or type(outage).__name__ for outage in outages if outage), None)

    def _not_saved(self, outage: str | None) -> ErrorCassette | None:
        if outage is None:
            return None
        return ErrorCassette(
            f"{shown(self.path)} was not saved, because a call failed: {outage}\n"
            "  Record again: what was paid for is kept."
        )

    def _take(self, cursor: RunCursor, request: RequestDelta) -> RunRecord | None:
        index = self._recordings.index
        found = index.take(cursor, request)
        if found is None and self._recordings.adopt(misses.opens_with(request, self.matcher)):
            found = index.take(cursor, request)
        return found

    def _sound_cursors(self) -> list[RunCursor]:
        """The cursors of the runs that have something to save, in conversation order."""
        cursors = (self._cursors.get(run) for run in self._log.in_order())
        return [cursor for cursor in cursors if cursor and cursor.kept.turns and not cursor.outage]

    def _needs_saving(self, old: Transcript, http: list[Exchange]) -> bool:
        if self._is_changed or self._recordings.needs_saving or self.mode == "all":
            return True
        in_file = set(old.runs)
        if any(cursor.source and cursor.source not in in_file for cursor in self._cursors.values()):
            return True
        used, known = [*http, *self._functions], [*old.http, *old.functions]
        if set(map(id, used)) - set(map(id, known)):
            return True
        has_leftovers = self.unplayed() != Usage() or len(used) != len(known)
        return has_leftovers and not self._keeps_unplayed

    def _save(self, http: list[Exchange]) -> Transcript | None:
        """Bring the file up to date, and return what it then holds."""
        if self._keeps_unplayed:
            self._recordings.load_what_must_be_kept()
        old = self.stored or Transcript()
        if not self._needs_saving(old, http):
            return self.stored
        cursors = [cursor for cursor in self._sound_cursors() if cursor not in self._nested]
        if self._keeps_unplayed:
            # A run that only played a part of its recording adds nothing to it.
            cursors = [cursor for cursor in cursors if cursor.used_up or not cursor.is_replaying]
        new = Transcript([cursor.finished() for cursor in cursors], http, self._toolsets, self.policy.owner)
        new.functions = [call for call in self._functions if call.recorded_at]
        if self._keeps_unplayed:
            continued = {cursor.used_up for cursor in cursors if cursor.used_up}
            new = merged(old, new, continued, self.matcher, self._recordings.oldest_date())
        drop_needless_marks(new, self.matcher)
        if new.runs or new.http or new.functions:
            self._recordings.write(new)
            return new
        if not self._keeps_unplayed:
            self._recordings.delete()
        return None
