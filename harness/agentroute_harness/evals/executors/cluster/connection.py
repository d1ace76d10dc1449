"""`--scheduler`: worker processes on a Dask cluster, reached through Dask's futures."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import asyncio
import logging
import shutil
import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ....config import ErrorConfig
from ....text import one_line
from ..interface import ErrorWorkers, RunOptions, Workers
from ..messages import Answer, AskFile, Borrow, Ended, Files, Returned, Wrote, pack
from ..pool import Pool
from ..process import WorkerProcess
from .lending import Lender
from .project import Project
from .workplace import RemoteWorkplace

try:
    import dask.config
    import distributed
    from dask.utils import parse_timedelta
    from distributed.comm.addressing import get_address_host_port
except ImportError:
    raise ErrorConfig("--scheduler needs Dask: pip install 'agentroute-harness[dask]'") from None

_PACKAGE = "agentroute-harness"
_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 60
_CHECK_SECONDS = 0.5
_LOST = "Contact with the Dask scheduler was lost."


@contextmanager
def cluster_pool(options: RunOptions, workers: Workers, address: str) -> Iterator[Pool]:
    """A pool of `workers.count` processes on the cluster, by default one for each of Dask's workers."""
    project = Project(options.config, workers)
    # Dask would warn of the project's size, and log tracebacks for what is reported here in a line.
    logging.getLogger("distributed.client").disabled = True
    quiet = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
    with quiet, closing(_connect(address)) as client:
        _check_versions(client)
        load: Counter[str] = Counter()
        size = workers.count or max(1, len(_machines(client)))
        enter = partial(RemoteWorkplace, project.snapshot())

        def connect() -> _Connection:
            return _Connection(client, load, project, Lender(options.config))

        with closing(Pool(options, size, connect, enter)) as pool:
            yield pool


class _Connection:
    """The way to a worker process on the Dask worker that has the fewest, as `load` counts them.

    The process is the result of a future, so Dask ends it when the command lets go of that or disappears.
    """

    def __init__(
        self, client: distributed.Client, load: Counter[str], project: Project, lender: Lender
    ) -> None:
        while not (machines := _machines(client)):
            try:
                client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            except TimeoutError:
                raise ErrorWorkers(f"The Dask cluster had no worker for {_PATIENCE_SECONDS} s.") from None
            except OSError:
                raise ErrorWorkers(_LOST) from None
        self._client, self._load, self._project, self._lender = client, load, project, lender
        self._machine = min(machines, key=load.__getitem__)
        self._process = client.submit(_Hosted, workers=[self._machine], pure=False)
        self._executor = client.get_executor(workers=[self._machine], pure=False)
        load[self._machine] += 1

    def exchange(self, orders: bytes, gather_seconds: float) -> list[bytes]:
        try:
            reply: Future[list[bytes]] = self._executor.submit(
                _exchange, self._process, orders, gather_seconds
            )
            # Dask would wait for ever for the one machine that can run it.
            while wait([reply], _CHECK_SECONDS).not_done:
                if self._machine not in _machines(self._client):
                    return [pack(Ended(None))]
            return reply.result()
        except (CancelledError, distributed.KilledWorker):
            return [pack(Ended(None))]
        except Exception as error:
            if self._client.status != "running" or isinstance(error, ErrorWorkers):
                raise ErrorWorkers(_LOST) from None
            raise ErrorWorkers(f"Dask cannot run a worker: {one_line(repr(error), 400)}") from None

    def files_for(self, cassette: Path) -> Files:
        return self._lender.files(cassette)

    def serve_files(self, message: object) -> Answer | None:
        match message:
            case AskFile(path):
                return Answer(self._project.read(path))
            case Borrow(cassette):
                return Answer(self._lender.lend(cassette))
            case Wrote():
                self._lender.keep(message)
            case Returned(cassette):
                self._lender.release(cassette)
        return None

    def close(self) -> None:
        self._lender.release_all()
        self._load[self._machine] -= 1
        self._process.release()


class _Hosted:
    """A worker process and its folder, as a Dask worker holds them. Both go when this object does.

    A process of its own gives each run fresh modules and a working folder, and leaves Dask as it was.
    """

    def __init__(self) -> None:
        folder = tempfile.mkdtemp(dir=distributed.get_worker().local_directory)
        self.process = WorkerProcess(folder)
        # On a thread, since Dask lets go of results on its event loop.
        weakref.finalize(self, threading.Thread(target=_clean_up, args=(self.process, folder)).start)


def _exchange(hosted: _Hosted, orders: bytes, gather_seconds: float) -> list[bytes]:
    distributed.secede()  # It only waits, so it should not take up one of the worker's threads.
    return hosted.process.exchange(orders, gather_seconds)


def _clean_up(process: WorkerProcess, folder: str) -> None:
    process.close()
    shutil.rmtree(folder, ignore_errors=True)


def _machines(client: distributed.Client) -> list[str]:
    """The addresses of Dask's workers."""
    if client.status == "running":
        with suppress(OSError):
            return list(client.nthreads(callback_timeout=_PATIENCE_SECONDS))
    raise ErrorWorkers(_LOST)


def _connect(address: str) -> distributed.Client:
    # Dask's own 30 s is a long wait after a typing mistake.
    chosen = dask.config.get("distributed.comm.timeouts.connect")
    timeout = _CONNECT_SECONDS if chosen == "30s" else parse_timedelta(chosen)
    try:
        asyncio.run(asyncio.wait_for(_knock(address), timeout))
        return distributed.Client(address, timeout=timeout, set_as_default=False, name="agentroute")
    except (ValueError, TypeError, RuntimeError) as error:
        raise ErrorConfig(
            f"--scheduler {address}: {error}. An address looks like tcp://10.0.0.5:8786."
        ) from None
    except OSError as error:
        cause = str(error) or f"gave up after {timeout:g} s"
        raise ErrorWorkers(f"No Dask scheduler answers at {address} ({cause}).") from None


async def _knock(address: str) -> None:
    """Dask's client would hang on a malformed address, or on another service such as its dashboard."""
    get_address_host_port(address)
    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=security) as other:
        if (await other.identity())["type"] == "Worker":
            raise ValueError("that is a worker, not a scheduler")


def _check_versions(client: distributed.Client) -> None:
    ours = version(_PACKAGE)
    for machine, theirs in client.run(version, _PACKAGE, on_error="return").items():
        if theirs != ours and isinstance(theirs, str | ImportError):
            found = f"has {theirs}" if isinstance(theirs, str) else "does not have it"
            raise ErrorConfig(f"Every Dask worker needs {_PACKAGE} {ours}, and {machine} {found}.")
