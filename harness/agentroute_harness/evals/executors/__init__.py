"""Where an eval's jobs run: in this process, in a pool of processes, or on a Dask cluster.

    in_process                                 the default, and what pytest uses
    pool ── process ── worker                  --workers
    pool ── cluster ── process ── worker       --scheduler, where each exchange is a Dask future

The command keeps the queue of jobs and the run's spending, and a worker asks it before each paid call.
`messages` has all that they say to each other.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from ...calls.ctrl_c import LandingCtrlC
from ...calls.spend import SpendCap
from ..strays import spent_at_import
from .in_process import InProcess
from .interface import Done, ErrorWorkers, Executor, RunOptions, Work, Workers

__all__ = ["Done", "ErrorWorkers", "Executor", "InProcess", "RunOptions", "Work", "Workers", "open_executor"]


@contextmanager
def open_executor(options: RunOptions) -> Iterator[Executor]:
    """The executor that `options` asks for. Its workers start with the first job, and stop with the block.

    Example:
        with open_executor(options) as executor:
            while work := next_round(attempts):
                executor.run(work, attempts.__setitem__)
    """
    config, workers = options.config, options.workers
    if workers and workers.scheduler:
        from .cluster.connection import cluster_pool

        with cluster_pool(options, workers, workers.scheduler) as pool:
            yield pool
    elif workers and workers.count and workers.count > 1:
        from .pool import LocalConnection, Pool

        with closing(Pool(options, workers.count, LocalConnection)) as pool:
            yield pool
    else:
        spend = SpendCap(config.max_spend)
        spend.charge(spent_at_import())
        with LandingCtrlC(spend):
            yield InProcess(config, options.policy(spend))
