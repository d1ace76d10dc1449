"""Where a worker process finds the project, and the first message, which tells it so."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...cassettes.policy import CassettePolicy
from .interface import RunOptions, Workers
from .messages import Files
from .process import Channel


class Workplace:
    """The project as a worker sees it. Each worker process makes one as it starts.

    This class is for a worker that shares the command's disk, and so has nothing to translate or to send.
    `cluster/` has one for a worker that does not.
    """

    def __init__(self, workers: Workers, channel: Channel) -> None:
        os.chdir(workers.cwd)
        sys.path[:] = workers.import_path

    def local_path(self, original: Path) -> Path:
        """Where this worker has a path of the command's machine."""
        return original

    def with_original_paths(self, text: str) -> str:
        """A message for the command, with its paths as that machine has them."""
        return text

    def receive(self, files: Files) -> None:
        """Take the files that came with a task."""

    def adapt(self, policy: CassettePolicy) -> CassettePolicy:
        """`policy`, with whatever it takes for recordings to reach the command's disk."""
        return policy


class Begin(NamedTuple):
    """The first message to a worker."""

    options: RunOptions
    processes: int
    enter: Callable[[Workers, Channel], Workplace]
    """Moves the worker's process into its workplace."""
