"""Saying what made a request miss."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from agentroute.models.base import Message, message_text

from ..files import digest
from ..secrets import PLACEHOLDER
from ..secrets.edits import likely_passwords
from ..text import count, one_line
from ..transcript.model import RequestConfig, RequestDelta, RunRecord, opening_text
from .errors import Difference
from .leeway import comparable_requests
from .matching import Matcher
from .wordiff import word_diff

_ANY_SECRET = "<redacted:secret>"
_SECRET_CHANGED = (
    "If it differs between machines, put it in an environment variable whose name ends in _SECRET. "
    "If it is new on each run, cover it with ignore=, or mark its tool with recorded=True."
)
_VOLATILE = {
    "a UUID": r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
    "a time": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]*",
    "a date": r"\d{4}-\d\d-\d\d",
    "a time of day": r"\d\d?:\d\d[\d:.]*",
    "a timestamp": r"\b1\d{9}[\d.]*",
}


class Explainer:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher

    def opening(
        self, agent: str, ask: RequestDelta, unplayed: Sequence[RunRecord], played: Sequence[RunRecord]
    ) -> Difference:
        """Why no recording begins with `ask`."""
        repeats = sum(self._matcher.same_ask(run.turns[0].request, ask, {}) for run in played)
        if repeats:
            return Difference(f"It is asked more often than the {count(repeats, 'time')} it was recorded.")
        prompt = opening_text(ask)
        words = set(prompt.split())

        def nearness(run: RunRecord) -> tuple[float, ...]:
            recorded = set(run.prompt.split())
            overlap = len(words & recorded) / (len(words | recorded) or 1)
            return run.agent == agent, overlap, run.turns[0].request.config == ask.config

        related = [
            run
            for run in unplayed
            if run.agent == agent or run.prompt == prompt or run.turns[0].request.config == ask.config
        ]
        if not related:
            return Difference(f"This run of {one_line(agent, 80)} is new: none is left in the cassette.")
        return self.turn(max(related, key=nearness).turns[0].request, ask, [], is_opening=True)

    def turn(
        self, recorded: RequestDelta, live: RequestDelta, earlier: list[Message], *, is_opening: bool = False
    ) -> Difference:
        """The first difference between two requests that both follow the messages `earlier`."""
        configs = (each.config for each in comparable_requests(recorded, live, self._matcher.ignore_fields))
        if difference := self._setup(*configs):
            return difference
        old, new = (earlier[: ask.keep] + ask.added for ask in (recorded, live))
        if is_opening and old and new and not self._matcher.same(old[-1], new[-1]):
            return self.changed("The prompt changed", _content(old[-1]), _content(new[-1]))
        if len(old) != len(new) and is_opening:
            return Difference(f"The history changed from {count(len(old) - 1, 'message')} to {len(new) - 1}.")
        for position, (was, now) in enumerate(zip_longest(old, new)):
            if not self._matcher.same(was, now):
                return self._message(was, now, new[:position], is_opening)
        return Difference("The conversation changed.")

    def changed(self, what: str, old: Any, new: Any, *, tool: str | None = None) -> Difference:
        """A difference with its word diff, and its cure when the text will differ on every run."""
        texts = [
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in (old, new)
        ]
        old_text, new_text = self._without_secrets(*texts)
        if old_text == new_text:
            return Difference(f"{what}, inside a value that looks like a secret.", cure=_SECRET_CHANGED)
        diff = word_diff(old_text, new_text)
        for kind, pattern in _VOLATILE.items():
            if all(re.search(pattern, words) for words in (diff.removed, diff.added)):
                marking = (
                    f"mark {tool} with recorded=True (on another framework, @recorded), or " if tool else ""
                )
                cure = f'That looks like {kind}, new on each run: {marking}pass ignore=[r"{pattern}"].'
                return Difference(what, diff.line, cure)
        return Difference(what, diff.line)

    def _without_secrets(self, old: str, new: str) -> tuple[str, str]:
        old, new = self._matcher.comparable(old), self._matcher.comparable(new)
        for password, placeholder in likely_passwords(old, new).items():
            self._matcher.scrubber.learn_recorded(password, placeholder)  # For the transcript and the report.
            new = new.replace(password, placeholder)
        return PLACEHOLDER.sub(_ANY_SECRET, old), PLACEHOLDER.sub(_ANY_SECRET, new)

    def _setup(self, old: RequestConfig, new: RequestConfig) -> Difference | None:
        same = self._matcher.same
        if not same(old.models, new.models):
            return self.changed("The model changed", ", ".join(old.models), ", ".join(new.models))
        if not same(old.instructions, new.instructions):
            return self.changed("The instructions changed", old.instructions, new.instructions)
        if not same(old.tools, new.tools):
            return self._tools(old, new)
        if not same(old.output, new.output):
            return self.changed("The output schema changed", old.output, new.output)
        for name in sorted(old.settings.keys() | new.settings.keys()):
            was, now = (settings.get(name, "(not set)") for settings in (old.settings, new.settings))
            if not same(was, now):
                return self.changed(f"The setting {name} changed", was, now)
        return None

    def _tools(self, old: RequestConfig, new: RequestConfig) -> Difference:
        before, after = ({tool["name"]: tool for tool in setup.tools} for setup in (old, new))
        removed, added = (
            [name for name in before if name not in after],
            [name for name in after if name not in before],
        )
        if removed or added:
            sentences = [f"Tool {name} was removed." for name in removed] + [
                f"Tool {name} was added." for name in added
            ]
            return Difference(one_line(" ".join(sentences), 300))
        for name, now in after.items():
            was = before[name]
            if not self._matcher.same(was["description"], now["description"]):
                return self.changed(
                    f"The description of tool {name} changed", was["description"], now["description"]
                )
            if not self._matcher.same(was["parameters"], now["parameters"]):
                return self.changed(
                    f"The schema of tool {name} changed", was["parameters"], now["parameters"]
                )
        return self.changed("The order of the tools changed", ", ".join(before), ", ".join(after))

    def _message(
        self, old: Message | None, new: Message | None, earlier: list[Message], is_opening: bool
    ) -> Difference:
        was, now = (_content(message) if message else "" for message in (old, new))
        if was == now:
            return self.changed(f"Message {len(earlier) + 1} of the conversation changed", old, new)
        if new and new["role"] == "tool":
            calls = (call for message in reversed(earlier) for call in message.get("tool_calls") or [])
            name = next(
                (call["function"]["name"] for call in calls if call["id"] == new.get("tool_call_id")), "?"
            )
            name = one_line(name, 64)
            return self.changed(f"The result of tool {name} changed", was, now, tool=name)
        where = "history" if is_opening else "conversation"
        return self.changed(f"Message {len(earlier) + 1} of the {where} changed", was, now)


def _content(message: Message) -> str:
    """A message's text, with a digest standing for each attachment."""
    content = message.get("content")
    if not isinstance(content, list):
        return message_text(message)
    return "\n".join(
        str(part.get("text", f"[{part.get('type')} {digest(json.dumps(part))}]")) for part in content
    )
