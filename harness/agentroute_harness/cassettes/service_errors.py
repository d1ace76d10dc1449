"""Reading a response or an exception of a tool's service for signs that the service or its account failed.

Some signs leave no doubt. Others count only where the same request or call had a good answer before.
"""

from __future__ import annotations

import re

from agentroute.errors import ErrorModel
from agentroute.models.failures import provider_error

from ..transcript.failures import error_in, is_passing_failure, is_trouble_notice, notice_in, reports_error
from ..transcript.model import Exchange

_CONNECTION = re.compile(
    r"TransportError|(Client|New)?ConnectionError|Timeout|gaierror|SSLError|IncompleteRead|ClientPayloadError"
)
_BAD_KEY = re.compile(r"(?i)unauthori[sz]ed|bad credentials|api.?key|not subscribed|billing (account|is)")
_ABOUT_THE_RESOURCE = (404, 409, 410)
_LONGEST_ERROR = 500
_NOT_FOUND = re.compile(r"(?i)not.?found|no such|(not|n't) (be found|find|exist)|\bunknown (?!error)\w")
_ABOUT_THE_REQUEST = re.compile(
    r"(?i)invalid|not (a )?valid|validation|malformed|missing|required|unsupported|unrecogni|bad.request"
    r"|\b(must|should) |too (long|short|large|big|small)|out of range|already|syntax|param|argument|field"
)
# What a gateway says once it has lost the API behind it, and an API once it has lost the caller's account.
_NO_SERVICE = re.compile(
    r"(?i)\b(deployment|tunnel|app(lication)?|backend|upstream|tenant|subscription|api.?key)(\b|_)"
)
_API_ADDRESS = re.compile(r"[/.]api[/.]|/v\d+(/|$)|/graphql|\.json$")
_CLOSED_DOOR = re.compile(r"(?i)(?<![a-z])(log|sign).?in\b|maintenance|suspended|unavailable")
_LOGIN_STEP = re.compile(r"(?i)(log|sign).?(in|out)|auth")


def is_service_failure(error: BaseException | None) -> bool:
    """Whether `error`, or one that it came of, is a lost connection, a timeout or a service's refusal."""
    seen = set()
    while error and id(error) not in seen:
        if _is_own_service_failure(error):
            return True
        seen.add(id(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return False


def is_outage(exchange: Exchange) -> bool:
    """Whether an exchange describes the service or its account beyond doubt."""
    if exchange.get("status") != 403:
        return is_passing_failure(exchange)
    # A 403 is as often the answer to a bad request as to a bad key, so only its words can tell.
    return is_passing_failure(exchange | {"status": 400}) or bool(_BAD_KEY.search(exchange.get("body", "")))


def is_answer(exchange: Exchange) -> bool:
    return not (_is_refusal(exchange) or is_passing_failure(exchange))


def is_suspect(exchange: Exchange) -> bool:
    """Whether a response is an outage if the very same request had a good answer before."""
    if _is_refusal(exchange) or hints_at_outage(exchange):
        return True
    return exchange.get("status", 0) < 400 and reports_error(exchange) and not _is_not_found(exchange)


def may_be_outage(exchange: Exchange) -> bool:
    """Whether it takes an earlier response to the same request to tell if this one is an outage."""
    return is_suspect(exchange) or is_page(exchange) or is_given_up(exchange)


def is_unexplained(exchange: Exchange) -> bool:
    """Whether a response is an error that gives no sign of being about its request."""
    if is_page(exchange) and exchange["status"] == 404 and _API_ADDRESS.search(exchange["url"]):
        return True
    if exchange.get("status") == 403 or hints_at_outage(exchange):
        return True
    return is_suspect(exchange) and not (
        _is_not_found(exchange) or _ABOUT_THE_REQUEST.search(_words(exchange))
    )


def hints_at_outage(exchange: Exchange) -> bool:
    """Whether a response has the words of an outage, which may also be those of the application's data."""
    status = exchange.get("status", 0)
    if 300 <= status < 400:
        location = str(exchange.get("headers", {}).get("location", ""))
        return bool(_CLOSED_DOOR.search(location)) and not _LOGIN_STEP.search(exchange["url"])
    if is_trouble_notice(notice_in(exchange.get("body", ""))):
        return True
    if status < 400 and not reports_error(exchange):
        return False
    if _is_not_found(exchange):
        lost = _NO_SERVICE.search(_words(exchange))
        # At /tenants/7, a tenant that is not found is what was asked about.
        return bool(lost and f"/{lost[1].lower()}s/" not in exchange["url"].lower())
    error = provider_error(_words(exchange), status=400)  # That status leaves it to the words.
    return error.is_outage and (error.transient or error.kind != "unavailable")  # That kind is the default.


def is_page(exchange: Exchange) -> bool:
    """Whether this may be a page that a gateway or a tunnel gives in place of an API's JSON."""
    body = exchange.get("body", "").lstrip()
    if exchange.get("status") == 404:
        return bool(body) and not is_json(exchange)
    return exchange.get("status") == 200 and body[:14].lower().startswith(("<!doctype html", "<html"))


def is_given_up(exchange: Exchange) -> bool:
    """Whether its caller stopped waiting for it, as one does at a deadline or when another wins a race."""
    return "cancelled_after" in exchange


def is_json(exchange: Exchange) -> bool:
    return bool(exchange.get("body", "").lstrip().startswith(("{", "[")))


def reason_of(exchange: Exchange) -> str:
    """How an exchange failed, in a few words."""
    if "raised" in exchange:
        return str(exchange["raised"]["message"])
    if is_given_up(exchange):
        return "it was not answered in time"
    return f"HTTP {exchange['status']}" + (", with an error in its body" if exchange["status"] < 300 else "")


def _is_own_service_failure(error: BaseException) -> bool:
    if isinstance(error, ErrorModel):
        return error.is_outage
    if isinstance(error, ConnectionError | TimeoutError):
        return True
    if any(_CONNECTION.fullmatch(kind.__name__) for kind in type(error).__mro__):
        return True
    # Clients and SDKs keep an HTTP error's status on the error or on its response, under one of two names.
    holders = error, getattr(error, "response", None)
    statuses = (getattr(holder, name, None) for holder in holders for name in ("status_code", "status"))
    return any(
        isinstance(status, int) and is_outage({"status": status, "body": str(error)}) for status in statuses
    )


def _is_refusal(exchange: Exchange) -> bool:
    return exchange.get("status", 0) >= 400 and exchange["status"] not in _ABOUT_THE_RESOURCE


def _is_not_found(exchange: Exchange) -> bool:
    return bool(_NOT_FOUND.search(_words(exchange)))


def _words(exchange: Exchange) -> str:
    """What an error says, without the markup of a page or the names of JSON's fields."""
    body = exchange.get("body", "")
    return f"{error_in(body)} {notice_in(body)}".strip() or body[:_LONGEST_ERROR]
