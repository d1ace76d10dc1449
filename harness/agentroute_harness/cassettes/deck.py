"""One use of a cassette file: what it offers, what was played or paid for, and what is saved at the end."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from agentroute.models.base import ToolSchema
from agentroute.usage import Usage

from ..config import Mode
from ..files import shown
from ..text import one_line
from ..transcript.model import Exchange, RequestDelta, RunRecord, Transcript, usage_of, with_nested
from ..transcript.tracer import Node, Tracer
from .errors import Difference, ErrorCassette, ErrorCassetteMiss
from .files.renewal import is_renewed, note_renewed
from .files.storage import read_tape, write_tape
from .matching import Matcher
from .outages import tool_outage
from .playhead import Playhead
from .policy import CassettePolicy
from .saving import added_to, drop_needless_marks
from .shelf import Shelf

if TYPE_CHECKING:
    from ..http.traffic import Traffic
    from .explain import Explainer
    from .files.journal import Journal

__tracebackhide__ = True

ErrorT = TypeVar("ErrorT", bound=ErrorCassette)


class Deck:
    def __init__(
        self, file: str | Path, mode: Mode, matcher: Matcher, tracer: Tracer, terms: CassettePolicy
    ) -> None:
        self.file = file
        """Absolute. A replay that goes well needs no `path`, which is slow to make."""
        self.mode = mode
        self.is_recording = mode != "none"
        self.matcher = matcher
        self.tracer = tracer
        self.terms = terms
        self.tape: Transcript | None = None
        """The file as it was found."""
        self.spent = Usage()
        self.problems: list[ErrorCassette] = []
        """Every error raised so far, so that one which the application caught still counts."""
        self.http: list[Exchange] = []
        """The exchanges used outside any tool."""
        self.traffic: Traffic | None = None
        """Made at the first HTTP request."""
        self.running_tools: set[object] = set()
        self.toolsets: dict[str, list[ToolSchema]] = {}
        self.date: str | None = None
        """The date to put on new recordings, when they were not made today."""
        self.tool_failure: str | None = None
        self.is_changed = False
        self.is_loaded = False
        self.is_closed = False
        self.has_passed = False
        self.prunes = not terms.is_shared
        """Whether saving drops the recordings that were not played."""
        self.lock = threading.RLock()
        self._shelf = Shelf(matcher)
        self._playheads: dict[Node, Playhead] = {}
        self._nested: set[Playhead] = set()
        self._from_file: set[RunRecord] = set()
        self._journal: Journal | None = None
        self._cure: str | None = None
        self._around = ExitStack()

    @cached_property
    def path(self) -> Path:
        return self.file if isinstance(self.file, Path) else Path(self.file)

    def require_open(self) -> None:
        """Load the file on first use, and refuse any use after the end."""
        if self.is_closed:
            raise ErrorCassette(
                f"A call came after {shown(self.path)} was closed. Wait for your threads and tasks."
            )
        if not self.is_loaded:
            with self.lock:
                try:
                    if not self.is_loaded:
                        self._load()
                except ErrorCassette as error:
                    raise self.problem(error) from None

    def stop_recording(self, cure: str) -> None:
        """Only replay from now on. A request with no answer is then no miss, and its error advises `cure`."""
        with self.lock:
            self.mode, self.is_recording, self.prunes = "none", False, False
            self._cure = cure

    def only_add(self) -> None:
        """Record what is missing, and neither drop nor renew anything."""
        with self.lock:
            self.prunes = False
            if self.mode == "all":
                self.mode, self.is_loaded = "missing", False
                self.require_open()

    def today(self) -> str:
        return self.date or datetime.now(UTC).date().isoformat()

    def begin(self, node: Node, deps: object = None) -> Playhead:
        playhead = self._playheads[node] = Playhead(self, node, deps)
        return playhead

    def take(self, playhead: Playhead, ask: RequestDelta) -> RunRecord | None:
        """Move a run to a recording that has its turns so far and goes on with `ask`."""
        with self.lock:
            played = playhead.used.turns
            found = self._shelf.take(played, ask, playhead.revealed, playhead.identity)
            if found is None and self.inherit(self._opens_with(ask)):
                found = self._shelf.take(played, ask, playhead.revealed, playhead.identity)
            if found:
                if playhead.source:
                    self._shelf.put_back(playhead.source)
                self.is_changed = self.is_changed or found not in self._from_file
            return found

    def inherit(self, fits: Callable[[Transcript], bool]) -> bool:
        """For a test with no file yet: take over a cassette that fits and whose own test is gone."""
        if self.mode != "missing" or self.tape or not self.terms.predecessor:
            return False
        if tape := self.terms.predecessor(fits):
            self._offer(tape)
            self.is_changed = True
        return bool(tape)

    def exchanges(self) -> list[Exchange]:
        """Those on offer to HTTP made outside any tool."""
        oldest = self._oldest_date()
        kept = [each for each in self.tape.http if each["date"] >= oldest] if self.tape else []
        return kept + (self._journal.http if self._journal else [])

    def save_exchange(self, exchange: Exchange) -> None:
        """Put an exchange that was just made outside any tool in the journal."""
        with self.lock:
            if self._journal and not self.is_closed:
                self._journal.save_exchange(exchange)
                if self.terms.on_journal:
                    self.terms.on_journal(self.path)

    def admit(self) -> None:
        """Raise unless a live call may be made now."""
        try:
            self.terms.spend.admit()
        except ErrorCassette as error:
            raise self.problem(error) from None

    def charge(self, usage: Usage) -> None:
        self.count_spent(usage)
        self.terms.spend.charge(usage)

    def count_spent(self, usage: Usage) -> None:
        with self.lock:
            self.spent.add(usage)

    def save_turn(self, playhead: Playhead) -> None:
        """Put a run's latest turn in the journal."""
        with self.lock:
            self.require_open()
            assert self._journal
            self.is_changed = True
            self._journal.save(playhead.used, len(playhead.used.turns) - 1, continues=playhead.used_up)
            if self.terms.on_journal:
                self.terms.on_journal(self.path)

    def nest(self, playheads: Iterable[Playhead]) -> list[RunRecord]:
        """Give up runs to the recorded tool call that made them, in conversation order."""
        with self.lock:
            nested = set(playheads)
            self._nested |= nested
            return [head.used for head in self._in_order() if head in nested] if nested else []

    def problem(self, error: ErrorT) -> ErrorT:
        self.problems.append(error)
        return error

    def miss(self, subject: str, difference: Difference) -> ErrorCassette:
        if self._cure:
            return self.problem(ErrorCassette(f"{one_line(subject, 200)} cannot be answered: {self._cure}"))
        miss = ErrorCassetteMiss(one_line(subject, 200), shown(self.path), difference, self.terms.command)
        if not self.problems:
            self._estimate(miss)
        return self.problem(miss)

    def explainer(self) -> Explainer:
        from .explain import Explainer

        return Explainer(self.matcher)

    def explain_opening(self, agent: str, ask: RequestDelta) -> Difference:
        if self.tape is None:
            if old := self.terms.predecessor and self.terms.predecessor(self._opens_with(ask)):
                cure = f"It looks renamed from {one_line(old.owner or '', 200)}: recording it costs nothing."
                return Difference("There is no cassette under this name yet.", cure=cure)
            return Difference("There is no cassette yet.")
        with self.lock:
            return self.explainer().opening(agent, ask, self._shelf.free(), list(self._shelf.taken))

    def replayed(self) -> int:
        return sum(playhead.played for playhead in self._playheads.values())

    def unplayed(self) -> Usage:
        """The tally of the file's model calls that were not asked for."""
        played = {head.source: head.played for head in list(self._playheads.values())}
        runs = self.tape.runs if self.tape else []
        left = [
            RunRecord(run.agent, run.turns[played.get(run, 0) :])
            for run in runs
            if played.get(run) != len(run.turns)
        ]
        return usage_of(left) if left else Usage()

    def verdict(self) -> ErrorCassette | None:
        """Why this use must count as failed, even though the application may have carried on."""
        if self.problems:
            first = self.problems[0]
            if isinstance(first, ErrorCassetteMiss):
                self._estimate(first)
            return first
        if outage := self.outage():
            return ErrorCassette(
                f"{shown(self.path)} was not saved, because a call failed: {outage}\n"
                "  Record again: what was paid for is kept."
            )
        return None

    def outage(self) -> Exception | None:
        """A failure of the provider that ended a run. With that run left out, the replay would miss."""
        return next((head.outage for head in list(self._playheads.values()) if head.outage), None)

    def tool_outage(self) -> str | None:
        if self.traffic:
            self.traffic.settle()
        used = Transcript([head.used for head in self._in_order()], self.http)
        return tool_outage(self.tape or Transcript(), used) or (
            self.tool_failure and f"A tool failed: {self.tool_failure}"
        )

    def forgive_outages(self) -> None:
        """Have each run saved as far as it got."""
        for head in self._playheads.values():
            head.outage = None

    def close(self, *, passed: bool, interrupted: bool = False) -> None:
        if self.traffic:
            self.traffic.settle()
        with self.lock, self._around:
            self.is_closed, self.has_passed = True, passed and not self.problems
            if self._journal is None:
                return
            sound, saved = not self.problems and not self.outage(), False
            try:
                if passed and sound:
                    self._save()
                    saved = True
            finally:
                self._journal.close(saved=saved, finished=sound and not interrupted and not passed)

    def _load(self) -> None:
        if self.is_recording and self._journal is None:
            from .files.journal import Journal

            if self.terms.around_recording:
                self._around.enter_context(self.terms.around_recording(self.path))
            renewing = self.mode == "all"
            self._journal = Journal(
                self.path, self.matcher.scrubber, wait=self.terms.lock_wait, renewing=renewing
            )
            self._shelf.stock(self._journal.runs)
            if renewing and is_renewed(self.path, self.terms.renewed_after):
                self.mode = "missing"
        # A file that others share is read even when renewing, since their recordings must be kept.
        if (self.mode != "all" or not self.prunes) and (tape := read_tape(self.file)):
            self._offer(tape)
        self.is_loaded = True

    def _offer(self, tape: Transcript) -> None:
        self.tape = tape
        self._from_file = set(tape.runs)
        runs: Iterable[RunRecord] = with_nested(tape.runs) if self.is_recording else tape.runs
        if oldest := self._oldest_date():
            runs = [run for run in runs if all(turn.recorded_at >= oldest for turn in run.turns)]
        self._shelf.stock(runs)

    def _oldest_date(self) -> str:
        """The date before which a recording is made again, or "" when any will do."""
        if self.mode == "all":
            return date.max.isoformat()
        if not self.is_recording or self.terms.max_age is None:
            return ""
        return (datetime.now(UTC) - timedelta(days=self.terms.max_age)).date().isoformat()

    def _estimate(self, miss: ErrorCassetteMiss) -> None:
        unplayed = self.unplayed()
        miss.calls, miss.cost = unplayed.model_calls, unplayed.cost
        if not miss.calls and self.tape and (whole := usage_of(self.tape.runs)).model_calls:
            # A call that is new: at least one, at about what the others cost.
            miss.calls, miss.cost = 1, whole.cost and whole.cost / whole.model_calls

    def _opens_with(self, ask: RequestDelta) -> Callable[[Transcript], bool]:
        return lambda tape: any(self.matcher.same_ask(run.turns[0].request, ask, {}) for run in tape.runs)

    def _in_order(self) -> list[Playhead]:
        heads = (self._playheads.get(node) for node in self.tracer.nodes())
        return [head for head in heads if head and head.used.turns and not head.outage]

    def _save(self) -> None:
        if self.mode == "all" and not self.prunes and self.tape is None:
            with suppress(ErrorCassette):  # A damaged file has nothing to keep.
                self.tape = read_tape(self.path)
        old = self.tape or Transcript()
        has_leftovers = self.unplayed() != Usage() or len(self.http) != len(old.http)
        used, known = ({id(exchange) for exchange in http} for http in (self.http, old.http))
        if not (self.is_changed or used - known or self.mode == "all" or (self.prunes and has_leftovers)):
            return
        heads = [head for head in self._in_order() if head not in self._nested]
        tape = Transcript([head.used for head in heads], self.http, self.toolsets, self.terms.owner)
        if not self.prunes:
            tape = added_to(old, tape, heads, self.matcher, self._oldest_date())
        drop_needless_marks(tape, self.matcher)
        if tape.runs or tape.http:
            write_tape(self.path, tape, self.matcher.scrubber)
            if self.mode == "all" and self.terms.owner:
                note_renewed(self.path)
        elif self.prunes:
            self.path.unlink(missing_ok=True)
