"""Failures of a tool's service or account. They say nothing about the agent, and may be gone next time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agentroute.errors import ErrorModel

from ..transcript.failures import is_passing_failure
from ..transcript.model import Exchange, Transcript, tool_results_of

_CONNECTION = re.compile(r"TransportError|ConnectionError|ClientConnectionError|Timeout|gaierror")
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
    failed = [each for each in exchanges if id(each) not in replayed and _is_outage(each)]
    made_good = [_request_of(each) for each in exchanges if not is_passing_failure(each)] if failed else []
    return [
        Outage(_address(each), f"{_address(each)} failed: {_reason(each)}")
        for each in failed
        if _request_of(each) not in made_good
    ]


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
    # A 403 is as often the answer to a bad request as to a bad key, so only its words can tell.
    return is_passing_failure(exchange | {"status": 400} if exchange.get("status") == 403 else exchange)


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
