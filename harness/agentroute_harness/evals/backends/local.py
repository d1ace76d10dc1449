"""`--workers`: processes on this machine, which read and write the project's own files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

from ..executors import Done, RunOptions, Work, Workers
from .coordinator import Coordinator, Link
from .messages import Setup, Source
from .process import WorkerProcess


@dataclass(frozen=True)
class Processes:
    """A backend."""

    options: RunOptions
    workers: Workers
    size: int

    def run(self, work: Work, done: Done) -> None:
        pool = _Pool(min(self.size, len(work)))
        with TemporaryDirectory(prefix="agentroute-") as folder:
            try:
                setup = Setup(Source.of(self.workers), self.options, ledger=Path(folder, "spent"))
                Coordinator(pool, setup, work, done).run()
            finally:
                for process in pool.processes:
                    process.kill()


class _Pool:
    def __init__(self, size: int) -> None:
        self.size = size
        self.inbox: SimpleQueue[tuple[Link, bytes]] = SimpleQueue()
        self.processes: list[WorkerProcess] = []

    def tend(self, *, refill: bool) -> None:
        self.processes = [process for process in self.processes if process.is_running]
        while refill and len(self.processes) < self.size:
            self._start()

    def _start(self) -> None:
        process = WorkerProcess()
        self.processes.append(process)
        process.listen(lambda frame: self.inbox.put((process, frame)))
