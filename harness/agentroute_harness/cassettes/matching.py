"""Whether a request is the one recorded: equal, but for secrets and what `ignore` covers."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from ..secrets import MARK, PLACEHOLDER, Scrubber
from ..secrets.environment import variable_for
from ..secrets.labels import is_password_name
from ..secrets.placeholders import label_of, wildcard_for
from ..transcript.model import RequestConfig, RequestDelta
from .leeway import comparable_requests

Revealed = dict[str, str]
"""For each placeholder in a recording, what the live request has in its place."""


class Matcher:
    def __init__(self, scrubber: Scrubber, ignore: Sequence[re.Pattern[str]]) -> None:
        self.scrubber = scrubber
        self.ignore = ignore
        self._equal_configs: tuple[RequestConfig, RequestConfig] | None = None

    def same_ask(self, recorded: RequestDelta, live: RequestDelta, revealed: Revealed) -> bool:
        recorded, live = comparable_requests(recorded, live)
        found: Revealed = {}
        same = (
            recorded.keep == live.keep
            and self.same(recorded.added, live.added, found)
            and self._same_config(recorded.config, live.config, found)
        )
        if same:
            self.accept(found, revealed)
        return same

    def accept(self, found: Revealed, revealed: Revealed) -> None:
        """Keep what a request that matched has for placeholders. Those values are this run's secrets."""
        revealed.update(found)
        for placeholder, value in found.items():
            self.scrubber.learn(value, label_of(placeholder))

    def same(
        self, recorded: Any, live: Any, revealed: Revealed | None = None, from_model: bool = False
    ) -> bool:
        # What equals a scrubbed recording holds no secret, so the usual case needs no scrubbing.
        if _equal(recorded, live):
            return True
        if isinstance(recorded, str) and type(live) is int and MARK in recorded:
            live = str(live)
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
        return self.without_ignored(self.scrubber.text(text, from_model=from_model))

    def without_ignored(self, text: str) -> str:
        for pattern in self.ignore:
            text = pattern.sub(lambda found: found[0] and "<ignored>", text)
        return text

    def _same_config(self, recorded: RequestConfig, live: RequestConfig, revealed: Revealed) -> bool:
        # Every turn of a run has the same tools, whose schemas are worth walking only once.
        last = self._equal_configs
        if last and recorded.tools is last[0].tools and live.tools is last[1].tools and recorded == live:
            return _equal([recorded.output, recorded.settings], [live.output, live.settings])
        self._equal_configs = None
        if _equal(_parts(recorded), _parts(live)):
            self._equal_configs = recorded, live
            return True
        return self.same(_parts(recorded), _parts(live), revealed)

    def _same_text(self, recorded: str, live: str, revealed: Revealed, from_model: bool) -> bool:
        if PLACEHOLDER.fullmatch(recorded) and is_password_name(label_of(recorded)):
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


def reveal(value: Any, revealed: Revealed, *, is_json: bool = False) -> Any:
    """A copy of recorded data with this run's own secrets put back: its requests', or its environment's."""
    if isinstance(value, str):
        if MARK not in value:
            return value
        return PLACEHOLDER.sub(lambda found: _secret_for(found[0], revealed, is_json), value)
    if isinstance(value, list):
        return [reveal(item, revealed) for item in value]
    if isinstance(value, dict):
        return {key: reveal(item, revealed, is_json=key == "arguments") for key, item in value.items()}
    return value


def _secret_for(placeholder: str, revealed: Revealed, is_json: bool) -> str:
    secret = revealed.get(placeholder)
    if secret is None:
        secret = variable_for(placeholder) or placeholder
    # One that was found in JSON is escaped already.
    is_raw = is_json and not re.fullmatch(r'(?:[^"\\\n]|\\["\\/nrtu])*', secret)
    return json.dumps(secret)[1:-1] if is_raw else secret


def _with_wildcards(recorded: str) -> re.Pattern[str]:
    first, *literals = map(re.escape, PLACEHOLDER.split(recorded))
    wildcards = map(wildcard_for, PLACEHOLDER.findall(recorded))
    pieces = [f"({wildcard}){literal}" for wildcard, literal in zip(wildcards, literals, strict=True)]
    # Atomic groups keep a failed match linear in the number of secrets.
    return re.compile("".join([first, *(f"(?>{piece})" for piece in pieces[:-1]), *pieces[-1:]]))


def _equal(recorded: Any, live: Any) -> bool:
    """Equality as JSON has it. Python's own takes `True` for 1 and `False` for 0."""
    if recorded != live:
        return False
    pairs = [(recorded, live)]
    for old, new in pairs:
        if old is new or isinstance(old, str):
            continue
        if isinstance(old, dict):
            pairs += zip(old.values(), map(new.get, old), strict=True)
        elif isinstance(old, list | tuple):
            pairs += zip(old, new, strict=True)
        elif isinstance(old, bool) != isinstance(new, bool):
            return False
    return True


def _parts(setup: RequestConfig) -> list[Any]:
    return [setup.models, setup.instructions, setup.tools, setup.output, setup.settings]
