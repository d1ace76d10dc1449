"""`--fresh`: sampling the live model into a folder of its own, so that no cassette changes."""

from __future__ import annotations

import shutil
import time
from contextlib import suppress
from dataclasses import replace

from ..config import Config
from ..files import digest, ignored_folder

_RESUME_SECONDS = 12 * 3600
"""Less than a day, so that a nightly job never takes last night's samples for tonight's."""


class FreshSamples:
    """The scratch cassettes of one `--fresh` command. They outlast a run only if it was cut short."""

    def __init__(self, config: Config, command: str) -> None:
        self._work = ignored_folder(config.root / ".agentroute")
        self._folder = self._work / f"fresh-{digest(command)}"
        began = self._folder / "began"
        if not began.exists() or time.time() - began.stat().st_mtime > _RESUME_SECONDS:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir(exist_ok=True)
            began.touch()
        self.config = replace(config, cassettes=self._folder / "cassettes", record="missing")

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            if [path.name for path in self._work.iterdir()] == [".gitignore"]:
                shutil.rmtree(self._work)
