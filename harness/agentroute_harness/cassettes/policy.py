"""What the plugin or the eval runner knows about a cassette, beyond the user's options."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..calls.spend import SpendCap

if TYPE_CHECKING:
    from ..transcript.model import Transcript
    from .cassette import Cassette


@dataclass(slots=True)
class CassettePolicy:
    owner: str | None = None
    command: str = 'pass record="missing", or set AGENTROUTE_RECORD=missing'
    """What the user should do to record a miss."""
    spend: SpendCap = field(default_factory=SpendCap)
    max_age: int | None = None
    """In days. Older runs are recorded again."""
    lock_wait: float = 0.0
    renewed_after: float | None = None
    """A file written since this time is new enough for "all", having been renewed by this same command."""
    is_shared: bool = False
    """Whether the file also serves others, whose recordings must be kept."""
    retries_tool_errors: bool = False
    """Whether recording runs a recorded tool again when what it stored is an exception."""
    around_recording: Callable[[Path], AbstractContextManager[None]] | None = None
    """Entered with a cassette's path before it is read for recording, and left once it is saved."""
    on_journal: Callable[[Path], None] | None = None
    """Called with a cassette's path after each write to its journal, on any thread."""
    has_failed: Callable[[], bool] | None = None
    """Whether the test has failed, which a `with` block in a fixture is never told."""
    on_close: Callable[[Cassette], None] | None = None
    predecessor: Callable[[Callable[[Transcript], bool]], Transcript | None] | None = None
    """For a cassette with no file yet: finds another whose test is gone, among those that fit."""
