"""The guard's hooks on gRPC and libcurl, whose sockets are not Python's."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from .guard import check_connection

__tracebackhide__ = True

_CURLOPT_URL = 10002
_GRPC_SCHEME = re.compile(r"^(?:[\w-]+://[^/]*/|dns:|ipv[46]:)")


def call_by_grpc(original: Any, method: Any, *args: Any, **options: Any) -> Any:
    """Stands in for each way to call a method. A channel may be made long before, and never be used."""
    # The first is the sync client's, and the second the async one's.
    target = getattr(method, "_target", None) or getattr(method._channel, "target", None)
    if isinstance(target, bytes):
        _check(_GRPC_SCHEME.sub("", os.fsdecode(target)))
    return original(method, *args, **options)


def set_curl_option(original: Any, curl: Any, option: int, value: Any) -> Any:
    """Stands in for `setopt`, which is the last to see the address however the transfer is then started."""
    if option == _CURLOPT_URL and isinstance(value, str | bytes):
        _check(os.fsdecode(value))
    return original(curl, option, value)


def _check(address: str) -> None:
    host, port = None, None
    with suppress(ValueError):  # The client has its own error for an address that is none.
        url = urlsplit(address if "://" in address else f"//{address}")
        host, port = url.hostname, url.port
    if host:
        check_connection(host, port)
