"""The failures after which a model may have gone on working, and billing, for a reply that nobody got."""

from __future__ import annotations

import re

from agentroute.errors import ErrorModel

_GATEWAY_TIMEOUTS = (504, 524)
# HTTP clients share no base class, but name their exceptions alike.
_BEFORE_SENDING = "Connect(?:ion)?Timeout|PoolTimeout|ConnectError|ConnectorError"
_AFTER_SENDING = "Timeout|Reset|Disconnected|RemoteProtocolError|ReadError"
_MOST_CAUSES = 10


def is_timeout(error: BaseException | None) -> bool:
    """Whether the caller, the provider or a gateway between them gave up waiting for a model."""
    return isinstance(error, ErrorModel) and (error.kind == "timeout" or error.status in _GATEWAY_TIMEOUTS)


def is_reply_lost(error: BaseException | None) -> bool:
    """Whether an HTTP client's exception, or one behind it, says that a request was sent and not answered."""
    for _ in range(_MOST_CAUSES):
        if error is None or re.search(_BEFORE_SENDING, type(error).__name__):
            return False
        if re.search(_AFTER_SENDING, type(error).__name__):
            return True
        error = error.__cause__ or error.__context__
    return False
