"""A value that reaches all the work which a block of code starts, in threads too."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Generic, TypeVar

from .jobs import current_job, passed_to_jobs

T = TypeVar("T")


@dataclass(slots=True)
class _Setting(Generic[T]):
    value: T
    is_over: bool = False


class Inherited(Generic[T]):
    """A context variable that a pool's jobs get too, and the project's own threads.

    A thread has it only until the block that set it ends, since it may go on to serve other code.
    """

    def __init__(self, name: str) -> None:
        self._variable: ContextVar[_Setting[T] | None] = ContextVar(name, default=None)
        passed_to_jobs.append(self._variable)

    def get(self) -> T | None:
        if setting := self._variable.get():
            return setting.value
        job = current_job()
        setting = job.starters_values.get(self._variable) if job else None
        return setting.value if setting and not setting.is_over else None

    @contextmanager
    def set(self, value: T) -> Iterator[T]:
        setting = _Setting(value)
        token = self._variable.set(setting)
        try:
            yield value
        finally:
            setting.is_over = True
            self._variable.reset(token)
