"""Letting one replay at a time use a semaphore that several share, as eval cases share a module's.

A replay holds a reply, and so its task's permit, until the calls that overlapped it have begun again. If
several replays each held some of the permits, none could go on.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from typing import ClassVar

from ..calls.chain import Flow, Wait
from ..calls.work import Work

_POLL_SECONDS = 0.002
_LONGEST_SILENCE = 5.0
"""A replay in which nothing has happened for so long may be waiting for the one that waits for it."""


class LockClaims:
    """One replay's claims. Each lasts until the tasks and threads that asked for the lock are over.

    `ExpectedEvents` has one. The class's lock guards the claims of all replays.
    """

    _owners: ClassVar[dict[Hashable, LockClaims]] = {}
    """By the `id` of the semaphore or lock."""
    _lock = threading.Lock()

    def __init__(self, has_order: Callable[[], bool]) -> None:
        self._has_order = has_order
        self._askers: dict[Hashable, list[Work]] = {}
        self._waiting: set[Work] = set()
        self._active_at = time.monotonic_ns()

    @property
    def is_waiting(self) -> bool:
        """Whether this replay waits for another to be done with a lock."""
        return bool(self._waiting)

    def note_event(self) -> None:
        self._active_at = time.monotonic_ns()

    def claim(self, permit: Work) -> Flow[None]:
        """Wait until no other replay uses the lock that is to give `permit`."""
        try:
            while self._has_order() and not self._take(permit):
                self._waiting.add(permit)
                yield Wait(_POLL_SECONDS)
        finally:
            self._waiting.discard(permit)

    def release_all(self) -> None:
        with self._lock:
            for lock_id in self._askers:
                if self._owners.get(lock_id) is self:
                    del self._owners[lock_id]
            self._askers.clear()

    def _take(self, permit: Work) -> bool:
        with self._lock:
            owner = self._owners.get(permit.detail, self)
            if owner is not self and owner._is_using(permit.detail):
                return False
            self._owners[permit.detail] = self
            self._askers.setdefault(permit.detail, []).append(permit.outer or permit)
            self.note_event()
            return True

    def _is_using(self, lock_id: Hashable) -> bool:
        askers = self._askers[lock_id]
        while askers and not askers[-1].is_pending:
            askers.pop()
        is_alive = (time.monotonic_ns() - self._active_at) / 1e9 < _LONGEST_SILENCE
        return bool(askers) and is_alive and self._has_order()
