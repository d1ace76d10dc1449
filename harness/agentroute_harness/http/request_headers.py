"""The few request headers that are stored and matched, because they choose the response.

They are listed by name. Any other header may hold a secret, or be new on each run or machine.
"""

from __future__ import annotations

import os
import re

from ..providers.messages import Headers
from ..transcript.model import Exchange

_MATCHED = re.compile(
    r"range|accept-language|prefer|x-http-method(-override)?|x-amz-copy-source(-range)?"
    r"|(.+-)?(tenant(-?id)?|(user|customer)-?id)"
)
# A shorter value, such as 1, is in some variable by chance.
_SHORTEST_SETTING = 4


def matched_headers(headers: Headers) -> list[tuple[str, str]]:
    return [(name.lower(), value) for name, value in headers if _MATCHED.fullmatch(name.lower())]


def headers_of(exchange: Exchange) -> dict[str, str | list[str]]:
    """The request headers that an exchange holds."""
    headers: dict[str, str | list[str]] = exchange.get("send", {}).get("headers", {})
    return headers


def from_environment(exchange: Exchange) -> set[str]:
    """The headers whose value is that of a variable here, and so may be another on the next machine."""
    return {
        name
        for name, value in headers_of(exchange).items()
        if len(value) >= _SHORTEST_SETTING and value in os.environ.values()
    }


def without_headers(exchange: Exchange, names: set[str]) -> Exchange:
    """`exchange` as it would be had its request lacked these headers."""
    if not names:
        return exchange
    kept = {name: value for name, value in headers_of(exchange).items() if name not in names}
    send = exchange["send"] | {"headers": kept}
    if not kept:
        del send["headers"]
    changed = exchange | {"send": send}
    if not send:
        del changed["send"]
    return changed
