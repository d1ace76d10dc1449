"""The secrets met so far, and finding them again where they have no label."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from .found import Found
from .placeholders import PLACEHOLDER, Placeholder
from .spellings import spellings

_FEW_SPELLINGS = 200
_PREFIX = 3
_SHORTEST_INSIDE_A_WORD = 12
_SHORTEST_ESCAPED = 6


class KnownSecrets:
    """Each secret's placeholder, and an index of the ways in which it may be written.

    A scrubber has one for as long as it lives. Any thread may add to it: the lock keeps two secrets from
    getting one placeholder.
    """

    def __init__(self) -> None:
        self.placeholders: dict[str, Placeholder] = {}
        """By the secret's value."""
        self._taken: set[str] = set()
        self._serials: Counter[Placeholder] = Counter()
        self._values: dict[str, str] = {}
        """By spelling."""
        self._lengths_by_prefix: dict[str, frozenset[int]] = {}
        self._lock = threading.Lock()

    def add(self, value: str, placeholder: Placeholder, *, is_exact: bool = False) -> Placeholder:
        """Note a secret, and return its placeholder. That is numbered if it is taken, unless `is_exact`."""
        with self._lock:
            if value in self.placeholders:
                return self.placeholders[value]
            numbered = placeholder
            while not is_exact and str(numbered) in self._taken:
                self._serials[placeholder] += 1
                numbered = replace(placeholder, serial=self._serials[placeholder] + 1)
            self.placeholders[value] = numbered
            self._taken.add(str(numbered))
            for spelling in spellings(value) if len(value) >= _SHORTEST_ESCAPED else [value]:
                if len(spelling) >= _PREFIX:
                    self._values.setdefault(spelling, value)
                    lengths = self._lengths_by_prefix.get(spelling[:_PREFIX], frozenset())
                    self._lengths_by_prefix[spelling[:_PREFIX]] = lengths | {len(spelling)}
            return numbered

    def reserve(self, text: str) -> None:
        """Keep the placeholders in a text that was scrubbed before from being given to other secrets."""
        self._taken.update(PLACEHOLDER.findall(text))

    def may_be_in(self, text: str) -> bool:
        """False when `find` is sure to find nothing. For a short text, this is far quicker to tell."""
        if len(self._values) > _FEW_SPELLINGS:
            return True
        return bool([spelling for spelling in list(self._values) if spelling in text])

    def find(self, text: str) -> Iterator[Found]:
        """Each place where a known secret stands in `text`. A short one must be a whole word."""
        for start, spelling in self._spellings_in(text):
            end = start + len(spelling)
            if len(spelling) >= _SHORTEST_INSIDE_A_WORD or is_whole_word(text, start, end):
                value = self._values[spelling]
                yield Found(start, end, self.placeholders[value].label, value)

    def _spellings_in(self, text: str) -> Iterator[tuple[int, str]]:
        if len(self._values) <= _FEW_SPELLINGS:
            for spelling in list(self._values):
                if spelling in text:
                    yield from ((start, spelling) for start in places_of(spelling, text))
            return
        # One pass in all, where a pass for each secret would be quadratic on a listing of tokens.
        for start in range(len(text)):
            for length in self._lengths_by_prefix.get(text[start : start + _PREFIX], ()):
                if (spelling := text[start : start + length]) in self._values:
                    yield start, spelling


def places_of(word: str, text: str) -> Iterator[int]:
    start = text.find(word)
    while start >= 0:
        yield start
        start = text.find(word, start + len(word))


def is_whole_word(text: str, start: int, end: int) -> bool:
    before = text[max(start - 3, 0) : start]
    starts_word = not before[-1:].isalnum() or re.search(r"\\[nrt]$|%[0-9A-F]{2}$", before)
    return bool(starts_word) and not text[end : end + 1].isalnum()
