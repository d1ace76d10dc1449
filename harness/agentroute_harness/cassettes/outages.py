"""Failures of a tool's service or account. They say nothing about the agent, and may be gone next time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agentroute.errors import ErrorModel

from ..transcript.failures import is_passing_failure
from ..transcript.model import Exchange, Transcript, tool_results_of

_CONNECTION = re.compile(r"TransportError|ConnectionError|ClientConnectionError|Timeout|gaierror")
_BAD_KEY = re.compile(r"(?i)unauthori[sz]ed|bad credentials|api.?key|not subscribed|billing (account|is)")
_ABOUT_THE_RESOURCE = (404, 409, 410)
_REQUEST_FIELDS = ("method", "url", "query", "send")


@dataclass(frozen=True, slots=True)
class Outage:
    """A failure that a request, a recorded tool or a recorded function met just now."""

    subject: str
    """The request's method and address, or the name of the tool or function."""
    description: str


def is_service_failure(error: BaseException | None) -> bool:
    """Whether `error`, or one that it came of, is a lost connection, a timeout or a service's refusal."""
    seen = set()
    while error and id(error) not in seen:
        if _is_own_service_failure(error):
            return True
        seen.add(id(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return False


def http_outages(old: Transcript, used: Transcript) -> list[Outage]:
    """The live requests in `used` that failed, and that no retry made good."""
    replayed, exchanges = set(map(id, _exchanges(old))), list(_exchanges(used))
    live = [each for each in exchanges if id(each) not in replayed]
    failed = [each for each in live if _is_outage(each) or _was_answered(each, old)]
    made_good = [_request_of(each) for each in exchanges if _is_answer(each)] if failed else []
    return [
        Outage(_address(each), f"{_address(each)} failed: {_reason(each)}")
        for each in failed
        if _request_of(each) not in made_good
    ]


def has_refusal(used: Transcript) -> bool:
    """Whether `http_outages` needs the old file to judge a response in `used`."""
    return any(map(_is_refusal, _exchanges(used)))


def would_replace_an_answer(outage: Outage, old: Transcript, used: Transcript) -> bool:
    """Whether saving `used` would drop a good answer of what has just failed.

    A file that holds a failure of the same already is taken to be about that failure.
    """
    outcomes = [(part, is_good) for subject, part, is_good in _outcomes(old) if subject == outage.subject]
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


def _is_outage(exchange: Exchange) -> bool:
    if exchange.get("status") != 403:
        return is_passing_failure(exchange)
    # A 403 is as often the answer to a bad request as to a bad key, so only its words can tell.
    return is_passing_failure(exchange | {"status": 400}) or bool(_BAD_KEY.search(exchange.get("body", "")))


def _is_refusal(exchange: Exchange) -> bool:
    return exchange.get("status", 0) >= 400 and exchange["status"] not in _ABOUT_THE_RESOURCE


def _is_answer(exchange: Exchange) -> bool:
    return not (_is_refusal(exchange) or is_passing_failure(exchange))


def _was_answered(exchange: Exchange, old: Transcript) -> bool:
    """Whether this refuses a request that `old` has only answers to. Its words then do not matter."""
    if not _is_refusal(exchange):
        return False
    earlier = [each for each in _exchanges(old) if _request_of(each) == _request_of(exchange)]
    return bool(earlier) and all(map(_is_answer, earlier))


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


def _request_of(exchange: Exchange) -> list[object]:
    return [exchange.get(name) for name in _REQUEST_FIELDS]


def _reason(exchange: Exchange) -> str:
    return str(exchange["raised"]["message"]) if "raised" in exchange else f"HTTP {exchange['status']}"
