"""A value that reaches all the work which a block of code starts, in threads too."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .jobs import current_job

T = TypeVar("T")

_variables: list[ContextVar[Any]] = []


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
        _variables.append(self._variable)

    def get(self) -> T | None:
        setting = _setting_here(self._variable)
        return setting.value if setting else None

    @contextmanager
    def set(self, value: T) -> Iterator[T]:
        setting = _Setting(value)
        token = self._variable.set(setting)
        try:
            yield value
        finally:
            setting.is_over = True
            self._variable.reset(token)


def inherited_here() -> dict[ContextVar[Any], Any]:
    """What a thread or a pool's job that is started now is to get of each `Inherited`."""
    return {variable: _setting_here(variable) for variable in _variables}


def _setting_here(variable: ContextVar[_Setting[T] | None]) -> _Setting[T] | None:
    if setting := variable.get():
        return setting
    job = current_job()
    setting = job.starters_values.get(variable) if job else None
    return setting if setting and not setting.is_over else None
