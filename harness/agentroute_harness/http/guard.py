"""Refusing a connection to a model's host, or to one in `record_hosts`, by a client that has no hook.

Such a client's calls could be neither recorded nor replayed, so each run would pay for them. These hooks see
every connection of every test, so this module imports the rest only once a host is in question.
"""

from __future__ import annotations

import re
import socket
import sys
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult

from ..calls import current
from .hooks import in_hooked_client
from .ignored import is_listed

if TYPE_CHECKING:
    import asyncio

__tracebackhide__ = True

_REMOTE_NAME = re.compile(r".+\.(?!localhost$)[a-z]+")
# Dask's own messages, a request that vcrpy is recording, and how Windows makes a pair of sockets.
_EXEMPT_CALLERS = re.compile(r"(distributed\.comm|vcr\.stubs)\b.*|socket:\w*socketpair")


def look_up(original: Any, host: Any, port: Any, *args: Any, **options: Any) -> Any:
    """Stands in for `socket.getaddrinfo`, which is the last to see the host by its name."""
    flags = args[3] if len(args) > 3 else options.get("flags", 0)
    if host and port and not flags & socket.AI_PASSIVE:  # Otherwise no connection is about to be made.
        check_connection(host, port)
    return original(host, port, *args, **options)


def look_up_in_loop(
    original: Any, loop: asyncio.AbstractEventLoop, host: Any, port: Any, **hints: int
) -> Any:
    """Stands in for asyncio's `getaddrinfo`, whose thread would not know which task it works for."""
    in_order = [hints.get(name, 0) for name in ("family", "type", "proto", "flags")]
    return loop.run_in_executor(None, copy_context().run, partial(socket.getaddrinfo, host, port, *in_order))


def connect(original: Any, sock: socket.socket, address: Any) -> Any:
    if sock.family in (socket.AF_INET, socket.AF_INET6) and isinstance(address, tuple) and len(address) > 1:
        check_connection(address[0], address[1])
    return original(sock, address)


def start_tls(original: Any, context: Any, *args: Any, **options: Any) -> Any:
    """Stands in for `SSLContext`'s two methods, which see the name of a host behind a tunnel too."""
    if host := options.get("server_hostname"):
        check_connection(host, None)
    return original(context, *args, **options)


def sells_models(host: str) -> bool:
    """Whether `host` is a model's. An address or a local name is ruled out without loading the providers."""
    if not _REMOTE_NAME.fullmatch(host.lower().rstrip(".")):
        return False

    from ..providers.chat_apis import is_model_host

    return is_model_host(host)


def check_connection(host: str | bytes, port: object) -> None:
    if not in_hooked_client.get():
        refuse_if_guarded(host.decode("latin-1") if isinstance(host, bytes) else str(host), port)


def refuse_if_guarded(host: str, port: object) -> None:
    """Raise `ErrorCassette` if what is sent to `host` has to be recorded. It is kept as a problem too."""
    address = (f"[{host}]" if ":" in host else host).lower() + (f":{port}" if port else "")
    is_model_host = sells_models(host)
    if not (is_model_host or is_listed(SplitResult("", address, "", "", ""), current.record_hosts())):
        return

    from ..calls.errors import ErrorCassette

    try:
        cassette = current.cassette()
        if cassette is None and not current.has_fakes():
            return
        concerned = [cassette] if cassette else []
    except current.NoActiveBlock:
        concerned = current.cassettes.everywhere()
    if is_recorded_as_a_whole(concerned) or _is_caller_exempt():
        return
    message = (
        f"A connection to {address} was refused, because its client is not one that agentroute can record.\n"
        "  Have it use httpx, requests, urllib or aiohttp, or call it in a function that is marked "
        "@agentroute.recorded.\n"
        "  A test that means to be live takes @pytest.mark.live."
    )
    if not is_model_host:
        message += "\n  If another service runs on this host, give the entry in record_hosts its port."
    error = ErrorCassette(message)
    for each in concerned:
        each.keep_problem(error)
    raise error


def is_recorded_as_a_whole(cassettes: list[current.OpenCassette]) -> bool:
    """Whether this is part of a custom model's call, or of a recorded tool's or function's."""
    from ..calls.chain import in_live_call
    from ..cassettes.cassette import Cassette
    from ..cassettes.tools import nested_runs

    sessions = (each.session for each in cassettes if isinstance(each, Cassette))
    return in_live_call.get() or any(nested_runs(session) is not None for session in sessions)


def _is_caller_exempt() -> bool:
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if _EXEMPT_CALLERS.fullmatch(f"{frame.f_globals.get('__name__')}:{frame.f_code.co_name}"):
            return True
    return False
