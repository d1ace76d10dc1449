"""Telling a model's own words from what it was given, in a value that the user's code put together."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from agentroute.json_text import load_json
from agentroute.models.base import message_text

from ..transcript.trace import Trace
from ..transcript.view import TracedRun
from .values import as_text, plain

_CONTEXT = re.compile(
    "context|doc|chunk|passage|retriev|nodes|hits|history|prompt|question|query|input", re.I
)
_START_CHARS = 60
"""How much of a passage is looked for in the requests. A prompt often holds only the start of a document."""


def holds_an_answer(value: Any, runs: Iterable[TracedRun]) -> bool:
    """Whether `value`, or a part of it at any depth, is the final answer of one of `runs`, or most of it."""
    written = _answers(runs)
    answers = {*written, *(as_text(_as_data(answer)) for answer in written)}
    parts = map(as_text, _parts(plain(value)))
    return any(_is_much_the_same(part, answer) for part in parts for answer in answers)


def without_sources(reply: Any, given: Any, trace: Trace) -> Any:
    """`reply` as plain data, less the members that only repeat the input `given` or the model's context.

    Of `{"input": ..., "context": [...], "answer": ...}` that leaves the answer. A reply with none of the
    model's words keeps its context, since the model's job may have been to choose from that.
    """
    data = plain(reply)
    if not (isinstance(data, dict | list) and (answers := _answers(trace.runs))):
        return data
    own = {text.casefold() for text in strings_in([answers, list(map(_as_data, answers))])}
    has_answer = any(_is_among(text, own) for text in strings_in(data))
    return _pruned(data, plain(given), own, _all_that_was_sent(trace) if has_answer else "")


def is_passage(text: str) -> bool:
    """Whether a text is too long to turn up in another place by chance, as a label or a name may."""
    return len(text) >= 20 or len(text.split()) >= 3


def strings_in(data: Any) -> Iterator[str]:
    """Each string in plain data, other than the keys."""
    return (part for part in _parts(data) if isinstance(part, str))


def _pruned(data: Any, given: Any, own: set[str], sent: str) -> Any:
    if not isinstance(data, dict | list):
        return data
    kept = {}
    for key, member in data.items() if isinstance(data, dict) else enumerate(data):
        texts = list(strings_in(member))
        if any(_is_among(text, own) for text in texts):
            kept[key] = _pruned(member, given, own, sent)
        elif member != given and not (
            _may_be_context(key, member) and any(_is_quoted_in(sent, text) for text in texts)
        ):
            kept[key] = member
    return kept if isinstance(data, dict) else list(kept.values())


def _may_be_context(key: str | int, member: Any) -> bool:
    """By its name or, in a pair such as `(answer, documents)`, by being a list. A link or a source is not."""
    return bool(_CONTEXT.search(key)) if isinstance(key, str) else isinstance(member, list)


def _answers(runs: Iterable[TracedRun]) -> list[str]:
    return [run.output for run in runs if run.output and not run.caller]


def _all_that_was_sent(trace: Trace) -> str:
    requests = [turn.request for record in trace.records for turn in record.turns]
    texts = {message_text(message) for request in requests for message in request.added}
    return "\0".join(texts | {request.config.instructions for request in requests})


def _is_among(text: str, own: set[str]) -> bool:
    text = text.strip().casefold()
    return bool(text) and any(text in each or _is_much_the_same(text, each) for each in own)


def _is_quoted_in(sent: str, text: str) -> bool:
    """A tool's result may hold it as JSON."""
    start = text.strip()[:_START_CHARS]
    spellings = (start, json.dumps(start)[1:-1], json.dumps(start, ensure_ascii=False)[1:-1])
    return is_passage(start) and any(spelling in sent for spelling in spellings)


def _is_much_the_same(one: str, other: str) -> bool:
    """Whether one text is most of the other, as when code trims an answer or adds a word to it."""
    shorter, longer = sorted((one.strip(), other.strip()), key=len)
    return 2 * len(shorter) > len(longer) and shorter in longer


def _parts(data: Any) -> Iterator[Any]:
    yield data
    if isinstance(data, dict | list):
        for member in data.values() if isinstance(data, dict) else data:
            yield from _parts(member)


def _as_data(answer: str) -> Any:
    try:
        return load_json(answer)
    except ValueError:
        return answer
