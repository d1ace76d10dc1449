"""What passes between a cassette and whatever runs it: the policy as it opens, the result as it closes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from agentroute.usage import Usage

from ..calls.spend import SpendCap
from ..transcript.model import Transcript
from .errors import ErrorCassette

Ending = Literal["passed", "skipped in part", "graded down", "crashed", "failed", "stopped", "imported"]
"""How the code under a cassette ended, which decides what becomes of the replies that were paid for.

passed           The file is replaced with exactly what was used.
skipped in part  As "passed", but nothing is dropped: a test that skips or xfails may go on elsewhere.
graded down      An eval case ended and failed a check. As "passed", unless an outage may be to blame.
crashed          An eval case raised. As "graded down", but nothing is dropped.
failed           A test failed. The replies stay in the journal, and the next --rerecord asks for new ones.
stopped          Something outside cut it short. The replies stay in the journal for any later recording.
imported         As "passed", and a run that met an outage is saved as far as it got.
"""

Fits = Callable[[Transcript], bool]


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def ending_of(error: BaseException | None) -> Ending:
    """How code ended that raised `error`, or that raised nothing."""
    if error is None:
        return "passed"
    return "failed" if isinstance(error, Exception) else "stopped"


@dataclass(frozen=True, slots=True)
class CassetteResult:
    """All that there is to know about a cassette once it is closed."""

    path: Path
    was_recording: bool
    is_saved: bool
    """Whether the file now holds all that was paid for."""
    error: ErrorCassette | None
    """Why this use must count as failed, whatever the code did: a miss, the cap, an outage, the disk."""
    outage: str | None
    """What failed, if `error` is that a provider or a tool's service was out of order."""
    replayed: int
    """The number of model calls that a recording answered."""
    spent: Usage
    unplayed: int
    """How many model calls, requests and functions' calls a sound replay left out. Recording drops them."""
    transcript: Transcript | None
    """What the file holds now, if it was read or written."""


@dataclass(frozen=True, slots=True)
class CassettePolicy:
    """What pytest or the eval runner decides about a cassette, beyond the options that its user gave."""

    owner: str | None = None
    """The test, fixture or eval case that the file belongs to."""
    command: str = 'pass record="missing", or set AGENTROUTE_RECORD=missing'
    """What the user should do to record a miss."""
    spend: SpendCap = field(default_factory=SpendCap)
    max_age: int | None = None
    """In days. Older runs are recorded again."""
    lock_wait: float = 0.0
    """How many seconds to wait for another process that is recording the same file."""
    renewed_after: float | None = None
    """A file that was renewed since this time, by this same command, is not renewed again."""
    is_shared: bool = False
    """Whether the file also serves others, whose recordings must be kept."""
    is_in_memory: bool = False
    """Whether no file is read or written. What was recorded is then only in the result, not yet scrubbed."""
    is_rerun: bool = False
    """Whether the test has just failed and is being tried again, in the hope of other replies."""
    retries_tool_errors: bool = False
    """Whether recording runs a recorded tool again when what it stored is an exception."""
    clock: Callable[[], str] = now
    """Gives the time to put on a new recording, in ISO 8601."""
    block_ending: Callable[[BaseException | None], Ending] = ending_of
    """How a `with` block ended, given what it raised. One in a fixture is never told how its test went."""
    predecessor: Callable[[Fits], Transcript | None] | None = None
    """For a cassette with no file, or whose file does not fit: finds another that does fit."""
    around_recording: Callable[[Path], AbstractContextManager[None]] | None = None
    """Surrounds a recording, from before its journal and file are read until they are written and closed."""
    on_journal: Callable[[Path], None] | None = None
    """Called with the cassette's path after each write to its journal, on any thread."""
    on_close: Callable[[CassetteResult], None] | None = None
