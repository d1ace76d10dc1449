"""Where an eval's jobs run: in this process, in a pool of processes, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ...calls.spend import SpendCap
from ...cassettes.policy import CassettePolicy
from .in_process import InProcess
from .interface import Done, ErrorWorkers, Executor, RunOptions, Work, Workers

__all__ = ["Done", "ErrorWorkers", "Executor", "InProcess", "RunOptions", "Work", "Workers", "open_executor"]


@contextmanager
def open_executor(options: RunOptions) -> Iterator[Executor]:
    """The executor that `options` asks for. Its workers start with the first job, and stop with the block.

    with open_executor(options) as executor:
        while work := next_round(attempts):
            executor.run(work, attempts.__setitem__)
    """
    config, workers = options.config, options.workers
    if workers and workers.scheduler:
        from ..backends.cluster import Cluster

        yield Cluster(options, workers, workers.scheduler)
    elif workers and workers.count and workers.count > 1:
        from ..backends.local import Processes

        yield Processes(options, workers, workers.count)
    else:
        spend = SpendCap(config.max_spend)
        yield InProcess(
            config, CassettePolicy(command=options.record_command, spend=spend, max_age=config.max_age)
        )
