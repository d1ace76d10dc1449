"""`--scheduler`: worker processes on a Dask cluster, reached through Dask's futures."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import asyncio
import itertools
import logging
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ....config import Config, ErrorConfig
from ....text import count, one_line
from ..interface import ErrorWorkers, RunOptions, Workers
from ..messages import Answer, AskFile, Borrow, Ended, Files, Returned, Wrote, pack
from ..pool import Pool
from .lending import Lender
from .project import Project
from .workplace import RemoteWorkplace

try:
    import dask.config
    import distributed
    from dask.utils import parse_timedelta
    from distributed.comm.addressing import get_address_host_port

    from .hosting import Hire, Hosted, forget, hires_for, left_behind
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
        if options.config.record != "none":
            _collect_replies(client, options.config)
        load: Counter[str] = Counter()
        size = workers.count or max(1, len(_machines(client)))
        enter = partial(RemoteWorkplace, project.snapshot())
        numbers = itertools.count()

        def connect() -> _Connection:
            hire = Hire(client.id, next(numbers), options.config.cassettes)
            return _Connection(client, load, project, Lender(options.config), hire)

        with closing(Pool(options, size, connect, enter)) as pool:
            yield pool


class _Connection:
    """The way to a worker process on the Dask worker that has the fewest, as `load` counts them.

    The process is the result of a future, so Dask ends it when the command lets go of that or disappears.
    """

    def __init__(
        self, client: distributed.Client, load: Counter[str], project: Project, lender: Lender, hire: Hire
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
        self._process = client.submit(Hosted, hire, workers=[self._machine], pure=False)
        self._executor = client.get_executor(workers=[self._machine], pure=False)
        load[self._machine] += 1

    def exchange(self, orders: bytes, gather_seconds: float) -> list[bytes]:
        try:
            reply: Future[list[bytes]] = self._executor.submit(
                Hosted.exchange, self._process, orders, gather_seconds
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


def _collect_replies(client: distributed.Client, config: Config) -> None:
    """Add to this disk's journals the replies that reached a worker after their command had gone."""
    hires = client.run(hires_for, config.cassettes, on_error="ignore")
    # Asked second, so that a command which has only just begun is not taken for one that has gone.
    connected = client.run_on_scheduler(_client_ids) if any(hires.values()) else []
    collected: set[Path] = set()
    for machine, its_hires in hires.items():
        run_there = partial(client.run, workers=[machine], on_error="ignore")
        for hire in (hire for hire in its_hires if hire.client not in connected):
            journals = run_there(left_behind, hire).get(machine)
            if journals and Lender(config).add_to_journals(journals):
                collected.update(journals)
                run_there(forget, hire)  # Only now, in case this command is killed too.
    if collected:
        message = (
            f"Collected the replies that an earlier command left for {count(len(collected), 'cassette')}."
        )
        print(message, file=sys.stderr, flush=True)


def _client_ids(dask_scheduler: distributed.Scheduler) -> list[str]:
    return list(dask_scheduler.clients)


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
