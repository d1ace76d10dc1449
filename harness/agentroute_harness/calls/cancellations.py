"""The hooks that have a replay cancel the same of a pool's jobs as the recording did.

Calls take no time in a replay, so a pool may get further through its queue before the code cancels the rest,
or less far. A job that was cancelled in time therefore waits to be cancelled again, and a cancellation that
came too late waits for its job to start.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from .work import Work

__tracebackhide__ = True

_POLL_SECONDS = 0.001


class _Job(NamedTuple):
    pool_id: int
    work: Work


_being_submitted: ContextVar[_Job | None] = ContextVar("agentroute_being_submitted", default=None)
_jobs: dict[Future[Any], _Job] = {}
"""The project's jobs that have not ended, and that nothing has tried to cancel. There is no lock, since each
change is one operation."""


@contextmanager
def submitting(pool: object, work: Work | None) -> Iterator[None]:
    """Surrounds the `submit` that gives `work` to `pool`."""
    token = _being_submitted.set(_Job(id(pool), work) if work else None)
    try:
        yield
    finally:
        _being_submitted.reset(token)


def enqueue(original: Any, item: object, future: Future[Any], *args: Any, **options: Any) -> None:
    """Stands in for the constructor of a pool's work item. A job may start before `submit` has returned."""
    original(item, future, *args, **options)
    if job := _being_submitted.get():
        _jobs[future] = job
        future.add_done_callback(_forget)


def start(original: Any, future: Future[Any]) -> Any:
    """Stands in for `Future.set_running_or_notify_cancel`, with which a pool's thread takes a job."""
    if job := _jobs.get(future):
        _wait_while_queued(future, job.work, if_it_was_cancelled=True)
    return original(future)


def cancel(original: Any, future: Future[Any]) -> Any:
    """Stands in for `Future.cancel`."""
    job = _jobs.get(future)
    if job is None or (watcher := job.work.watcher) is None:
        return original(future)
    _wait_while_queued(future, job.work, if_it_was_cancelled=False)
    is_cancelled = original(future)
    _forget(future)
    watcher.note_cancellation(job.work, is_in_time=is_cancelled)
    return is_cancelled


def shut_down(original: Any, pool: object, *args: Any, **options: Any) -> Any:
    """Stands in for `ThreadPoolExecutor.shutdown`, which would pass over a job that `start` holds back."""
    if options.get("cancel_futures"):
        for future, job in _jobs.copy().items():
            if job.pool_id == id(pool):
                future.cancel()
    return original(pool, *args, **options)


def _wait_while_queued(future: Future[Any], work: Work, *, if_it_was_cancelled: bool) -> None:
    watcher = work.watcher
    while watcher and watcher.expects_cancellation(work, is_in_time=if_it_was_cancelled):
        if future.running() or future.done():
            return
        time.sleep(_POLL_SECONDS)


def _forget(future: Future[Any]) -> None:
    _jobs.pop(future, None)
