"""What the runner asks of an executor, and what it tells one about the run."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ...calls.spend import SpendCap
from ...cassettes.policy import CassettePolicy
from ...config import Config, Mode
from ..job import Job
from ..results import Attempt

Work = Sequence[tuple[Job, Mode]]
Done = Callable[[Job, Attempt], None]


class Executor(Protocol):
    """Runs an eval's jobs, a round at a time. Its workers and its spend cap last across the rounds."""

    def run(self, work: Work, done: Done) -> None:
        """Run each job in its mode, and call `done` once for each, on this thread."""


class ErrorWorkers(Exception):
    """The workers cannot go on, so the run has no verdict. The command exits with 3."""


@dataclass(frozen=True, slots=True)
class Workers:
    """The other processes that a run is to use, and how they find its suites.

    Make it before the suites are imported, since importing them may change the folder or the import path.
    """

    paths: Sequence[Path]
    """The files and folders that hold the suites."""
    count: int | None = None
    scheduler: str | None = None
    """The address of a Dask cluster. Without one, the processes are on this machine."""
    send: Sequence[Path] = ()
    """Files and folders for the cluster to have, beyond those that the suites use."""
    cwd: Path = field(default_factory=Path.cwd)
    import_path: list[str] = field(default_factory=lambda: list(sys.path))

    def absolute(self, path: Path) -> Path:
        """One of `paths` or `send`, whatever the working folder is by now."""
        return Path(os.path.abspath(self.cwd / path))


@dataclass(frozen=True, slots=True)
class RunOptions:
    """What every job of a run has in common."""

    config: Config
    record_command: str
    workers: Workers | None = None

    def policy(self, spend: SpendCap) -> CassettePolicy:
        """How each job's cassette is to be recorded."""
        return CassettePolicy(command=self.record_command, spend=spend, max_age=self.config.max_age)
