"""Whether a request is the one recorded: equal, but for secrets and what `ignore` covers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..secrets import MARK, PLACEHOLDER, Scrubber
from .tape import Ask, Setup

Revealed = dict[str, str]
"""For each placeholder in a recording, what the live request has in its place."""

_SECRET_OR_STAND_IN = rf"""({PLACEHOLDER.pattern}|[^\s"&]*?)"""


class Matcher:
    def __init__(self, scrubber: Scrubber, ignore: Sequence[re.Pattern[str]]) -> None:
        self.scrubber = scrubber
        self.ignore = ignore
        self._has_environment = False

    def same_ask(self, recorded: Ask, live: Ask, revealed: Revealed) -> bool:
        # What equals a scrubbed recording holds no secret, so the usual case needs no scrubbing.
        if recorded == live:
            return True
        found: Revealed = {}
        same = (
            recorded.keep == live.keep
            and self.same(recorded.added, live.added, found)
            and self.same(_parts(recorded.setup), _parts(live.setup), found)
        )
        if same:
            revealed.update(found)
        return same

    def same(
        self, recorded: Any, live: Any, revealed: Revealed | None = None, from_model: bool = False
    ) -> bool:
        if recorded == live:
            return True
        if isinstance(recorded, str) and isinstance(live, str):
            return self._same_text(recorded, live, {} if revealed is None else revealed, from_model)
        if isinstance(recorded, list) and isinstance(live, list | tuple) and len(recorded) == len(live):
            return all(
                self.same(old, new, revealed, from_model) for old, new in zip(recorded, live, strict=True)
            )
        if isinstance(recorded, dict) and isinstance(live, dict) and recorded.keys() == live.keys():
            from_model = from_model or live.get("role") == "assistant"
            return all(self.same(recorded[key], live[key], revealed, from_model) for key in live)
        if (
            isinstance(recorded, dict)
            and isinstance(live, dict)
            and any(MARK in str(key) for key in recorded)
        ):
            old, new = ([list(entry) for entry in mapping.items()] for mapping in (recorded, live))
            return self.same(old, new, revealed, from_model)
        return False

    def comparable(self, text: str, from_model: bool = False) -> str:
        """`text` as it is compared, and as a miss shows it."""
        if not self._has_environment:
            self.scrubber.learn_environment()
            self._has_environment = True
        return self.without_ignored(self.scrubber.text(text, from_model=from_model))

    def without_ignored(self, text: str) -> str:
        for pattern in self.ignore:
            text = pattern.sub(lambda found: found[0] and "<ignored>", text)
        return text

    def _same_text(self, recorded: str, live: str, revealed: Revealed, from_model: bool) -> bool:
        if PLACEHOLDER.fullmatch(recorded):
            revealed[recorded] = live
            return True
        if MARK not in recorded:
            return bool(self.ignore) and self.without_ignored(recorded) == self.without_ignored(live)
        # Only the recording says where a secret stood: a stand-in key may look like any other word.
        recorded = self.without_ignored(recorded)
        pattern = _with_wildcards(recorded)
        found = pattern.fullmatch(self.without_ignored(live)) or pattern.fullmatch(
            self.comparable(live, from_model)
        )
        if found:
            values = map(self.scrubber.value_of, found.groups())
            revealed.update(zip(PLACEHOLDER.findall(recorded), values, strict=True))
        return found is not None


def reveal(value: Any, revealed: Revealed) -> Any:
    """A copy of recorded data with this run's own secrets put back."""
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda found: revealed.get(found[0], found[0]), value) if revealed else value
    if isinstance(value, list):
        return [reveal(item, revealed) for item in value]
    if isinstance(value, dict):
        return {key: reveal(item, revealed) for key, item in value.items()}
    return value


def _with_wildcards(recorded: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, PLACEHOLDER.split(recorded))
    # Atomic groups keep a failed match linear in the number of secrets.
    middle = "".join(f"(?>{_SECRET_OR_STAND_IN}{literal})" for literal in rest[:-1])
    return re.compile(first + middle + (_SECRET_OR_STAND_IN + rest[-1] if rest else ""))


def _parts(setup: Setup) -> list[Any]:
    return [setup.models, setup.instructions, setup.tools, setup.output, setup.settings]
