"""The workplace of a worker on a cluster."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

from ....cassettes.policy import CassettePolicy
from ..interface import Workers
from ..messages import AskFile, Files
from ..process import Channel
from ..workplace import Workplace
from .lending import Borrower
from .project import Snapshot
from .project_copy import ProjectCopy


class RemoteWorkplace(Workplace):
    """A copy of the project, in the folder that the process was given. It borrows what it records."""

    def __init__(self, snapshot: Snapshot, workers: Workers, channel: Channel) -> None:
        self._copy = ProjectCopy(Path(sys.argv[1]), snapshot, lambda path: channel.ask(AskFile(path)))
        self._copy.enter(workers.cwd)
        self._borrower = Borrower(channel, self._copy)

    def local_path(self, original: Path) -> Path:
        return self._copy.local_path(original)

    def with_original_paths(self, text: str) -> str:
        return text.replace(str(self._copy.folder), "")

    def receive(self, files: Files) -> None:
        self._copy.write(files)

    def adapt(self, policy: CassettePolicy) -> CassettePolicy:
        return replace(policy, around_recording=self._borrower.borrow, on_journal=self._borrower.report)
