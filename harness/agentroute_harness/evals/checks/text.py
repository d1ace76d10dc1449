"""Looking for a text as a reader would: by how it looks, by whole numbers and from the start of a word."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from .numbers import is_whole_number, number_readings

_SAME_LOOK = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u2032\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
}
# Cyrillic and Greek letters, and the Latin ones that they look like.
_LATIN_TWINS = str.maketrans("аеорсухіјѕАВЕКМНОРСТХοΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aeopcyxijsABEKMHOPCTXoABEZHIKMNOPTYX")  # noqa: RUF001
_GREEK_OR_CYRILLIC = r"[\u0370-\u04ff]"
# Unicode also counts these as variants, but 2² is not 22.
_DIFFERENT_LOOK = ("<super>", "<sub>", "<fraction>", "<circle>")
_SCRIPTS_WITHOUT_SPACES = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
    "TIBETAN",
)
_WORD_BEYOND_ASCII = r"(?<!\\)[A-Za-z]*+(?:[^\0-\x7f][A-Za-z]*+)+"
_LONGEST_WHOLE_WORD = 3


def as_it_looks(text: str) -> str:
    """`text` with one spelling for characters that look the same, and without those that cannot be seen."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", re.sub(r"[^\0-\x7f]", lambda found: _look_of(found[0]), text))
    if re.search(_GREEK_OR_CYRILLIC, text):
        text = re.sub(r"\w+", _in_latin_letters, text)
    return text


def pattern_as_it_looks(pattern: re.Pattern[str]) -> re.Pattern[str] | None:
    """A pattern for text from `as_it_looks`. None for one that names characters by number."""
    if re.search(r"\\[xuUNr]", pattern.pattern):
        return None
    # Word by word, since a look-alike such as a full-width bracket must not become a part of the syntax.
    source = re.sub(_WORD_BEYOND_ASCII, lambda found: _literal(found[0]), pattern.pattern)
    try:
        return re.compile(source, pattern.flags)
    except re.error:  # The ends of a range have changed places.
        return None


def holds_anywhere(text: str, part: str, *, case_sensitive: bool) -> bool:
    """Whether `part` is in `text`, even inside a longer word or number."""
    texts, parts = (
        [_folded(each, case_sensitive), *_readings(each, case_sensitive)] for each in (text, part)
    )
    return any(wanted in reading for reading in texts for wanted in parts)


def holds_whole(text: str, part: str, *, case_sensitive: bool) -> bool:
    """Whether `part` is in `text`, other than as a piece of a different word or number."""
    parts = {_folded(part, case_sensitive), *_readings(part, case_sensitive)}
    return any(_stands_in(reading, wanted) for reading in _readings(text, case_sensitive) for wanted in parts)


def _literal(text: str) -> str:
    return re.escape(as_it_looks(text))


def _readings(text: str, case_sensitive: bool) -> list[str]:
    return [_folded(reading, case_sensitive) for reading in number_readings(text)]


def _folded(text: str, case_sensitive: bool) -> str:
    return as_it_looks(text) if case_sensitive else unicodedata.normalize("NFC", as_it_looks(text).casefold())


def _stands_in(text: str, part: str) -> bool:
    start = text.find(part) if part else -1
    while start >= 0:
        if _is_whole_word(text, start, part) and is_whole_number(text, start, part):
            return True
        start = text.find(part, start + 1)
    return False


def _is_whole_word(text: str, start: int, part: str) -> bool:
    """Whether `part`, found at `start`, begins a word, and ends it too if it is short."""
    if not _is_spaced_letter(part[0]):
        return True
    if start and _is_spaced_letter(text[start - 1]):
        return False
    is_short = all(map(_is_spaced_letter, part)) and sum(map(str.isalpha, part)) <= _LONGEST_WHOLE_WORD
    # Korean has spaces, but writes a word's particles right after it.
    if not is_short or unicodedata.name(part[0], "").startswith("HANGUL"):
        return True
    after = text[start + len(part) : start + len(part) + 2]
    return not after or not (_is_spaced_letter(after[0]) or after == "'t")  # "can" is not in "can't".


@lru_cache(maxsize=4096)
def _is_spaced_letter(character: str) -> bool:
    """Whether this is a letter, or a mark on one, of a script that parts its words with spaces."""
    is_letter = unicodedata.category(character)[0] in "LM"
    return is_letter and not unicodedata.name(character, "").startswith(_SCRIPTS_WITHOUT_SPACES)


@lru_cache(maxsize=4096)
def _look_of(character: str) -> str:
    if character in _SAME_LOOK:
        return _SAME_LOOK[character]
    if unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    if unicodedata.decomposition(character).startswith(_DIFFERENT_LOOK):
        return character
    return unicodedata.normalize("NFKC", character)


def _in_latin_letters(word: re.Match[str]) -> str:
    """A Latin word that has a twin letter in it, as it looks. A Russian or Greek word stays as it is."""
    return word[0].translate(_LATIN_TWINS) if re.search("[A-Za-z]", word[0]) else word[0]
