"""The secrets met so far, and finding them again."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

from .placeholders import MARK, PLACEHOLDER, placeholder_for
from .values import SHORTEST_SECRET, is_distinctive

_FEW_SECRETS = 200


class KnownSecrets:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        """Each secret, by its placeholder."""
        self._placeholders: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._lengths_by_start: dict[str, tuple[int, ...]] = {}
        self._lock = threading.Lock()

    def add(self, value: str, label: str) -> str:
        """Note a secret, and return its placeholder."""
        if not value or MARK in value:
            return value
        with self._lock:
            if value in self._placeholders:
                return self._placeholders[value]
            placeholder = placeholder_for(value, label)
            if placeholder in self.values:
                placeholder = placeholder_for(value, label, len(self.values) + 1)
            self._placeholders[value], self.values[placeholder] = placeholder, value
            if is_distinctive(value):  # Any other is replaced only where it is labelled.
                for spelling in spellings(value):
                    self._spellings.setdefault(spelling, placeholder)
                    start = spelling[:SHORTEST_SECRET]
                    self._lengths_by_start[start] = (
                        *{len(spelling), *self._lengths_by_start.get(start, ())},
                    )
            return placeholder

    def replace_in(self, text: str) -> str:
        found = list(self._find(text))
        if not found:
            return text
        found += ((kept.start(), kept[0]) for kept in PLACEHOLDER.finditer(text))
        pieces: list[str] = []
        done = 0
        for start, spelling in sorted(found, key=lambda place: (place[0], -len(place[1]))):
            if start >= done:
                pieces += text[done:start], self._spellings.get(spelling, spelling)
                done = start + len(spelling)
        return "".join(pieces) + text[done:]

    def _find(self, text: str) -> Iterator[tuple[int, str]]:
        if len(self._spellings) <= _FEW_SECRETS:
            for spelling in list(self._spellings):
                start = text.find(spelling)
                while start >= 0:
                    yield start, spelling
                    start = text.find(spelling, start + len(spelling))
            return
        # One pass in all, where a pass for each secret would be quadratic on a listing of tokens.
        for start in range(len(text)):
            for length in self._lengths_by_start.get(text[start : start + SHORTEST_SECRET], ()):
                if (spelling := text[start : start + length]) in self._spellings:
                    yield start, spelling


@lru_cache(maxsize=64)
def spellings(value: str) -> set[str]:
    """The ways in which a URL or JSON may write `value`."""
    raw, escaped = value.encode(errors="replace"), json.dumps(value)[1:-1]
    in_urls = unquote(value), quote(raw), quote(raw, safe=""), quote_plus(raw)
    in_json = escaped, escaped.replace("/", "\\/"), json.dumps(value, ensure_ascii=False)[1:-1]
    return {spelling for spelling in (value, *in_json, *in_urls) if len(spelling) >= SHORTEST_SECRET}
