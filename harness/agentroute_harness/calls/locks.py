"""The project's own `threading.Lock` and `RLock`, whose permits a replay gives in their recorded order.

Their methods are written in C and cannot be hooked. So the project's code gets a wrapper when it makes one.
Python and installed packages get the plain lock, and use it at full speed.
"""

from __future__ import annotations

import sys
import threading
from _thread import LockType
from functools import cache
from types import FrameType
from typing import Any

from ..libraries import is_library
from .permits import acquire_lock
from .starters import current_asker

__tracebackhide__ = True

_plain_lock: Any = threading.Lock
_plain_rlock: Any = getattr(threading, "_CRLock", None)


class OrderedLock:
    """Passes for the lock that it wraps, and shows the current cassette who asks for it."""

    __slots__ = ("__weakref__", "_lock")

    def __init__(self, lock: Any) -> None:
        self._lock = lock

    def acquire(self, *args: Any, **options: Any) -> Any:
        lock = self._lock
        if args or options or not current_asker():  # With any argument, its caller may not wait for long.
            return lock.acquire(*args, **options)
        return acquire_lock(lock)

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lock, name)

    def __dir__(self) -> list[str]:
        return dir(self._lock)

    def __repr__(self) -> str:
        return repr(self._lock)

    def __reduce_ex__(self, protocol: object) -> Any:
        return self._lock.__reduce_ex__(protocol)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._lock)


class _LockType(type):
    """Has a class pass for `threading.Lock`, which is a function before Python 3.13 and a class since."""

    def __call__(cls) -> Any:
        return _for_maker(_plain_lock(), sys._getframe().f_back)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, LockType)


class _WrapperType(type):
    """Lets `isinstance(lock, type(threading.Lock()))` hold for a plain lock too."""

    plain: type

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.plain)


def install() -> None:
    """Have the locks that the project makes from now on keep their order."""
    methods = {
        name: getattr(LockType, name) for name in ("acquire", "release", "locked", "__enter__", "__exit__")
    }
    setattr(threading, "Lock", _LockType("Lock", (), {"__module__": "threading", **methods}))  # noqa: B010
    if _plain_rlock:  # `threading.RLock` calls this. It stays itself, since multiprocessing pickles it.
        setattr(threading, "_CRLock", _make_rlock)  # noqa: B010


def _make_rlock(*args: Any, **options: Any) -> Any:
    return _for_maker(_plain_rlock(*args, **options), sys._getframe(1).f_back)


def _for_maker(lock: Any, maker: FrameType | None) -> Any:
    if maker and maker.f_code is threading.Condition.__init__.__code__:
        maker = maker.f_back
    # By its module's file, since the `__init__` that a dataclass generates has none of its own.
    names = maker.f_globals if maker else {"__name__": "threading"}
    if is_library(names.get("__name__", ""), names.get("__file__") or ""):
        return lock
    plain: type = type(lock)
    return _wrapper_of(plain)(lock)


@cache
def _wrapper_of(plain: type) -> type:
    """It has the same name, by which a cassette knows a lock in a recorded function's arguments."""
    return _WrapperType(plain.__name__, (OrderedLock,), {"__slots__": (), "plain": plain})
