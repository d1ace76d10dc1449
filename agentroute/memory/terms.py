"""The terms by which a fact is found. SQLite alone would take a Chinese sentence for one word."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
# Thai and Lao, Myanmar, Khmer and kana put no space between words, and Korean none before a particle.
_UNSPACED = re.compile(f"([{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af]+)")
_WORD_IN_ITSELF = re.compile(f"[{_HAN}]")
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")


def search_terms(text: str) -> list[str]:
    """The words of `text`, with each pair of neighbours standing in where a script marks no words."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Before version 3.27, SQLite cannot take the accents off a letter that has two, as in Vietnamese.
    folded = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", folded)))
    spaced = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in folded)
    terms: list[str] = []
    for part in _UNSPACED.split(spaced):
        if len(part) > 1 and _UNSPACED.match(part):
            terms += [*map("".join, pairwise(part)), *_WORD_IN_ITSELF.findall(part)]
        else:
            terms += part.split()
    return terms
