"""Which tool call each result answers, on an API that needs no ids."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from agentroute.models.base import RequestedCall

from .reading import arguments_object


class SentResult(NamedTuple):
    """A tool's result as a client sent it. The id and the name may be missing."""

    id: Any
    name: Any
    text: str


def take_call_ids(unanswered: dict[str, RequestedCall], results: Sequence[SentResult]) -> list[str]:
    """The id of the call that each result answers. Those calls are removed from `unanswered`.

    `unanswered` has the calls by the ids that the client gave them, if it did. Results without those ids are
    paired as the model can pair them: by the tool's name, then by the arguments if each result quotes those
    of one call, and last by their order.
    """
    keys = [_only_call_for(result, unanswered) for result in results]
    if None in keys or len(set(keys)) < len(keys):
        keys = [result.id for result in results]
    ids = []
    for key, result in zip(keys, results, strict=True):
        if fitting := _fitting(result, unanswered):
            ids.append(unanswered.pop(key if key in fitting else fitting[0])["id"])
        else:
            ids.append(str(result.name or ""))
    return ids


def _fitting(result: SentResult, calls: dict[str, RequestedCall]) -> list[str]:
    return [key for key, call in calls.items() if result.name in (None, "", call["function"]["name"])]


def _only_call_for(result: SentResult, calls: dict[str, RequestedCall]) -> str | None:
    """The key of the one call that `result` can be for, if that can be told without its position."""
    fitting = _fitting(result, calls)
    if result.id in fitting:
        return str(result.id)
    if len(fitting) > 1:
        values = {key: _values(calls[key]) for key in fitting}
        common = set.intersection(*values.values())
        quoted = {value for value in set().union(*values.values()) - common if _quotes(result.text, value)}
        fitting = [key for key in fitting if quoted and quoted <= values[key]]
    return fitting[0] if len(fitting) == 1 else None


def _values(call: RequestedCall) -> set[str]:
    """A call's texts and long numbers. A short number turns up in a result by chance."""
    values = arguments_object(call).values()
    return {
        str(each) for each in values if (isinstance(each, str) and each) or (type(each) is int and each > 999)
    }


def _quotes(text: str, value: str) -> bool:
    return value in text and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text) is not None
