"""The secrets met so far: finding them again where they have no label, and writing their placeholders."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .finding.found import Found, in_order
from .finding.looks import Look, look_of
from .finding.spellings import escape_used, spellings
from .finding.structure import KEY, find_in_json
from .jwts import is_jwt
from .placeholders import PLACEHOLDER, Placeholder, credential_placeholder, parse_placeholder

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
        self.has_jwt = False
        self._taken: dict[str, str] = {}
        """The secret's value by placeholder. It is empty for one that was only seen in a scrubbed text."""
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
            self._taken[str(numbered)] = value
            self.has_jwt = self.has_jwt or is_jwt(value)
            for spelling in spellings(value) if len(value) >= _SHORTEST_ESCAPED else [value]:
                if len(spelling) >= _PREFIX:
                    self._values.setdefault(spelling, value)
                    lengths = self._lengths_by_prefix.get(spelling[:_PREFIX], frozenset())
                    self._lengths_by_prefix[spelling[:_PREFIX]] = lengths | {len(spelling)}
            return numbered

    def add_credential(self, value: str, label: str) -> Placeholder:
        return self.add(value, credential_placeholder(value, label))

    def reserve(self, text: str) -> None:
        """Keep the placeholders in a text that was scrubbed before from being given to other secrets."""
        for written in PLACEHOLDER.findall(text):
            self._taken.setdefault(parse_placeholder(written).secret, "")

    def secret_of(self, placeholder: Placeholder) -> str:
        return self._taken.get(placeholder.secret, "")

    def find(self, leaf: str | float, name: str = "") -> list[Found]:
        """Each place where a known secret stands in a text, or in the field called `name`."""
        if not isinstance(leaf, str):
            digits = str(leaf)
            is_known = digits in self._values and digits.isdecimal()
            return [Found(0, len(digits), name, digits, is_number=True)] if is_known else []
        places = self._places(leaf)
        if places and leaf.strip() not in self._values:
            in_json = find_in_json(leaf, lambda name, leaf, _: self.find(leaf, name))
            if in_json is not None:
                return in_json
        found: list[Found] = []
        for start, spelling in places:
            end, value = start + len(spelling), self._values[spelling]
            # A password such as `user_name` is no reason to take a field's name away.
            is_a_field = name == KEY and look_of(value) <= Look.WORDS and " " not in value
            if not is_a_field and (
                len(spelling) >= _SHORTEST_INSIDE_A_WORD or is_whole_word(leaf, start, end)
            ):
                found.append(Found(start, end, self.placeholders[value].label, value))
        return found

    def placed_for(self, text: str, secrets: Iterable[Found]) -> list[Found]:
        """The places of `secrets` in order, each with the placeholder to write there for its value."""
        # A placeholder that is there already stays whole, even if a secret reads like its label.
        present = [Found(*kept.span(), "", "") for kept in PLACEHOLDER.finditer(text)]
        places: list[Found] = []
        for found in in_order([*present, *secrets]):
            if found.value:
                how = escape_used(text[found.start : found.end], found.value)
                written = str(replace(self.placeholders[found.value], escape=how, is_number=found.is_number))
                places.append(found._replace(value=f'"{written}"' if found.is_json_number else written))
        return places

    def _places(self, text: str) -> list[tuple[int, str]]:
        if len(self._values) <= _FEW_SPELLINGS:
            present = [spelling for spelling in list(self._values) if spelling in text]
            return [(start, spelling) for spelling in present for start in places_of(spelling, text)]
        # One pass in all, where a pass for each secret would be quadratic on a listing of tokens.
        return [
            (start, spelling)
            for start in range(len(text))
            for length in self._lengths_by_prefix.get(text[start : start + _PREFIX], ())
            if (spelling := text[start : start + length]) in self._values
        ]


def places_of(word: str, text: str) -> Iterator[int]:
    start = text.find(word)
    while start >= 0:
        yield start
        start = text.find(word, start + len(word))


def is_whole_word(text: str, start: int, end: int) -> bool:
    before = text[max(start - 3, 0) : start]
    starts_word = not before[-1:].isalnum() or re.search(r"\\[nrt]$|%[0-9A-F]{2}$", before)
    return bool(starts_word) and not text[end : end + 1].isalnum()
