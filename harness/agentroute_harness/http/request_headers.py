"""The few request headers that are stored and matched, because they choose the response.

They are listed by name. Any other header may hold a secret, or be new on each run or machine.
"""

from __future__ import annotations

import os
import re

from ..providers.messages import Headers, media_type_of
from ..transcript.model import ANY_HEADER, Exchange

_MATCHED = re.compile(
    r"(content-|x-ms-)?range|accept(-language)?|prefer|(accept|content)-profile|x-goog-fieldmask|last-event-id"
    r"|if-(match|none-match|(un)?modified-since|range)"
    r"|x-http-method(-override)?|soapaction|dropbox-api-arg|x-(amz|goog|ms)-(copy-source(-range)?|acl)"
    r"|(.+-)?(tenant(-?id)?|(user|customer)-?id|on-behalf-of)|stripe-account"
)
# With these a read says which copy its client has in a cache.
_OF_A_COPY = {"if-none-match", "if-modified-since"}
# What clients accept by default, each in its own words.
_ACCEPTS_THE_USUAL = re.compile(r"application/json|.*\*/\*.*")
# A shorter value, such as 1, is in some variable by chance.
_SHORTEST_SETTING = 4


def matched_headers(headers: Headers, *, sends_json: bool) -> list[tuple[str, str]]:
    matched = [(name.lower(), value) for name, value in headers if _MATCHED.fullmatch(name.lower())]
    # A server may refuse JSON that is not called so, or read it in another way, as it does a merge patch.
    media_type = media_type_of(headers)
    if sends_json and media_type != "application/json":
        matched.append(("content-type", media_type or "none"))
    return [
        (name, value)
        for name, value in matched
        if name != "accept" or not _ACCEPTS_THE_USUAL.fullmatch(value)
    ]


def headers_of(exchange: Exchange) -> dict[str, str | list[str]]:
    """The request headers that an exchange holds."""
    headers: dict[str, str | list[str]] = exchange.get("send", {}).get("headers", {})
    return headers


def as_stored(scrubbed: Exchange, live: Exchange, *, is_imported: bool) -> Exchange:
    """`scrubbed` without the headers whose values are not to be matched, but with their names."""
    if is_imported:  # Another tool's filter may have removed any header, or put a dummy in its place.
        stored = _without_headers(scrubbed, set(headers_of(live))) | {"unmatched_headers": [ANY_HEADER]}
        stored.pop("part_types", None)
        return stored
    names = _from_environment(live)
    return _without_headers(scrubbed, names) | ({"unmatched_headers": sorted(names)} if names else {})


def as_compared(recorded: Exchange, live: Exchange) -> tuple[Exchange, Exchange]:
    """The two without the headers that play no part in comparing them.

    Those are the ones of which `recorded` says nothing, and those which are this machine's own. What a cache
    holds is one machine's too, and a whole response suits any. A 304 suits only a request that names a copy.
    """
    added = headers_of(live).keys() - headers_of(recorded).keys()
    unmatched = recorded.get("unmatched_headers", [])
    if added and ANY_HEADER not in unmatched:
        added &= {*unmatched, *_from_environment(live)}
    if recorded["method"] in ("GET", "HEAD"):
        if recorded.get("status") != 304:
            return _without_headers(recorded, _OF_A_COPY), _without_headers(live, added | _OF_A_COPY)
        if {ANY_HEADER, *_OF_A_COPY}.intersection(unmatched) and _OF_A_COPY.isdisjoint(headers_of(live)):
            headers = headers_of(recorded) | {"if-none-match": "(any)"}
            recorded = recorded | {"send": recorded.get("send", {}) | {"headers": headers}}
    return recorded, _without_headers(live, added)


def _from_environment(exchange: Exchange) -> set[str]:
    """The headers whose value is that of a variable here, and so may be another on the next machine."""
    return {
        name
        for name, value in headers_of(exchange).items()
        if len(value) >= _SHORTEST_SETTING and value in os.environ.values()
    }


def _without_headers(exchange: Exchange, names: set[str]) -> Exchange:
    """`exchange` as it would be had its request lacked these headers."""
    if names.isdisjoint(headers_of(exchange)):
        return exchange
    kept = {name: value for name, value in headers_of(exchange).items() if name not in names}
    send = exchange["send"] | {"headers": kept}
    if not kept:
        del send["headers"]
    changed = exchange | {"send": send}
    if not send:
        del changed["send"]
    return changed
