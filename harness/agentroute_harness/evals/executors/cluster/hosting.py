"""What a Dask worker does for a command: it hosts a worker process, and keeps the replies left behind."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import asyncio
import pickle
import shutil
import tempfile
import threading
import time
import weakref
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

import distributed

from ..messages import Ended, Landed, Orphaned, Wrote, pack
from ..process import WorkerProcess

Journals = dict[Path, bytes]
"""Lines to add to some journals, by their paths on the command's machine."""

_LANDING_SECONDS = 60


class Hire(NamedTuple):
    """One command's use of one worker process."""

    client: str
    """The id of the command's Dask client."""
    number: int
    cassettes: Path
    """The command's cassette folder, by which a later command knows the project."""


_undelivered: dict[Hire, Future[Journals]] = {}
"""The lines that each command never received, which are known once its process has stopped.

This lasts as long as the Dask worker. Each change is one dict operation, so there is no lock.
"""


class Hosted:
    """A worker process and its folder, as a Dask worker holds them. Both go when this object does.

    A process of its own gives each run fresh modules and a working folder, and leaves Dask as it was.
    """

    def __init__(self, hire: Hire) -> None:
        folder = tempfile.mkdtemp(dir=distributed.get_worker().local_directory)
        self._process = WorkerProcess(folder)
        self._unconfirmed: list[bytes] = []
        """What the process said last. Only the next exchange shows that the command has taken it in."""
        _undelivered[hire] = Future()
        # On a thread, since Dask lets go of results on its event loop.
        ending = threading.Thread(target=_wind_up, args=(hire, self._process, self._unconfirmed, folder))
        weakref.finalize(self, ending.start)

    def exchange(self, orders: bytes, gather_seconds: float) -> list[bytes]:
        distributed.secede()  # It only waits, so it should not take up one of the worker's threads.
        self._unconfirmed[:] = said = self._process.exchange(orders, gather_seconds)
        return said


def hires_for(cassettes: Path) -> list[Hire]:
    """Those of a project that are under way here, or that have left replies behind."""
    return [hire for hire in _undelivered.copy() if hire.cassettes == cassettes]


async def left_behind(hire: Hire) -> Journals:
    """What a command that has gone never received. This waits for its calls in flight to land."""
    if lines := _undelivered.get(hire):
        done, _ = await asyncio.wait([asyncio.wrap_future(lines)], timeout=2 * _LANDING_SECONDS)
        return lines.result() if done else {}
    return {}


def forget(hire: Hire) -> None:
    _undelivered.pop(hire, None)


def _wind_up(hire: Hire, process: WorkerProcess, said: list[bytes], folder: str) -> None:
    journals: Journals = {}
    try:
        _add_last_lines(journals, process, said)
    finally:
        _undelivered[hire].set_result(journals)
        if not journals:
            forget(hire)
        process.close()
        shutil.rmtree(folder, ignore_errors=True)


def _add_last_lines(journals: Journals, process: WorkerProcess, said: list[bytes]) -> None:
    """Let the calls in flight land, and take the journals' lines from `said` and from all that follows."""
    deadline, orders = time.monotonic() + _LANDING_SECONDS, pack(Orphaned())
    while True:
        for message in map(pickle.loads, said):
            if isinstance(message, Landed | Ended):
                return
            if isinstance(message, Wrote):
                for path, whole in message.files.items():
                    if whole and path.suffix == ".jsonl":  # It was rewritten to hide a secret.
                        journals[path] = whole
                for path, more in message.appended.items():
                    journals[path] = journals.get(path, b"") + more
        if time.monotonic() > deadline:
            return
        said, orders = process.exchange(orders, 0), b""
