"""Noticing that a thread which one case started also serves other cases, as a server or a queue's worker.

A thread belongs to the case that started it. This one's model calls could be any caller's, so from then on
it belongs to none, like a thread that is older than the cases.
"""

from __future__ import annotations

import socket
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from ..calls import current
from ..calls.work import note_wait

_used: WeakKeyDictionary[current.OpenCassette, set[object]] = WeakKeyDictionary()
"""The loopback ports that each cassette's code has called, and the queues into which it has put work."""


def note_use(cassette: current.OpenCassette, port_or_queue: object) -> None:
    _used.setdefault(cassette, set()).add(port_or_queue)


def accept(original: Any, listener: socket.socket) -> Any:
    """Stands in for `socket.accept`, through which asyncio's servers take their connections too."""
    accepted = original(listener)
    if listener.family in (socket.AF_INET, socket.AF_INET6):
        _disown_if_shared(accepted[0].getsockname()[1])
    return accepted


def put(original: Any, queue: object, item: object) -> Any:
    """Stands in for the method with which a queue adds an item."""
    with suppress(current.NoActiveBlock):
        for cassette in current.cassettes.here()[-1:]:
            note_use(cassette, queue)
    return original(queue, item)


def get(original: Any, queue: object) -> Any:
    """Stands in for the method with which a queue gives one up."""
    note_wait()
    _disown_if_shared(queue)
    return original(queue)


def _disown_if_shared(port_or_queue: object) -> None:
    """This thread is taking work from there. If another case has sent any, the thread is no case's own."""
    thread = threading.current_thread()
    if started_in := current.inherited.get(thread):
        others = (each for each in current.cassettes.everywhere() if each not in started_in)
        if any(port_or_queue in _used.get(each, ()) for each in others):
            current.inherited[thread] = ()
