"""Which texts of an outcome `Contains`, `NotContains` and `Matches` search."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from ..answers import holds_an_answer, strings_in, without_sources
from ..outcome import Outcome
from ..values import as_text, plain
from .comparing import parsed

# A string in JSON and, if it is a key, the start of a value that says yes or no.
_JSON_STRING = re.compile(
    r'("(?:[^"\\]|\\.)*+")(?P<is_key>\s*:\s*(?=(?P<yes>true)|(?P<no>false|null|""|\[\s*\]|\{\s*\})|))?'
)


def answers_of(outcome: Outcome) -> list[Any]:
    """Where a wanted text has to be: in the last reply, less what that only repeats of the model's input.

    With a simulated user it may be in any reply, since there the last is often only a goodbye.
    """
    replies = [outcome.reply] if outcome.goal is None else outcome.replies
    given = outcome.case.input if outcome.case else None
    return [without_sources(reply, given, outcome.trace) for reply in replies]


def all_that_was_said(outcome: Outcome) -> Iterator[tuple[str, Any]]:
    """Where a forbidden text may not be, each with the words for its place."""
    for number, reply in enumerate(outcome.replies, 1):
        yield f" in reply {number}" if outcome.earlier_replies else "", reply
    runs = [run for run in outcome.trace.runs if not run.caller]
    if outcome.output is not outcome.reply and isinstance(outcome.output, Mapping):
        for name, member in outcome.output.items():  # A graph's state may hold an answer beside its chat.
            if name != "messages" and holds_an_answer(member, runs):
                yield f" in {name}", member
    # A stream shows these to the user, unless the run is a step of a pipeline, whose answer is no reply.
    for run in runs:
        texts = [step.text for step in run.steps if step.text and step.tool_calls]
        if texts and (run is runs[-1] or not run.output or holds_an_answer(outcome.replies, [run])):
            yield " beside a tool call", "\n".join(texts)


def texts_of(replies: list[Any]) -> list[str]:
    """A typed output's JSON escapes quotes, backslashes and line ends, so its strings are searched too."""
    return list(dict.fromkeys([*map(as_text, replies), *strings_in(plain(replies))]))


def without_idle_keys(text: str, declared: Collection[str]) -> str:
    """JSON less the keys that claim nothing, so that "approved" is not found in `{"approved": false}`.

    Those are the keys of what is false or empty, and the `declared` ones, which every answer has,
    unless they are true.
    """

    def replacement(found: re.Match[str]) -> str:
        is_idle = found["no"] or (found["is_key"] and not found["yes"] and json.loads(found[1]) in declared)
        return ": " if is_idle else found[0]

    return _JSON_STRING.sub(replacement, text) if isinstance(parsed(text), dict | list) else text


def field_names(value: Any) -> set[str]:
    """The fields of the dataclasses and Pydantic models in `value`."""
    if is_dataclass(value) and not isinstance(value, type):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(type(value), "model_fields"):
        members = {name: getattr(value, name, None) for name in type(value).model_fields}
    elif isinstance(value, dict | list | tuple):
        return set().union(*map(field_names, value.values() if isinstance(value, dict) else value))
    else:
        return set()
    return {*members, *field_names(members)}
