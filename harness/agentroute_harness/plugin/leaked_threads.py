"""Threads that outlive their test. Their calls must not land in the next test's cassette.

A job is known by a stack frame: a thread's first or, in a pool, the one that runs the work item. So a
pool's thread may serve many tests, though no single piece of work may.
"""

from __future__ import annotations

import sys
import threading
from itertools import zip_longest
from types import FrameType

_POOL_LOOPS = {
    ("concurrent.futures.thread", "_worker"): "run",
    ("agentroute.workers", "_serve"): "_work",
    ("multiprocessing.pool", "worker"): None,
    ("anyio._backends._asyncio", "run"): None,
    ("agentroute_harness.proxy.server", "_serve_connection"): None,
}
"""By a pool's module and loop: the function that it calls for each job. None if no frame shows a job."""
_DEEPEST_LOOP = 4
"""A pool's loop is among the first few frames of its thread."""


class LeakedThreads:
    """Remembers which test each job that is still running was left by. The runner tells it as each test ends.

    A pool that is not in `_POOL_LOOPS`, or whose private names have changed, is taken for plain threads.
    """

    def __init__(self) -> None:
        self._allowed: set[FrameType] = set()
        self._left_by: dict[FrameType, str] = {}

    def allow_running(self) -> None:
        """What runs now was started at import or by a wide fixture, and may serve any test."""
        self._allowed = _running_jobs() - self._left_by.keys()

    def end_test(self, test: str) -> None:
        running = _running_jobs() - self._allowed
        self._left_by = {job: self._left_by.get(job, test) for job in running}

    def origin_of_this_thread(self) -> str | None:
        """The finished test that started the calling code, if any."""
        job = _job(sys._getframe()) if self._left_by else None
        return self._left_by.get(job) if job else None


def _running_jobs() -> set[FrameType]:
    if threading.active_count() == 1:
        return set()
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return {job for frame in frames.values() if (job := _job(frame))}


def _job(top: FrameType) -> FrameType | None:
    """The frame that stands for what a thread is doing. None if its pool is idle or shows no job."""
    stack = [top]
    while stack[-1].f_back:
        stack.append(stack[-1].f_back)
    stack.reverse()
    for frame, called in zip_longest(stack[:_DEEPEST_LOOP], stack[1 : _DEEPEST_LOOP + 1]):
        place = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if place in _POOL_LOOPS:
            return called if called and called.f_code.co_name == _POOL_LOOPS[place] else None
    return stack[0]
