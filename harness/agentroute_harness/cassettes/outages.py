"""Failures that say nothing about the agent, and so must not end up in a cassette."""

from __future__ import annotations

import re

from ..transcript.model import Transcript, is_passing_failure, tool_results_of

_CONNECTION = re.compile(r"TransportError|ConnectionError|ClientConnectionError|Timeout|gaierror")


def is_connection_failure(error: BaseException | None) -> bool:
    """Whether `error`, or one that it came of, is a lost connection or a timeout, in any client's words."""
    seen = set()
    while error and id(error) not in seen:
        if isinstance(error, ConnectionError | TimeoutError) or any(
            _CONNECTION.fullmatch(kind.__name__) for kind in type(error).__mro__
        ):
            return True
        seen.add(id(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return False


def http_outage(old: Transcript, used: Transcript) -> str | None:
    """A failure that a plain HTTP request met just now, and may well not meet next time."""
    replayed = {id(each) for each in (*old.http, *tool_results_of(old.runs))}
    replayed.update(id(each) for effect in tool_results_of(old.runs) for each in effect.http)
    effects = [effect for effect in tool_results_of(used.runs) if id(effect) not in replayed]
    for each in (*used.http, *(each for effect in effects for each in effect.http)):
        # A 403 is as often the answer to a bad request as to a bad key.
        if id(each) not in replayed and is_passing_failure(each) and each.get("status") != 403:
            why = each["raised"]["message"] if "raised" in each else f"HTTP {each['status']}"
            return f"{each['method']} {each['url']} failed: {why}"
    return None
