"""The terms by which a fact is found. SQLite alone would take a Chinese sentence for one word."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

# These patterns take milliseconds to compile, so that is left to their first use.
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
# Thai and Lao, Myanmar, Khmer and kana put no space between words, and Korean none before a particle.
_UNSPACED = f"([{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af]+)"
_WORD_IN_ITSELF = f"[{_HAN}]"
_LATIN_ACCENTS = "(?<=[a-z])[\u0300-\u036f]+"


def search_terms(text: str) -> list[str]:
    """The words of `text`, with each pair of neighbours standing in where a script marks no words."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Before version 3.27, SQLite cannot take the accents off a letter that has two, as in Vietnamese.
    folded = unicodedata.normalize("NFC", re.sub(_LATIN_ACCENTS, "", unicodedata.normalize("NFD", folded)))
    spaced = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in folded)
    terms: list[str] = []
    for part in re.split(_UNSPACED, spaced):
        if len(part) > 1 and re.match(_UNSPACED, part):
            terms += [*map("".join, pairwise(part)), *re.findall(_WORD_IN_ITSELF, part)]
        else:
            terms += part.split()
    return terms
