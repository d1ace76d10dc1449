"""Telling an HTTP exchange that describes a service or its account from one that answers the request."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from .model import Exchange

_LONGEST_ERROR = 2000
_ERROR_FIELD = re.compile("error|status", re.IGNORECASE)
_ERROR_REPORT = re.compile(r"errors?([ _]?(message|code))?", re.IGNORECASE)
# Some services report these with a 400 or a 200. The list is short, since a tool's API may be about billing.
_ACCOUNT_TROUBLE = re.compile(
    r"credit balance is too low|(insufficient|out of|not enough)[ _](api[ _])?(quota|credits)"
    r"|(quota|usage[ _]limit|rate.?limit)[ _](is |has been )?(exceeded|reached)|exceeded your.{0,20}quota"
    r"|api.?key.{0,20}(invalid|not valid|expired)|invalid.(api|access).?key|\brate_?limited\b"
    r"|over_(query|daily)_limit|too many requests|invalid_auth\b|token_(expired|revoked)|throttl(ed|ing)"
    r"|(temporarily|service).unavailable|exceeds your.{0,30}(plan|usage)|prepaid balance"
    r"|(api|access|subscription).?(key|token).{0,20}(invalid|disabled|revoked)",
    re.IGNORECASE,
)


def is_passing_failure(exchange: Exchange) -> bool:
    """Whether an exchange failed in a way that the same request may well escape next time."""
    status, body = exchange.get("status", 0), exchange.get("body", "")
    if "raised" in exchange or status in (401, 402, 403, 408, 429) or status >= 500:
        return True
    return _ACCOUNT_TROUBLE.search(body[:_LONGEST_ERROR] if status >= 400 else _error_in(body)) is not None


def reports_error(exchange: Exchange) -> bool:
    """Whether a response's JSON says that it failed, as those of GraphQL, JSON-RPC and Slack do in a 200."""
    fields = _error_fields(exchange.get("body", ""))
    return any(said for name, said in fields.items() if _ERROR_REPORT.fullmatch(name))


def _error_in(body: str) -> str:
    """What a response that claims success has under a top-level field such as `error`, as GraphQL's do."""
    return " ".join(map(str, _error_fields(body).values()))


def _error_fields(body: str) -> dict[str, object]:
    if len(body) <= _LONGEST_ERROR and _ERROR_FIELD.search(body):
        with suppress(ValueError, RecursionError, AttributeError):
            return {name: said for name, said in json.loads(body).items() if _ERROR_FIELD.search(name)}
    return {}
