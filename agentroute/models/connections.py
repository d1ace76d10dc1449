"""Warm HTTP connections, kept for each event loop.

One httpx pool does work quadratic in the calls it has in flight, so each call borrows a client of its own.
"""

from __future__ import annotations

import asyncio
import ssl
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import httpx

_Idle = defaultdict[str, list[httpx.AsyncClient]]

_TIMEOUT = httpx.Timeout(None, connect=20)  # The turn's deadline bounds the rest.
_pools: dict[asyncio.AbstractEventLoop, tuple[_Idle, AsyncGenerator[None]]] = {}


@asynccontextmanager
async def borrow_client(base_url: str) -> AsyncIterator[httpx.AsyncClient]:
    """A client for one call to `base_url`. It is kept for the next call, unless this one fails."""
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        for other in list(_pools):
            if other.is_closed():
                _pools.pop(other, None)
        pool: _Idle = defaultdict(list)
        _pools[loop] = pool, _close_with_loop(loop, pool)
        await anext(_pools[loop][1])
    idle = _pools[loop][0][base_url]
    client = idle.pop() if idle else httpx.AsyncClient(verify=_tls(), timeout=_TIMEOUT)
    try:
        yield client
    except BaseException:
        await client.aclose()
        raise
    idle.append(client)


async def _close_with_loop(loop: asyncio.AbstractEventLoop, pool: _Idle) -> AsyncGenerator[None]:
    # Closing its async generators is the only notice that a loop gives of shutting down.
    try:
        yield
    finally:
        _pools.pop(loop, None)
        for clients in pool.values():
            for client in clients:
                await client.aclose()


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
