"""`--scheduler`: workers on a Dask cluster, which share no disk with this machine."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from queue import SimpleQueue
from typing import Any

from ...config import ErrorConfig
from ...text import one_line
from ..executors import Done, ErrorWorkers, RunOptions, Work, Workers
from .coordinator import Coordinator, Link
from .messages import Ended, Setup, Source, pack
from .project import Project
from .relay import HEARTBEAT_SECONDS, SILENCE_SECONDS, import_dask, relay

_PACKAGE = "agentroute-harness"
_CONNECT_SECONDS = 10
_MAX_FAILED_TASKS = 3
_LOST = "Contact with the Dask scheduler was lost."


@dataclass(frozen=True)
class Cluster:
    """A backend. `size` is the number of processes, by default one for each of Dask's workers."""

    options: RunOptions
    workers: Workers
    address: str

    def run(self, work: Work, done: Done) -> None:
        if not work:
            return
        project, source = Project(self.options.config.root), Source.of(self.workers)
        setup = Setup(source, self.options, shipment=project.shipment(source, self.workers.send))
        client = self._connect()
        try:
            pool = _Pool(client, min(self.workers.count or max(1, len(client.nthreads())), len(work)))
            try:
                Coordinator(pool, setup, work, done, project).run()
            finally:
                pool.close()
        finally:
            client.close()

    def _connect(self) -> Any:
        dask = import_dask()
        from dask.config import get
        from dask.utils import parse_timedelta

        # It would log tracebacks for the failures that are reported here in a line.
        logging.getLogger("distributed.client").disabled = True
        # Dask's own 30 s is a long wait after a typing mistake.
        chosen = get("distributed.comm.timeouts.connect")
        timeout = _CONNECT_SECONDS if chosen == "30s" else parse_timedelta(chosen)
        try:
            asyncio.run(asyncio.wait_for(self._knock(), timeout))
            client = dask.Client(self.address, timeout=timeout, set_as_default=False, name="agentroute")
        except (ValueError, TypeError, RuntimeError) as error:
            raise ErrorConfig(
                f"--scheduler {self.address}: {error}. An address looks like tcp://10.0.0.5:8786."
            ) from None
        except OSError as error:
            cause = str(error) or f"gave up after {timeout:g} s"
            raise ErrorWorkers(f"No Dask scheduler answers at {self.address} ({cause}).") from None
        ours = version(_PACKAGE)
        for worker, theirs in client.run(version, _PACKAGE, on_error="return").items():
            if theirs != ours and isinstance(theirs, str | ImportError):
                client.close()
                found = f"has {theirs}" if isinstance(theirs, str) else "does not have it"
                raise ErrorConfig(f"Every Dask worker needs {_PACKAGE} {ours}, and {worker} {found}.")
        return client

    async def _knock(self) -> None:
        """Dask's client would hang on a malformed address, or on another service such as its dashboard."""
        dask = import_dask()
        dask.comm.get_address_host_port(self.address)
        security = dask.Security().get_connection_args("client")
        async with dask.rpc(self.address, connection_args=security) as other:
            if (await other.identity())["type"] == "Worker":
                raise ValueError("that is a worker, not a scheduler")


class _Link:
    def __init__(self, queue: Any) -> None:
        self._queue = queue
        self.heard = time.monotonic()
        self.is_open = True

    def send(self, frame: bytes | None) -> None:
        if self.is_open:
            # If the scheduler has gone, the pool's listener says so.
            with suppress(OSError):
                self._queue.put(frame)

    def stop(self) -> None:
        self.send(None)
        if self.is_open:
            self.is_open = False
            self._queue.close()


class _Pool:
    def __init__(self, client: Any, size: int) -> None:
        self.size = size
        self.inbox: SimpleQueue[tuple[Link, bytes]] = SimpleQueue()
        self._client = client
        self._queue = import_dask().Queue(f"agentroute-{uuid.uuid4().hex}", client)
        self._tasks: dict[str, tuple[Any, str | None]] = {}
        """Each one's future, and the worker that it was meant for."""
        self._links: dict[str, _Link] = {}
        self._latest: dict[str, _Link] = {}
        """By task."""
        self._failed_tasks = 0
        self._trouble: Exception | None = None
        self._heard = self._beaten = time.monotonic()
        self._listener = threading.Thread(target=self._listen, name="agentroute-dask", daemon=True)
        self._listener.start()

    def tend(self, *, refill: bool) -> None:
        now = time.monotonic()
        if self._trouble or self._client.status != "running":
            raise ErrorWorkers(_LOST)
        if now - self._heard > SILENCE_SECONDS:
            raise ErrorWorkers(f"The Dask cluster had no worker to offer for {SILENCE_SECONDS:g} s.")
        for task, (future, _) in list(self._tasks.items()):
            link = self._latest.get(task)
            if future.done() or (link and link.is_open and now - link.heard > SILENCE_SECONDS):
                self._retire(task, future)
        if now - self._beaten > HEARTBEAT_SECONDS:
            self._beaten = now
            for link in list(self._latest.values()):
                link.send(b"")
        try:
            while refill and len(self._tasks) < self.size:
                self._submit()
        except OSError:
            raise ErrorWorkers(_LOST) from None

    def close(self) -> None:
        if self._trouble or self._client.status != "running":
            return
        with suppress(OSError):
            self._client.cancel([future for future, _ in self._tasks.values()])
            self._queue.put(None)
            self._listener.join(HEARTBEAT_SECONDS)
            for link in list(self._links.values()):
                link.stop()
            self._queue.close()

    def _submit(self) -> None:
        load = Counter(worker for _, worker in self._tasks.values())
        worker = min(self._client.nthreads(), key=load.__getitem__, default=None)
        task = uuid.uuid4().hex
        placing = {"workers": [worker], "allow_other_workers": True} if worker else {}
        future = self._client.submit(relay, self._queue.name, task, pure=False, **placing)
        self._tasks[task] = future, worker

    def _retire(self, task: str, future: Any) -> None:
        del self._tasks[task]
        link = self._latest.get(task)
        if future.status == "finished":  # Its last words are in the queue.
            if link:
                link.stop()
            return
        if link:
            self._give_up(link)
        if future.status == "error":
            self._failed_tasks += 1
            if self._failed_tasks >= _MAX_FAILED_TASKS * self.size:
                raise ErrorWorkers(f"Dask cannot run the workers: {one_line(repr(future.exception()), 400)}")

    def _give_up(self, link: _Link) -> None:
        self.inbox.put((link, pack(Ended(None))))
        link.stop()

    def _listen(self) -> None:
        try:
            while batch := self._queue.get():
                task, name, frames = batch
                if name not in self._links:
                    if task in self._latest:  # Dask lost its worker, and has started it on another.
                        self._give_up(self._latest[task])
                    self._links[name] = self._latest[task] = _Link(import_dask().Queue(name, self._client))
                    self._failed_tasks = 0
                link = self._links[name]
                self._heard = link.heard = time.monotonic()
                for frame in frames:
                    self.inbox.put((link, frame))
        except Exception as error:
            self._trouble = error
            for link in self._links.values():
                link.is_open = False
                self._give_up(link)
