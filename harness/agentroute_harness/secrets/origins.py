"""Who wrote a value first. What a model made up is no secret, and a replay needs it as it was."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate

from .finding.found import Found
from .finding.names import Kind, kind_of
from .finding.search import find_secrets
from .finding.spellings import spellings
from .finding.values import is_plain_word
from .known import is_whole_word, places_of

_CALLS_IT_A_PASSWORD = r"""(?i)(?:pass(?:word|phrase|code)|\bpin)\b[^=\n]{0,30} (?:is|was|to):? [*`"'\\]*$"""
_ABOUT_SIGNING_IN = (
    r"(?i)pass(?:word|phrase|code)|\b(?:pin|secret|credentials?|us(?:e|ed|ing)|tr(?:y|ied)|enter\w*|type)\b"
    r"|\b(?:log|sign)\w*[ -]?[io]n|connect|authenticat|unlock|\b(?:it|that)(?: is| was|'s) $"
)
_END_OF_SENTENCE = r"[.!?]\s|\n\n"  # Not each line's end, since a heading speaks for the lines under it.


class Origins:
    """The texts of a cassette's conversations, in the order in which its scrubber met them.

    They are only kept here. They are searched when a secret turns up, so other runs pay nothing.
    """

    def __init__(self) -> None:
        self.followed_words: dict[str, None] = {}
        """Passwords that are plain words, and are looked for without a label all the same. In order."""
        self._is_from_model: dict[str, bool] = {}
        self._answers: set[str] = set()
        self._arguments: set[str] = set()
        self._unplaced_arguments: set[str] = set()

    def add_input(self, text: str) -> None:
        self._is_from_model.setdefault(text, False)

    def add_arguments(self, arguments: str) -> None:
        """Note a tool call whose place in the conversation is not known yet."""
        self._unplaced_arguments.add(arguments)

    def add_reply(self, text: str, arguments: list[str]) -> None:
        self._answers.add(text)
        self._arguments.update(arguments)
        for written in (text, *arguments):
            self._is_from_model.setdefault(written, True)

    def add_echo(self, secret: str) -> None:
        """Note that the model repeated a secret."""
        # Replacing an everyday word all over would spoil the data, and show what the password is.
        is_new_word = is_plain_word(secret) and secret not in self.followed_words
        if is_new_word and not self.is_from_model(secret) and not self._is_everyday_word(secret):
            self.followed_words[secret] = None

    def is_secret_without_label(self, known: Found, text: str) -> bool:
        """Whether a known secret is one where it stands in `text`. A plain word may be there by chance."""
        if not is_plain_word(known.value):
            return True
        before, after = text[max(known.start - 80, 0) : known.start], text[known.end : known.end + 80]
        if known.value in self.followed_words and not _is_ordinary_use(before, known.value, after):
            return True
        return bool(re.search(_CALLS_IT_A_PASSWORD, before)) and not self.is_from_model(known.value)

    def is_from_model(self, value: str) -> bool:
        """Whether the model wrote `value` before anything told it."""
        if not _first_with(value, (*self._answers, *self._arguments, *self._unplaced_arguments)):
            return False
        first = _first_with(value, self._is_from_model)
        return first is None or self._is_from_model[first]

    def is_models_own(self, found: Found) -> bool:
        """Whether a labelled value is one that the model made up, or an id that it passed on."""
        value = found.value
        if kind_of(found.name) < Kind.KEY and found.name != "cookie" and _first_with(value, self._arguments):
            return True
        # That the model once used the word `admin` does not make the password `admin` its own.
        calls = (arguments for arguments in list(self._arguments) if value in arguments)
        labelled = (each.value for arguments in calls for each in find_secrets(arguments))
        return self.is_from_model(value) and (not is_plain_word(value) or value in labelled)

    def _is_everyday_word(self, word: str) -> bool:
        """Whether the model was also told `word` with no label, as it is `postgres` or `admin`."""
        for text, is_from_model in list(self._is_from_model.items()):
            if not is_from_model and word in text:
                labelled = {found.start for found in find_secrets(text)}
                places = (start for start in places_of(word, text) if start not in labelled)
                if any(is_whole_word(text, start, start + len(word)) for start in places):
                    return True
        return False


def _is_ordinary_use(before: str, word: str, after: str) -> bool:
    """Whether a plain word is a part of its sentence. A reader could guess it if it were taken out."""
    if re.search(r"(?i)\b(?:an?|the) $", before):
        return True
    sentence = re.split(_END_OF_SENTENCE, before)[-1], re.split(_END_OF_SENTENCE, after)[0]
    is_about_signing_in = any(re.search(_ABOUT_SIGNING_IN, half) for half in sentence)
    if re.fullmatch(r"(?:19|20)\d\d", word):  # A year can be guessed in a date or a field too.
        return not is_about_signing_in or bool(re.search(r"(?i)\b(?:in|since|of|until|from) $|\d\W$", before))
    is_among_words = re.search(r"(?<![\w/-])[A-Za-z]+,? $", before) or re.match(r",? [a-z]", after)
    return bool(is_among_words) and not is_about_signing_in


def _first_with(value: str, texts: Iterable[str]) -> str | None:
    # One search of them all, since a long chat may bring a new secret with each message.
    listed = list(texts)
    joined = "\0".join(listed)  # With a separator, so that no match spans two texts.
    places = [place for form in spellings(value) if (place := joined.find(form)) >= 0]
    if not places:
        return None
    ends = list(accumulate(len(text) + 1 for text in listed))
    return listed[bisect(ends, min(places))]
