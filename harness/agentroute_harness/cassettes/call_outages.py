"""Noticing that a live tool or function met an outage, which it may have caught and turned into a result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..calls.inherited import Inherited
from ..text import one_line
from ..transcript.failures import error_in, is_trouble_notice, notice_in
from ..transcript.model import Exchange, FunctionRecord, OutageSign, ToolResult
from .matching import Matcher
from .service_errors import (
    hints_at_outage,
    is_given_up,
    is_outage,
    is_service_failure,
    is_unexplained,
    reason_of,
)

__tracebackhide__ = True


@dataclass(slots=True)
class CallWatch:
    """What one live call of a recorded tool or function shows of its service, until that call ends."""

    requests: list[Callable[[], Exchange]] = field(default_factory=list)
    """Each gives a request that the call has made, with as much of its response as has been seen."""
    returned: object = None


current_watch: Inherited[CallWatch] = Inherited("agentroute_call_watch")


@contextmanager
def watching_call(name: str, outcome: ToolResult | FunctionRecord, matcher: Matcher) -> Iterator[CallWatch]:
    """Surround a live call, and mark its `outcome` with any sign of an outage. Give the watch its result."""
    watch, outer = CallWatch(), current_watch.get()
    try:
        with current_watch.set(watch):
            yield watch
    finally:
        if outer:  # Its result stands for this call too.
            outer.requests += watch.requests
        exchanges = [request() for request in watch.requests]
        if exchanges:
            _mark(outcome, _sign_in_requests(name, exchanges, matcher), matcher)
        elif reads_as_outage(watch.returned):  # Its client may be one that no hook sees.
            _mark(outcome, OutageSign(f"{name} returned: {watch.returned}", is_certain=False), matcher)


def note_error(name: str, outcome: ToolResult | FunctionRecord, error: Exception, matcher: Matcher) -> None:
    """Mark `outcome` if what a live tool or function raised is its service's failure, or reads like one."""
    description = f"{name} failed: {type(error).__name__}: {error}"
    if is_service_failure(error):
        _mark(outcome, OutageSign(description, is_certain=True), matcher)
    elif not outcome.outage and reads_as_outage(str(error)):
        _mark(outcome, OutageSign(description, is_certain=False), matcher)


def reads_as_outage(result: object) -> bool:
    """Whether a call's result is a short text, or an error in a dict, with the words of an outage."""
    if isinstance(result, dict):
        result = result.get("error")
    return isinstance(result, str) and is_trouble_notice(f"{error_in(result)} {notice_in(result)}")


def _sign_in_requests(name: str, exchanges: list[Exchange], matcher: Matcher) -> OutageSign | None:
    # An error that a call went on from may be its usual way to learn something, unless its words say more.
    failed = [each for each in exchanges if is_outage(each) or hints_at_outage(each)]
    if is_unexplained(exchanges[-1]) or all(map(is_given_up, exchanges)):
        failed.append(exchanges[-1])
    if not failed:
        return None

    def request_of(exchange: Exchange) -> tuple[str, ...]:
        return exchange["method"], matcher.comparable(exchange["url"]), exchange["sent"]

    latest = {request_of(each): each for each in exchanges}  # A retry makes a failure good.
    standing = [each for each in failed if latest[request_of(each)] is each]
    if not standing:
        return None
    worst = max(standing, key=is_outage)
    request = f"{worst['method']} {worst['url'].partition('?')[0]}"
    return OutageSign(f"{request} by {name} failed: {reason_of(worst)}", is_outage(worst))


def _mark(outcome: ToolResult | FunctionRecord, sign: OutageSign | None, matcher: Matcher) -> None:
    if sign:
        outcome.outage = sign._replace(description=one_line(matcher.scrubber.text(sign.description), 500))
        outcome.is_suspect = not sign.is_certain
