"""A model call's address as a cassette stores it. Only an export needs it."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from ..secrets import MARK, Scrubber

_KEPT_PARAMETERS = ("alt", "api-version", "beta")
# Gateways put account ids and tokens in the path, with no label to know them by.
_MAY_BE_PRIVATE = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![A-Za-z0-9])(?=[A-Za-z]*\d)[A-Za-z0-9]{16,}"
)


def stored_address(url: str, scrubber: Scrubber) -> str:
    """`url` without its user, or anything in its path and query that could be a credential."""
    parts = urlsplit(url)
    query = urlencode([pair for pair in parse_qsl(parts.query) if pair[0] in _KEPT_PARAMETERS])
    path = _MAY_BE_PRIVATE.sub(f"{MARK}path>", scrubber.without_known(parts.path))
    host = parts.netloc.rpartition("@")[2]
    return scrubber.text(parts._replace(netloc=host, path=path, query=query, fragment="").geturl())
