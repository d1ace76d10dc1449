"""Keeping an eval's attempts out of the real memory, and out of each other's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from ..intercept import Halt

MemoryT = TypeVar("MemoryT")

_WRITING_METHODS = ("add_messages", "clear_messages", "set_summary", "remember", "forget")

Copies = dict[object, Any]
"""The copy that stands in for each store that has been used so far."""

_copies: ContextVar[Copies | None] = ContextVar("agentroute_memory_copies", default=None)
_open_blocks: dict[int, tuple[Callable[[], bool], Copies]] = {}


class ErrorSharedMemory(Halt):
    """A memory with a store of its own cannot be copied, so a run would write to the real thing."""


@contextmanager
def private_memories(owns_thread: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Inside the block every memory is a private copy, and the original is left as it is.

    Args:
        owns_thread: Whether the calling thread works for this block, though it lacks the block's context.
    """
    copies: Copies = {}
    token = _copies.set(copies)
    _open_blocks[id(copies)] = owns_thread, copies
    try:
        yield
    finally:
        del _open_blocks[id(copies)]
        _copies.reset(token)


def private_copies() -> Copies | None:
    """Those of the `private_memories` block that this task or thread is in, if it is in one."""
    if (copies := _copies.get()) is not None:
        return copies
    return next((copies for owns_thread, copies in list(_open_blocks.values()) if owns_thread()), None)


def memory_in_use(memory: MemoryT) -> MemoryT:
    """What a run reads and writes in place of `memory`: the memory itself, outside `private_memories`.

    Our own stores turn to their copy by themselves. One that writes in its own way is asked for its `copy()`.
    """
    if memory is None or not _has_own_writes(memory) or (copies := private_copies()) is None:
        return memory
    require_copyable(memory)
    if id(memory) not in copies:
        # The original is kept too, so that no other object can come to have its id.
        copies.setdefault(id(memory), (memory, memory.copy()))  # type: ignore[attr-defined]
    twin: MemoryT = copies[id(memory)][1]
    return twin


def require_copyable(memory: object) -> None:
    """Raise `ErrorSharedMemory` unless `private_memories` can keep runs from writing to `memory`."""
    if _has_own_writes(memory) and not _is_users_own(memory, "copy"):
        raise ErrorSharedMemory(
            f"{type(memory).__name__} stores things in its own way, so an eval would write to the real "
            "store. Give it a copy() method that returns an independent memory, such as Memory(), or "
            "evaluate agent.clone(memory=Memory())."
        )


def _has_own_writes(memory: object) -> bool:
    return any(_is_users_own(memory, name) for name in _WRITING_METHODS)


def _is_users_own(memory: object, method_name: str) -> bool:
    method = getattr(memory, method_name, None)
    return method is not None and getattr(method, "__globals__", {}).get("__package__") != __package__
