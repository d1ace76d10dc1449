"""Deadlines and work that began under no cassette. A test's opens only at its first model call."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import Generic, Protocol, TypeVar
from weakref import ref


class _MayBePending(Protocol):
    @property
    def is_pending(self) -> bool: ...


T = TypeVar("T", bound=_MayBePending)


class Unwatched(Generic[T]):
    """The latest of them, held weakly: an asyncio timer keeps alive all that its task's context refers to."""

    def __init__(self) -> None:
        self._items: deque[ref[T]] = deque(maxlen=1000)

    def add(self, item: T) -> None:
        self._items.append(ref(item))

    def take(self) -> list[T]:
        """Those that are still pending, for a cassette that opens now."""
        taken = []
        with suppress(IndexError):
            while True:
                taken.append(self._items.popleft()())
        return [each for each in taken if each and each.is_pending]
