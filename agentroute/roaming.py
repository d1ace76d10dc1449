"""Letting a replayed run stay on its worker thread from one sync tool to the next.

A replay has nothing to wait for between tools, and waking a thread costs more than a whole turn. The worker
moves the run on only while the loop's thread is waiting for it, so the run is never concurrent with the
loop's other tasks, and a cancellation finds it suspended.
"""

from __future__ import annotations

import contextvars
import marshal
import threading
import types
from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Any, TypeVar

from .workers import Job, Pace, in_thread, is_awaitable

__tracebackhide__ = True

T = TypeVar("T")


class Roamer:
    """Drives one run's coroutine on behalf of its task."""

    def __init__(self) -> None:
        self.may_leave = False
        """Whether the tool call in progress may take the run with it."""
        self._is_away = False

    async def call(self, function: Callable[[], Any], pace: Pace) -> Any:
        """Like `call_sync`, but after a result of plain data the caller may find itself on that thread."""
        job = Job(function, pace)
        await _hand_over(job)
        # Making text of an exception, a generator or any other object runs the user's code.
        if job.has_failed or not _is_plain_data(job.result()):
            await self.come_back()
        value = job.result()
        return await value if is_awaitable(value) else value

    async def come_back(self) -> None:
        """Carry on from the loop's thread. Await it before anything that needs the loop or is the user's."""
        if self._is_away:
            await _hand_over(None)

    @types.coroutine
    def drive(self, work: Awaitable[T]) -> Generator[Any, None, T]:
        coroutine = self._ending_on_the_loop(work)
        step = resume = partial(coroutine.send, None)
        while True:
            try:
                awaited, resume = resume(), step
            except StopIteration as end:
                value: T = end.value
                return value
            try:
                if type(awaited) is Job:
                    yield from _Trip(awaited, partial(self._step_away, step)).take().__await__()
                else:
                    yield awaited
            except BaseException as error:
                resume = partial(coroutine.throw, error)

    async def _ending_on_the_loop(self, work: Awaitable[T]) -> T:
        try:
            return await work
        finally:
            await self.come_back()

    def _step_away(self, step: Callable[[], Job | None]) -> Job | None:
        self._is_away = True
        try:
            return step()
        finally:
            self._is_away = False


class _Trip:
    """A stretch of a run on one worker: a job, the step to the next job, and so on."""

    def __init__(self, job: Job, step: Callable[[], Job | None]) -> None:
        self._job: Job | None = job
        self._step = step
        self._is_waited_for = True
        self._stepping = threading.Lock()
        # The task's own context is in use by the loop's thread, so the worker cannot enter it.
        self._context = contextvars.copy_context()

    async def take(self) -> None:
        before = self._context.copy()
        try:
            await in_thread(self._go, Pace(), self._stop_waiting)
        finally:
            self._stop_waiting()  # Ctrl-C may have cut the first call short.
            for variable, latest in self._context.items():
                if variable not in before or before[variable] is not latest:
                    variable.set(latest)

    def _go(self) -> None:
        while self._job:
            self._job.run()
            with self._stepping:
                if not self._is_waited_for:
                    return
                self._job = self._context.run(self._step)

    def _stop_waiting(self) -> None:
        """Leave the run suspended at its current job."""
        was_waiting, self._is_waited_for = self._is_waited_for, False
        with self._stepping:
            if self._job and was_waiting:
                self._job.pace.is_quick = False


def _is_plain_data(value: Any) -> bool:
    """marshal takes only the built-in types themselves, at any depth."""
    try:
        return type(value) is str or bool(marshal.dumps(value))
    except ValueError:
        return False


@types.coroutine
def _hand_over(job: Job | None) -> Generator[Job | None]:
    yield job
