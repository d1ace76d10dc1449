"""Freeing the requests of finished calls in time.

An httpx response is in a reference cycle, and holds its request, which in a chat is the whole conversation.
Python collects cycles by the number of new objects, however large they are. So a chat with images would
hold every request that it has made, and its memory would grow with the square of its length.
"""

from __future__ import annotations

import gc

_BYTES_BETWEEN_COLLECTIONS = 32 * 2**20

_uncollected = 0
"""It has no lock, since a count that a race loses only puts the collection off."""


def note_request(size: int) -> None:
    """Count a request of `size` bytes, and collect the garbage once enough of them have gone by."""
    global _uncollected
    _uncollected += size
    if _uncollected >= _BYTES_BETWEEN_COLLECTIONS and gc.isenabled():
        _uncollected = 0
        gc.collect()
