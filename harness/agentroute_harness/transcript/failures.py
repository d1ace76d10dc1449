"""Telling an HTTP exchange that describes a service or its account from one that answers the request."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from .model import Exchange

_LONGEST_ERROR = 2000
_OPENS_WITH_ERROR = re.compile(r'[\s\[]*\{\s*"errors?"')
_LONGEST_THAT_OPENS_SO = 8000
_ERROR_FIELD = re.compile("error|status", re.IGNORECASE)
_ERROR_REPORT = re.compile(r"errors?([ _]?(message|code))?", re.IGNORECASE)
# Some services report these with a 400 or a 200. The list is short, since a tool's API may be about billing.
_ACCOUNT_TROUBLE = re.compile(
    r"credit balance is too low|(insufficient|out of|not enough)[ _](api[ _])?(quota|credits)"
    r"|(quota|usage[ _]limit|rate.?limit)[ _](is |has been )?(exceeded|reached)|exceeded your.{0,20}quota"
    r"|api.?key.{0,20}(invalid|not valid|expired)|(invalid|missing).(api|access).?key"
    r"|\brate_?limited\b|over_(query|daily)_limit|too many requests|invalid_auth\b"
    r"|token_(expired|revoked)|throttl(ed|ing)"
    r"|(temporarily|service).unavailable|exceeds your.{0,30}(plan|usage)|prepaid balance"
    r"|(api|access|subscription).?(key|token).{0,20}(invalid|disabled|revoked)"
    r"|\byour (api |developer )?(account|subscription|plan|trial|organi[sz]ation).{0,30}"
    r"(suspended|disabled|deactivated|expired|ended)|invalid_(grant|client)\b|account_inactive"
    # A bank's customer has daily limits too.
    r"|(request|api|^(?s:(?!.*(card\b|transfer|withdraw)).*)(daily|monthly))"
    r"[ _]limit[ _](is |has been )?(exceeded|reached)"
    r"|internal.server.error|no healthy upstream",
    re.IGNORECASE,
)
# These may also be what the application's own data says.
_POSSIBLE_TROUBLE = re.compile(
    r"rate.?limit is|(under|down for|scheduled) maintenance|insufficient.balance|try again later|overloaded"
    r"|connection (refused|reset|error)|(could not|couldn't|failed to|unable to) connect|timed out"
    r"|invalid_token\b",
    re.IGNORECASE,
)
_NOTICE_FIELD = re.compile(r"(status_?)?(message|msg)|note|info(rmation)?|detail|reason|code", re.IGNORECASE)
_ENVELOPES = ("result", "base_resp", "meta", "status")
# All that an error or a notice is likely to come with. Any other field is the application's data.
_WRAPPING = re.compile(
    rf"{_NOTICE_FIELD.pattern}|{'|'.join(_ENVELOPES)}|.*(error|status|code|request|trace|retry|limit|doc|help).*"
    r"|ok|success|id|jsonrpc|type|object|description|details|warnings?|extensions|path|time(stamp)?|version",
    re.IGNORECASE,
)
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
    has_error = any(said for name, said in fields.items() if _ERROR_REPORT.fullmatch(name))
    return has_error or (_denies_success(fields) and not _is_record(fields))


def error_in(body: str) -> str:
    """What JSON has under a top-level field such as `error`, or in any field if it says that it failed."""
    fields = _fields(body)
    if _has_data(fields):  # Its status is then the data's, and so is the error of a job or an order.
        errors = [said for name, said in fields.items() if "error" in name.lower()]
        return "" if _is_record(fields) else _texts(errors)
    has_failed = _denies_success(fields)
    return _texts([said for name, said in fields.items() if has_failed or _ERROR_FIELD.search(name)])


def notice_in(body: str) -> str:
    """What a body says to its reader: a short text, a page's title, or a field of JSON such as `message`."""
    start = body[:_LONGEST_ERROR].lstrip()
    if start.startswith(("{", "[")):
        fields = _fields(body)
        levels = [] if _has_data(fields) else [fields, *map(fields.get, _ENVELOPES)]
        return _texts(list(map(_notices, levels)))
    if title := start.startswith("<") and _TITLE.search(start):
        return title[1]
    return start if len(body) <= _LONGEST_NOTICE else ""


def is_trouble_notice(text: str) -> bool:
    """Whether `text` has words with which services say that they are down, or that an account is."""
    return bool(_ACCOUNT_TROUBLE.search(text) or _POSSIBLE_TROUBLE.search(text))


def _notices(data: object) -> object:
    """What one level of a response's JSON may have as a notice. `isError` is how MCP marks a failure."""
    if isinstance(data, dict):
        return [said for name, said in data.items() if data.get("isError") or _NOTICE_FIELD.fullmatch(name)]
    return data if isinstance(data, str) and len(data) <= _LONGEST_NOTICE else None


def _has_data(fields: dict[str, object]) -> bool:
    """Whether a response has text beside its notices, as a ticket has beside its `message`."""
    return any(_texts(value) for name, value in fields.items() if not _WRAPPING.fullmatch(name))


def _is_record(fields: dict[str, object]) -> bool:
    """Whether a response describes one thing, such as a job, which may itself have failed."""
    return "id" in fields and _has_data(fields)


def _denies_success(fields: dict[str, object]) -> bool:
    status = fields.get("status")
    has_error_status = isinstance(status, str) and status.lower().rpartition("_")[2] == "error"
    return has_error_status or fields.get("ok", fields.get("success")) is False


def _fields(body: str) -> dict[str, object]:
    """Those of a JSON object that is short enough to be an error. Google may put one in a list."""
    opens_with_error = _OPENS_WITH_ERROR.match(body)
    if len(body) <= (_LONGEST_THAT_OPENS_SO if opens_with_error else _LONGEST_ERROR):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(body)
            if opens_with_error and isinstance(parsed, list) and len(parsed) == 1:
                parsed = parsed[0]
            if isinstance(parsed, dict):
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
