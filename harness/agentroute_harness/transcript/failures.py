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
    r"|(api|access|subscription).?(key|token).{0,20}(invalid|disabled|revoked)"
    r"|\byour (api |developer )?(account|subscription|plan|trial|organi[sz]ation).{0,30}"
    r"(suspended|disabled|deactivated|expired|ended)|invalid_(grant|client|token)\b|account_inactive"
    r"|(request|daily|monthly|api)[ _]limit[ _](is |has been )?(exceeded|reached)"
    r"|internal.server.error|no healthy upstream",
    re.IGNORECASE,
)
# These may also be what the application's own data says.
_POSSIBLE_TROUBLE = re.compile(
    r"rate.?limit is|(under|down for|scheduled) maintenance|insufficient.balance|try again later|overloaded"
    r"|connection (refused|reset|error)|(could not|couldn't|failed to|unable to) connect|timed out",
    re.IGNORECASE,
)
_NOTICE_FIELD = re.compile(r"message|msg|note|info(rmation)?|detail|reason|code", re.IGNORECASE)
_LONGEST_NOTICE = 500
_TITLE = re.compile(r"<(?:title|message)>([^<]*)", re.IGNORECASE)


def is_passing_failure(exchange: Exchange) -> bool:
    """Whether an exchange failed in a way that the same request may well escape next time."""
    status, body = exchange.get("status", 0), exchange.get("body", "")
    if "raised" in exchange or status in (401, 402, 403, 408, 429) or status >= 500:
        return True
    return _ACCOUNT_TROUBLE.search(body[:_LONGEST_ERROR] if status >= 400 else error_in(body)) is not None


def reports_error(exchange: Exchange) -> bool:
    """Whether a response's JSON says that it failed, as those of GraphQL, JSON-RPC and Slack do in a 200."""
    fields = _fields(exchange.get("body", ""))
    return _denies_success(fields) or any(
        said for name, said in fields.items() if _ERROR_REPORT.fullmatch(name)
    )


def error_in(body: str) -> str:
    """What JSON has under a top-level field such as `error`, or in any field if it says that it failed."""
    fields = _fields(body)
    has_failed = _denies_success(fields)
    return _texts([said for name, said in fields.items() if has_failed or _ERROR_FIELD.search(name)])


def notice_in(body: str) -> str:
    """What a body says to its reader: a short text, a page's title, or a field of JSON such as `message`."""
    start = body[:_LONGEST_ERROR].lstrip()
    if start.startswith(("{", "[")):
        return _texts([said for name, said in _fields(body).items() if _NOTICE_FIELD.fullmatch(name)])
    if title := start.startswith("<") and _TITLE.search(start):
        return title[1]
    return start if len(body) <= _LONGEST_NOTICE else ""


def is_trouble_notice(text: str) -> bool:
    """Whether `text` has words with which services say that they are down, or that an account is."""
    return bool(_ACCOUNT_TROUBLE.search(text) or _POSSIBLE_TROUBLE.search(text))


def _denies_success(fields: dict[str, object]) -> bool:
    return fields.get("ok", fields.get("success")) is False or str(fields.get("status")).lower() == "error"


def _fields(body: str) -> dict[str, object]:
    """Those of a JSON object that is short enough to be an error."""
    if len(body) <= _LONGEST_ERROR:
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(body), dict):
                return parsed
    return {}


def _texts(data: object) -> str:
    """All the texts in some JSON, without the names of its fields."""
    texts, to_read = [], [data]
    for value in to_read:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict | list):
            to_read += value.values() if isinstance(value, dict) else value
    return ". ".join(texts)
