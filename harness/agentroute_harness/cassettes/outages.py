"""Failures of a tool's service or account. They say nothing about the agent, and may be gone next time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from agentroute.errors import ErrorModel

from ..transcript.failures import is_passing_failure, reports_error
from ..transcript.model import Exchange, FunctionRecord, ToolResult, Transcript, tool_results_of
from .matching import Matcher

_CONNECTION = re.compile(r"TransportError|ConnectionError|ClientConnectionError|Timeout|gaierror")
_BAD_KEY = re.compile(r"(?i)unauthori[sz]ed|bad credentials|api.?key|not subscribed|billing (account|is)")
_ABOUT_THE_RESOURCE = (404, 409, 410)
_NOT_FOUND = re.compile(r"(?i)not.?found")
_REQUEST_FIELDS = ("method", "url", "query", "send")

failed_requests: ContextVar[dict[str, str] | None] = ContextVar("agentroute_failed_requests", default=None)
"""Inside a recorded tool or function: the reason for each request of its own that stands as failed."""


@dataclass(frozen=True, slots=True)
class Outage:
    """A failure that a request, a recorded tool or a recorded function met just now."""

    subject: str
    """The request's method and address, or the name of the tool or function."""
    description: str
    outcome: ToolResult | FunctionRecord | None = None
    """The call of a recorded tool or function that caught the failure, and returned."""


def is_service_failure(error: BaseException | None) -> bool:
    """Whether `error`, or one that it came of, is a lost connection, a timeout or a service's refusal."""
    seen = set()
    while error and id(error) not in seen:
        if _is_own_service_failure(error):
            return True
        seen.add(id(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return False


def http_outages(old: Transcript, used: Transcript, matcher: Matcher) -> list[Outage]:
    """The live requests in `used` that failed, and that no retry made good."""
    replayed, exchanges = set(map(id, _exchanges(old))), list(_exchanges(used))
    live = [each for each in exchanges if id(each) not in replayed]
    failed = [each for each in live if _is_outage(each) or _was_answered(each, old, matcher)]
    answers = [each for each in exchanges if _is_answer(each) and each not in failed] if failed else []
    return [
        Outage(_address(each), f"{_address(each)} failed: {_reason(each)}")
        for each in failed
        if not any(_is_same_request(answer, each, matcher) for answer in answers)
    ]


def has_refusal(used: Transcript) -> bool:
    """Whether `http_outages` needs the old file to judge a response in `used`."""
    return any(map(_is_suspect, _exchanges(used)))


def would_replace_an_answer(outage: Outage, old: Transcript, used: Transcript, matcher: Matcher) -> bool:
    """Whether saving `used` would drop a good answer of what has just failed.

    A file that holds a failure of the same already is taken to be about that failure.
    """
    subject = matcher.without_ignored(outage.subject)
    outcomes = [
        (part, is_good)
        for other, part, is_good in _outcomes(old)
        if matcher.without_ignored(other) == subject
    ]
    if outage.outcome and outage.outcome.returned in [
        getattr(part, "returned", None) for part, _ in outcomes
    ]:
        return False
    kept = {id(part) for _, part, _ in _outcomes(used)}
    return all(is_good for _, is_good in outcomes) and any(id(part) not in kept for part, _ in outcomes)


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
        isinstance(status, int) and _is_outage({"status": status, "body": str(error)}) for status in statuses
    )


def is_outage_status(status: int) -> bool:
    """Whether a response is an outage whatever its body says."""
    return _is_outage({"status": status})


def _is_outage(exchange: Exchange) -> bool:
    if exchange.get("status") != 403:
        return is_passing_failure(exchange)
    # A 403 is as often the answer to a bad request as to a bad key, so only its words can tell.
    return is_passing_failure(exchange | {"status": 400}) or bool(_BAD_KEY.search(exchange.get("body", "")))


def _is_refusal(exchange: Exchange) -> bool:
    return exchange.get("status", 0) >= 400 and exchange["status"] not in _ABOUT_THE_RESOURCE


def _is_suspect(exchange: Exchange) -> bool:
    """Whether a response is an outage if the same request had a good answer before."""
    if exchange.get("status", 0) < 400:
        return reports_error(exchange) and not _NOT_FOUND.search(exchange["body"])
    return _is_refusal(exchange) or _is_error_page(exchange)


def _is_error_page(exchange: Exchange) -> bool:
    """Whether this may be the 404 of a gateway or a tunnel, which has lost the API behind it."""
    return exchange.get("status") == 404 and bool(exchange.get("body")) and not _is_json(exchange)


def _is_json(exchange: Exchange) -> bool:
    return bool(exchange.get("body", "").lstrip().startswith(("{", "[")))


def _is_answer(exchange: Exchange) -> bool:
    return not (_is_refusal(exchange) or is_passing_failure(exchange))


def _was_answered(exchange: Exchange, old: Transcript, matcher: Matcher) -> bool:
    """Whether this refuses a request that `old` has only answers to. Its words then do not matter."""
    if not _is_suspect(exchange):
        return False
    earlier = [each for each in _exchanges(old) if _is_same_request(each, exchange, matcher)]
    if _is_error_page(exchange) and not all(map(_is_json, earlier)):
        return False
    return bool(earlier) and all(_is_answer(each) and not _is_suspect(each) for each in earlier)


def _outcomes(transcript: Transcript) -> Iterator[tuple[str, object, bool]]:
    """Each outcome of a request, tool or function: its subject, itself, and whether it is an answer."""
    for exchange in _exchanges(transcript):
        yield _address(exchange), exchange, not is_passing_failure(exchange)
    for turn in (turn for run in transcript.runs for turn in run.turns):
        for call, result in zip(turn.reply.tool_calls, turn.tool_results, strict=True):
            if result.has_outcome:
                yield call["function"]["name"], result, result.raised is None or result.raised[0] == "Retry"
    for function in transcript.functions:
        yield function.name, function, function.raised is None


def _exchanges(transcript: Transcript) -> Iterator[Exchange]:
    yield from transcript.http
    for result in tool_results_of(transcript.runs):
        yield from result.http


def _address(exchange: Exchange) -> str:
    return f"{exchange['method']} {exchange['url']}"


def _is_same_request(one: Exchange, other: Exchange, matcher: Matcher) -> bool:
    return all(matcher.same(one.get(name), other.get(name), in_body=True) for name in _REQUEST_FIELDS)


def _reason(exchange: Exchange) -> str:
    if "raised" in exchange:
        return str(exchange["raised"]["message"])
    return f"HTTP {exchange['status']}" + (", with an error in its body" if exchange["status"] < 400 else "")
