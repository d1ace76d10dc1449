"""The Dask task: it runs one worker process, and carries its messages through the scheduler's queues.

A process of its own gives each run fresh modules and a working folder, and leaves Dask's worker as it was.
"""

from __future__ import annotations

import threading
import uuid
from contextlib import suppress
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from ...config import ErrorConfig
from .process import WorkerProcess

HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 60.0
"""Either side gives the other up after this long."""


def relay(inbox_name: str, task: str) -> None:
    """Dask may start a task again after losing it, so each start has a name and a queue of its own."""
    dask = import_dask()
    client, name = dask.get_client(), f"agentroute-{uuid.uuid4().hex}"
    dask.secede()  # It only waits, and must not hold up a task that takes over from a lost one.
    up, down = dask.Queue(inbox_name, client), dask.Queue(name, client)
    frames: SimpleQueue[bytes] = SimpleQueue()
    with TemporaryDirectory(dir=dask.get_worker().local_directory, ignore_cleanup_errors=True) as folder:
        process = WorkerProcess(folder)
        try:
            process.listen(frames.put, then=lambda: frames.put(b""))
            threading.Thread(target=_pass_down, args=(down, process), daemon=True).start()
            batch: list[bytes] = []
            while b"" not in batch:
                batch = []
                with suppress(Empty):
                    batch.append(frames.get(timeout=HEARTBEAT_SECONDS))
                    batch += [frames.get_nowait() for _ in range(frames.qsize())]
                up.put([task, name, list(filter(None, batch))])
        finally:
            process.kill()
            up.close()


def _pass_down(down: Any, process: WorkerProcess) -> None:
    """An empty frame is a heartbeat, and None says stop."""
    try:
        with suppress(OSError):  # A timeout too: the coordinator has gone.
            while (frame := down.get(timeout=SILENCE_SECONDS)) is not None:
                if frame:
                    process.send(frame)
    finally:
        process.stop()
        down.close()


def import_dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise ErrorConfig("--scheduler needs Dask: pip install 'agentroute-harness[dask]'") from None
    return distributed
