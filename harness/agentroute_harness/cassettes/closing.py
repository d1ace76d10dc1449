"""The end of one use of a cassette: whether its file is saved, with what, and the result."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from agentroute.usage import Usage

from ..files import shown
from ..transcript.model import Exchange, Transcript
from .askers import drop_needless_askers
from .errors import ErrorCassette, ErrorCassetteWrite
from .matching import Matcher
from .outages import has_refusal, http_outages, would_replace_an_answer
from .policy import CassetteResult, Ending
from .recordings import Recordings
from .saving import drop_needless_marks, merged
from .timeline import Timeline
from .used import UsedParts

__tracebackhide__ = True


def outage_error(path: Path, outage: str | None) -> ErrorCassette | None:
    """The error of a recording that met `outage`, if it met one."""
    if outage is None:
        return None
    return ErrorCassette(
        f"{shown(path)} was not saved, because a call failed: {outage}\n"
        "  Record again: what was paid for is kept."
    )


@dataclass(slots=True)
class EndedSession:
    """All that a session has done, once it serves no more calls.

    The session makes one as it closes, and calls `finish` once, with its lock held.
    """

    path: Path
    owner: str | None
    recordings: Recordings
    matcher: Matcher
    timeline: Timeline
    used: UsedParts
    http: list[Exchange]
    """The exchanges that were used outside any tool."""
    spent: Usage
    keeps_unplayed: bool
    """Whether the recordings that nothing asked for stay in the file."""

    def finish(self, ending: Ending, problem: ErrorCassette | None) -> CassetteResult:
        """Save the file if `ending` and the session's first `problem` allow, and let go of it."""
        recordings, is_recording = self.recordings, self.recordings.mode != "none"
        if ending == "imported":
            for cursor in self.used.cursors():
                cursor.outage = None
        outage = None if problem else self.used.model_outage() or self._service_outage(ending)
        error = problem or outage_error(self.path, outage)
        transcript, is_saved = recordings.stored, False
        try:
            try:
                if recordings.has_journal and not error and ending not in ("failed", "stopped"):
                    transcript, is_saved = self._save(), True
            finally:
                recordings.close(is_saved=is_saved, has_failed=ending == "failed" and not error)
        except ErrorCassette as failure:
            error = failure
        except OSError as failure:
            error = ErrorCassetteWrite(f"{shown(self.path)} cannot be saved: {failure}.")
        unplayed = 0
        if ending in ("passed", "graded down") and not (error or is_recording or self.keeps_unplayed):
            unplayed = self.used.unplayed_calls(recordings.stored, self.http)
        replayed = self.used.replayed_calls()
        return CassetteResult(
            self.path, is_recording, is_saved, error, outage, replayed, self.spent, unplayed, transcript
        )

    def _service_outage(self, ending: Ending) -> str | None:
        """A failure of a tool's service that may be behind a bad result, or would replace a good one."""
        recordings = self.recordings
        if recordings.mode == "none" or ending in ("failed", "stopped", "imported"):
            return None
        used, _ = self.used.transcript(self.http, keeps_unplayed=False)
        if has_refusal(used):
            recordings.load_what_must_be_kept()
        outages = http_outages(recordings.stored or Transcript(), used, self.matcher)
        if outages and ending in ("graded down", "crashed"):
            return outages[0].description
        for outage in outages:  # The test has passed, so it may be one of how the agent copes with failures.
            recordings.load_what_must_be_kept()
            if recordings.stored and would_replace_an_answer(outage, recordings.stored, used, self.matcher):
                return (
                    f"{outage.description}\n  The file holds a good answer. To record the failure, delete it."
                )
        return None

    def _save(self) -> Transcript | None:
        """Bring the file up to date, and return what it then holds."""
        recordings, keeps_unplayed = self.recordings, self.keeps_unplayed
        if keeps_unplayed:
            recordings.load_what_must_be_kept()
        old = recordings.stored or Transcript()
        has_wrong_order = self.timeline.has_stalled and not keeps_unplayed
        is_due = recordings.mode == "all" or recordings.needs_saving or has_wrong_order
        if not (is_due or self.used.differs_from(old, self.http, keeps_unplayed=keeps_unplayed)):
            return recordings.stored
        new, continued = self.used.transcript(self.http, keeps_unplayed=keeps_unplayed)
        new.owner = self.owner
        new.deadlines, new.work = self.timeline.log.worth_keeping()
        if keeps_unplayed:
            new = merged(old, new, continued, self.matcher, recordings.oldest_date())
        self.timeline.log.write_into(new, is_shared=keeps_unplayed, is_threaded=self.used.is_threaded())
        drop_needless_marks(new, self.matcher)
        drop_needless_askers(new)
        if new.runs or new.http or new.functions:
            recordings.write(new)
            return new
        if not keeps_unplayed:
            recordings.delete()
        return None
