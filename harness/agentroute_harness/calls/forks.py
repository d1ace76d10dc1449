"""What forked processes pay for, in cassettes of their own, and how the run that forked them learns of it.

The pytest plugin loads this in every run, so it stays light.
"""

from __future__ import annotations

import atexit
import json
import os
import threading
from contextlib import suppress
from dataclasses import astuple
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentroute.usage import Usage


class ForkLedger:
    """A temporary file to which forked processes add a line for each call, and which their ancestor reads.

    There is one for each process. The file is made at the first fork. The lock guards its making, and
    the place up to which it has been read.
    """

    def __init__(self) -> None:
        self._reader: int | None = None
        """The id of the process that counts what its descendants spend."""
        self._path = ""
        self._read_up_to = 0
        self._lock = threading.Lock()

    def count_here(self) -> None:
        """Make this process the reader. A forked one that runs a test reports its spending by itself."""
        if self._reader != os.getpid():
            self._reader, self._path, self._read_up_to, self._lock = os.getpid(), "", 0, threading.Lock()

    def note(self, paid: Usage) -> None:
        """Tell the reader of a call that was paid for, if this process is a fork of it."""
        if self._path and self._reader != os.getpid():
            with suppress(OSError), open(os.open(self._path, os.O_WRONLY | os.O_APPEND), "w") as file:
                file.write(json.dumps(astuple(paid)) + "\n")

    def take(self) -> Usage | None:
        """What forks have paid since this was last asked, if anything."""
        if not self._path or self._reader != os.getpid():
            return None

        from agentroute.usage import Usage

        with self._lock, suppress(OSError, ValueError), open(self._path, "rb") as file:
            file.seek(self._read_up_to)
            lines = [line for line in file if line.endswith(b"\n")]
            self._read_up_to += sum(map(len, lines))
            return Usage.total(Usage(*json.loads(line)) for line in lines) if lines else None
        return None

    def before_fork(self) -> None:
        if self._reader != os.getpid():
            return

        import tempfile

        with self._lock, suppress(OSError):  # Two threads may fork at once, and their forks need one file.
            if not self._path:
                descriptor, self._path = tempfile.mkstemp(prefix="agentroute-", suffix=".spent")
                os.close(descriptor)
                atexit.register(self.delete)

    def delete(self) -> None:
        if self._path and self._reader == os.getpid():
            with suppress(OSError):
                os.unlink(self._path)
            self._path, self._read_up_to = "", 0


fork_ledger = ForkLedger()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=fork_ledger.before_fork)
