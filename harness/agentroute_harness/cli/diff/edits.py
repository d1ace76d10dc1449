"""What the user changed between two recordings: the causes under which changes of behaviour are grouped."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from agentroute.models.base import message_text

from ...cassettes.wordiff import word_diff
from ...text import count, one_line
from ...transcript.contents import every_run
from ...transcript.model import RequestConfig, RunRecord, Transcript
from ..cassette_views import configs_of

_MOST_PLACES = 3


@dataclass(frozen=True, slots=True)
class Edit:
    """One change to what the model is sent. Edits that are equal count as one cause."""

    what: str
    words: tuple[tuple[str, str], ...] = ()
    """The words removed and added at each place, without the text around them, which may vary by case."""
    lines: tuple[str, ...] = field(default=(), compare=False)
    """The same places, shown in their context."""


def edits_between(old: Transcript, new: Transcript) -> tuple[Edit, ...]:
    """The changes to each agent's setup or, failing any, the first input that differs."""
    before = configs_of(old)
    edits = [
        edit
        for agent, config in configs_of(new).items()
        if agent in before
        for edit in _config_edits(one_line(agent, 60), before[agent], config)
    ]
    if edits:
        return tuple(edits)
    for was, now in zip(every_run(old), every_run(new), strict=False):
        if was.agent != now.agent:
            break
        if edit := _input_edit(was, now):
            return (edit,)
        if _replies(was) != _replies(now):
            break  # The later runs' inputs may differ merely because these replies do.
    return ()


def _config_edits(agent: str, old: RequestConfig, new: RequestConfig) -> Iterator[Edit]:
    if old.models != new.models:
        was, now = (one_line(", ".join(config.models), 80) for config in (old, new))
        yield Edit(f"{agent}: the model changed from {was} to {now}")
    if old.instructions != new.instructions:
        yield _text_edit(f"{agent}: the instructions changed", old.instructions, new.instructions)
    if old.tools != new.tools:
        yield from _tool_edits(agent, old, new)
    if old.output != new.output:
        yield _text_edit(f"{agent}: the output schema changed", _json(old.output), _json(new.output))
    if old.settings != new.settings:
        yield _text_edit(f"{agent}: the settings changed", _json(old.settings), _json(new.settings))


def _tool_edits(agent: str, old: RequestConfig, new: RequestConfig) -> Iterator[Edit]:
    was, now = ({tool["name"]: tool for tool in config.tools} for config in (old, new))
    if was == now:
        yield Edit(f"{agent}: the tools are offered in another order")
    if added := [name for name in now if name not in was]:
        yield Edit(f"{agent}: now offered {_listed(added)}")
    if removed := [name for name in was if name not in now]:
        yield Edit(f"{agent}: no longer offered {_listed(removed)}")
    changed = [name for name in now if name in was and was[name] != now[name]]
    if changed:
        before, after = (
            "\n".join(f"{tools[name]['description']}\n{_json(tools[name]['parameters'])}" for name in changed)
            for tools in (was, now)
        )
        yield _text_edit(
            f"{agent}: the description or parameters of {_listed(changed)} changed", before, after
        )


def _input_edit(old: RunRecord, new: RunRecord) -> Edit | None:
    """The first thing that a run was told differently, while it had still made the same calls."""
    agent = one_line(new.agent, 60)
    tools: dict[object, str] = {}
    for was, now, (_, calls), (_, new_calls) in zip(
        old.turns, new.turns, _replies(old), _replies(new), strict=False
    ):
        for before, after in zip(was.request.added, now.request.added, strict=False):
            texts = message_text(before), message_text(after)
            if texts[0] != texts[1]:
                tool = tools.get(after.get("tool_call_id"))
                subject = f"the result of {one_line(tool, 60)}" if tool else "the prompt"
                # Such text differs from case to case, so its words are only an example.
                return Edit(f"{agent}: {subject} changed", lines=(word_diff(*texts).line,))
        if calls != new_calls:
            break
        tools = {call["id"]: call["function"]["name"] for call in now.reply.tool_calls}
    return None


def _replies(run: RunRecord) -> list[tuple[str, list[Any]]]:
    return [(turn.reply.text, [call["function"] for call in turn.reply.tool_calls]) for turn in run.turns]


@lru_cache(maxsize=64)
def _text_edit(what: str, old: str, new: str) -> Edit:
    was, now = old.splitlines(keepends=True), new.splitlines(keepends=True)
    # A line of context lets an added or removed line be seen in its place.
    places = SequenceMatcher(None, was, now).get_grouped_opcodes(1)
    diffs = [
        word_diff("".join(was[place[0][1] : place[-1][2]]), "".join(now[place[0][3] : place[-1][4]]))
        for place in places
    ]
    lines = [diff.line for diff in diffs[:_MOST_PLACES]]
    if len(diffs) > _MOST_PLACES:
        lines.append(f"and in {count(len(diffs) - _MOST_PLACES, 'more place')}")
    return Edit(what, tuple((diff.removed, diff.added) for diff in diffs), tuple(lines))


def _listed(names: list[str]) -> str:
    return one_line(", ".join(names), 120)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
