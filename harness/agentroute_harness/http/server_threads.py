"""Noticing that a server which one case started, on a thread of this process, also serves other cases.

A thread belongs to the case that started it. This one's model calls could be any caller's, so from then on
it belongs to none, like a thread that is older than the cases.
"""

from __future__ import annotations

import socket
import threading
from typing import Any
from weakref import WeakKeyDictionary

from ..calls import current

_ports_called: WeakKeyDictionary[current.OpenCassette, set[int | None]] = WeakKeyDictionary()


def note_request(cassette: current.OpenCassette, port: int | None) -> None:
    """Take note of a request that is about to go to loopback."""
    _ports_called.setdefault(cassette, set()).add(port)


def accept(original: Any, listener: socket.socket) -> Any:
    """Stands in for `socket.accept`, through which asyncio's servers take their connections too."""
    accepted = original(listener)
    thread = threading.current_thread()
    if (started_in := current.inherited.get(thread)) and listener.family in (socket.AF_INET, socket.AF_INET6):
        port = accepted[0].getsockname()[1]
        others = (each for each in current.cassettes.everywhere() if each not in started_in)
        if any(port in _ports_called.get(each, ()) for each in others):
            current.inherited[thread] = ()
    return accepted
