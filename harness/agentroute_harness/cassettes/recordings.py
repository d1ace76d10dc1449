"""What one use of a cassette has on disk: the file, and while recording its journal."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import Mode
from ..transcript.contents import every_run
from ..transcript.model import Exchange, FunctionRecord, RequestDelta, RunRecord, Transcript
from .cursor import RunCursor
from .errors import ErrorCassette
from .files.renewal import is_renewed, note_renewed
from .files.storage import read_transcript, write_transcript
from .index import RunIndex
from .matching import Matcher
from .policy import CassettePolicy, Fits

if TYPE_CHECKING:
    from .files.journal import Journal
    from .files.mending import Found

__tracebackhide__ = True


class Recordings:
    """Reads a cassette's file and journal, offers their runs through `index`, and writes both.

    A session makes one, and its lock guards every method. While recording, this holds the file's lock from
    `load` to `close`, so that no other process records the same cassette.
    """

    def __init__(self, path: Path, mode: Mode, matcher: Matcher, policy: CassettePolicy) -> None:
        self.mode = mode
        """It only ever narrows: from "all" to "missing", or to "none"."""
        self.index = RunIndex(matcher)
        self.stored: Transcript | None = None
        """The file as it was found, or the one that it takes over."""
        self._is_adopted = False
        self._has_read_file = False
        self._mended: Found | None = None
        self._matches_exactly = not matcher.ignore
        self._path = path
        self._scrubber = matcher.scrubber
        self._policy = policy
        self._journal: Journal | None = None
        self._surroundings = ExitStack()

    @property
    def has_journal(self) -> bool:
        """Whether this has begun to record, and so has something to save."""
        return self._journal is not None or self._policy.is_in_memory

    @property
    def needs_saving(self) -> bool:
        """Whether what is on offer is not yet in the file as it should be."""
        return self._is_adopted or bool(self._mended and self._mended.needs_saving)

    def load(self, *, keeps_unplayed: bool) -> None:
        if self._policy.is_in_memory:
            return
        if self.mode != "none" and self._journal is None:
            self._open_journal()
        # A file that others share is read even when renewing, since their recordings must be kept.
        if (self.mode != "all" or keeps_unplayed) and (stored := self._read()):
            self._offer(stored)

    def restore_parts(self, request: RequestDelta) -> None:
        """If a shared part of the file is missing, take it from a live request that has the same."""
        if self._mended:
            self._mended.restore_parts(request, self._scrubber)

    def load_what_must_be_kept(self) -> None:
        """Read the file after all, if renewing skipped it."""
        if not self._has_read_file:
            with suppress(ErrorCassette):  # A damaged file has nothing to keep.
                self.stored = self._read()

    def adopt(self, fits: Fits) -> bool:
        """Take over a cassette that fits, and that its own test or case no longer uses.

        It may have a file already, if it has played no run of it: that is another's if ids were renumbered.
        """
        is_settled = self._is_adopted or (self.stored and self.index.taken())
        if self.mode != "missing" or is_settled or not self._policy.predecessor:
            return False
        if found := self._policy.predecessor(fits):
            self._offer(found)
            self._is_adopted = True
        return self._is_adopted

    def exchanges(self) -> list[Exchange]:
        """The exchanges on offer to HTTP that is made outside any tool."""
        oldest = self.oldest_date()
        kept = [each for each in self.stored.http if each["date"] >= oldest] if self.stored else []
        return kept + (self._journal.http if self._journal else [])

    def functions(self) -> list[FunctionRecord]:
        """The calls on offer to `recorded` functions."""
        oldest = self.oldest_date()
        kept = [each for each in self.stored.functions if each.recorded_at >= oldest] if self.stored else []
        return kept + (self._journal.functions if self._journal else [])

    def oldest_date(self) -> str:
        """The date before which a recording is made again, or "" when any will do."""
        if self.mode == "all":
            return date.max.isoformat()
        if self.mode == "none" or self._policy.max_age is None:
            return ""
        return (datetime.now(UTC) - timedelta(days=self._policy.max_age)).date().isoformat()

    def room_for(self, request: RequestDelta) -> AbstractContextManager[None]:
        return self._journal.room_for(request) if self._journal else nullcontext()

    def journal_turn(self, cursor: RunCursor) -> None:
        """Write a run's latest turn to the journal."""
        if self._journal:
            self._journal.save(cursor.kept, len(cursor.kept.turns) - 1, continues=cursor.used_up)
            self._report_journal()

    def journal_exchange(self, exchange: Exchange) -> None:
        if self._journal:
            self._journal.save_exchange(exchange)
            self._report_journal()

    def journal_function(self, call: FunctionRecord) -> None:
        if self._journal:
            self._journal.save_function(call)
            self._report_journal()

    def write(self, transcript: Transcript) -> None:
        if self._policy.is_in_memory:
            return
        write_transcript(self._path, transcript, self._scrubber)
        if self.mode == "all" and self._policy.owner:
            note_renewed(self._path)

    def delete(self) -> None:
        if not self._policy.is_in_memory:
            self._path.unlink(missing_ok=True)

    def close(self, *, is_saved: bool, has_failed: bool) -> None:
        """Let go of the journal, which is deleted if the file now holds all that it did."""
        with self._surroundings:
            if self._journal:
                self._journal.close(saved=is_saved, finished=has_failed)

    def _read(self) -> Transcript | None:
        self._has_read_file = True
        if self.mode == "none":
            return read_transcript(self._path)

        from .files.mending import read_for_recording

        self._mended = read_for_recording(self._path, matches_exactly=self._matches_exactly)
        return self._mended.transcript

    def _open_journal(self) -> None:
        from .files.journal import Journal

        policy, is_renewing = self._policy, self.mode == "all"
        with ExitStack() as surroundings:
            if policy.around_recording:
                surroundings.enter_context(policy.around_recording(self._path))
            self._journal = Journal(
                self._path, self._scrubber, wait=policy.lock_wait, renewing=is_renewing or policy.is_rerun
            )
            self._surroundings = surroundings.pop_all()
        self.index.add(self._journal.runs)
        if is_renewing and is_renewed(self._path, policy.renewed_after):
            self.mode = "missing"

    def _report_journal(self) -> None:
        if self._policy.on_journal:
            self._policy.on_journal(self._path)

    def _offer(self, stored: Transcript) -> None:
        self.stored = stored
        self.index.add(stored.runs if self.mode == "none" else self._worth_reusing(every_run(stored)))

    def _worth_reusing(self, runs: Iterable[RunRecord]) -> Iterable[RunRecord]:
        oldest = self.oldest_date()
        for run in runs:
            # A judge or a simulated user that failed left its case with no verdict, so it is asked again.
            has_failed_helper = run.role in ("judge", "user") and run.error is not None
            if not has_failed_helper and all(turn.recorded_at >= oldest for turn in run.turns):
                yield run
