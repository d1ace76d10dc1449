"""Whether a recording has met a failure of a tool's service or account, and whether that costs an answer."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..transcript.contents import every_run
from ..transcript.failures import is_passing_failure
from ..transcript.model import Exchange, FunctionRecord, OutageSign, ToolResult, Transcript, tool_results_of
from .call_outages import reads_as_outage
from .matching import Matcher
from .service_errors import (
    is_answer,
    is_given_up,
    is_json,
    is_outage,
    is_page,
    is_suspect,
    may_be_outage,
    reason_of,
)

_REQUEST_FIELDS = ("method", "url", "query", "send")
_ID_OR_TIME = re.compile(r"(?=[\w:.-]*\d)[\w:.-]{8,}")


@dataclass(frozen=True, slots=True)
class Outage:
    """A failure that a request, a recorded tool or a recorded function met just now."""

    subject: str
    """The request's method and address, or the name of the tool or function."""
    description: str
    part: object
    """The exchange, or the record of the call."""


@dataclass(frozen=True, slots=True)
class _Outcome:
    """How one request, or one call of a recorded tool or function, ended."""

    subject: str
    asked: Any
    """The rest of the request, or the call's arguments."""
    part: Exchange | ToolResult | FunctionRecord
    is_answer: bool
    given: tuple[Any, Any] | None = None
    """What a call returned, and what it raised."""
    sign: OutageSign | None = None
    is_suspect: bool = False


def http_outages(old: Transcript, used: Transcript, matcher: Matcher) -> list[Outage]:
    """The live requests in `used` that failed with no retry to make them good, and the calls that did."""
    replayed, exchanges = set(map(id, _exchanges(old))), list(_exchanges(used))
    live = [each for each in exchanges if id(each) not in replayed]
    failed = [each for each in live if is_outage(each) or was_answered(each, old, matcher)]
    answers = [each for each in exchanges if is_answer(each) and each not in failed] if failed else []
    of_requests = [
        Outage(_address(each), f"{_address(each)} failed: {reason_of(each)}", each)
        for each in failed
        if not any(_is_same_request(answer, each, matcher) for answer in answers)
    ]
    old_calls = list(_calls(old))
    return of_requests + [
        Outage(call.subject, call.sign.description, call.part)
        for call in _calls(used)
        if call.sign and (call.sign.is_certain or _had_another_answer(call, old_calls, matcher))
    ]


def has_refusal(used: Transcript) -> bool:
    """Whether `http_outages` needs the old file to judge a response or a call in `used`."""
    return any(map(may_be_outage, _exchanges(used))) or any(call.sign for call in _calls(used))


def would_replace_an_answer(outage: Outage, old: Transcript, used: Transcript, matcher: Matcher) -> bool:
    """Whether saving `used` would drop a good answer of what has just failed.

    A file that holds a failure of the same already is taken to be about that failure. The same is the very
    request or call, if the file has it, and else any at that address or of that name.
    """
    new = list(_outcomes(used))
    failed = next(each for each in new if each.part is outage.part)
    subject = matcher.without_ignored(outage.subject)
    earlier = [each for each in _outcomes(old) if matcher.without_ignored(each.subject) == subject]
    earlier = [each for each in earlier if matcher.same(each.asked, failed.asked, in_body=True)] or earlier
    if any(not each.is_answer or _gave_the_same(each, failed, matcher) for each in earlier):
        return False
    kept = {id(each.part) for each in new}
    return any(id(each.part) not in kept for each in earlier)


def was_answered(exchange: Exchange, old: Transcript, matcher: Matcher) -> bool:
    """Whether this refuses a request that `old` has only answers to. Its words then do not matter."""

    def earlier() -> Iterator[Exchange]:
        return (each for each in _exchanges(old) if _is_same_request(each, exchange, matcher))

    if is_given_up(exchange):
        if any(map(is_given_up, _exchanges(old))):  # In a race, another request may lose each time.
            return False
    elif not is_suspect(exchange):
        in_json = (each for each in _exchanges(old) if is_json(each))
        was_json = is_page(exchange) and any(_is_same_request(each, exchange, matcher) for each in in_json)
        if not (was_json and all(map(is_json, earlier()))):
            return False
    return any(earlier()) and all(is_answer(each) and not is_suspect(each) for each in earlier())


def _had_another_answer(call: _Outcome, old: list[_Outcome], matcher: Matcher) -> bool:
    """Whether `old` has this very call, and only with results that are good and unlike this one."""
    namesakes = [each for each in old if each.subject == call.subject]
    equal = [each for each in namesakes if each.asked == call.asked]  # Matching them all is slow.
    earlier = equal or [each for each in namesakes if matcher.same(each.asked, call.asked)]
    return bool(earlier) and all(
        each.is_answer
        and not each.is_suspect
        and not _gave_the_same(each, call, matcher)
        and not any(map(reads_as_outage, each.given or ()))
        for each in earlier
    )


def _gave_the_same(stored: _Outcome, live: _Outcome, matcher: Matcher) -> bool:
    """Whether two calls ended alike, but for the ids and times that errors often quote."""
    if stored.given is None:
        return False
    old, new = (_ID_OR_TIME.sub("", json.dumps(each.given)) for each in (stored, live))
    return old == new or matcher.same(list(stored.given), live.given)


def _outcomes(transcript: Transcript) -> Iterator[_Outcome]:
    for exchange in _exchanges(transcript):
        asked = [exchange.get("query"), exchange.get("send")]
        yield _Outcome(_address(exchange), asked, exchange, not is_passing_failure(exchange))
    yield from _calls(transcript)


def _calls(transcript: Transcript) -> Iterator[_Outcome]:
    for turn in (turn for run in every_run(transcript) for turn in run.turns):
        for call, result in zip(turn.reply.tool_calls, turn.tool_results, strict=True):
            if result.has_outcome:
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                with suppress(ValueError, TypeError, RecursionError):
                    arguments = json.loads(arguments)
                is_good = result.raised is None or result.raised[0] == "Retry"
                given = result.returned, result.raised
                yield _Outcome(name, arguments, result, is_good, given, result.outage, result.is_suspect)
    for each in transcript.functions:
        if each.cancelled_after is None:
            outcome, is_good = (each.returned, each.raised), each.raised is None
            yield _Outcome(each.name, each.arguments, each, is_good, outcome, each.outage, each.is_suspect)


def _exchanges(transcript: Transcript) -> Iterator[Exchange]:
    yield from transcript.http
    for result in tool_results_of(transcript.runs):
        yield from result.http


def _address(exchange: Exchange) -> str:
    return f"{exchange['method']} {exchange['url']}"


def _is_same_request(one: Exchange, other: Exchange, matcher: Matcher) -> bool:
    return all(matcher.same(one.get(name), other.get(name), in_body=True) for name in _REQUEST_FIELDS)
