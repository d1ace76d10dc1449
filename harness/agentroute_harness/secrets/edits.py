"""Finding a recording's unlabelled password in a prompt that has since been edited.

In the recording, the rest of the run showed that the word was a password. A miss stops the run before that,
and would print it.
"""

from __future__ import annotations

import re

from .finding.found import MARK
from .finding.search import find_secrets
from .finding.values import is_secret
from .placeholders import PLACEHOLDER

_WORD = rf"""{PLACEHOLDER.pattern}|[^\s"'`,;()<>]{{,200}}[^\s"'`,;()<>.:]"""
_SAMPLE_PASSWORD = "Zq81LmPx7TtVb3Nw5Hd2"
_SHORTEST_PLAIN_PASSWORD = 6
_MOST_WORDS = 20


def likely_passwords(recorded: str, live: str) -> dict[str, str]:
    """The new words of `live` that may be such a password, each with its placeholder. Both are scrubbed."""
    if MARK not in recorded:
        return {}
    old, new = _words(recorded), _words(live)
    lost = _unlabelled(recorded).difference(PLACEHOLDER.findall(live))
    if not lost:
        return {}
    places = [at for at, word in enumerate(old) if word in lost]
    before, after = {old[at - 1] for at in places}, {old[at + 1] for at in places}
    old_words = set(old)
    passwords: dict[str, str] = {}
    for at, word in enumerate(new):
        if word in old_words or MARK in word or len(passwords) == _MOST_WORDS:
            continue
        # An ordinary word counts only beside one of the words that the password stood between.
        is_in_its_place = new[at - 1] in before or new[at + 1] in after
        if is_secret("password", word, is_setting=is_in_its_place and len(word) >= _SHORTEST_PLAIN_PASSWORD):
            passwords[word] = min(lost)
    return passwords


def _words(text: str) -> list[str]:
    """The words of `text`, and an empty one at each end."""
    return ["", *re.findall(_WORD, text), ""]


def _unlabelled(scrubbed: str) -> set[str]:
    """The placeholders in whose place a search of this text alone would find no secret."""
    placeholders = PLACEHOLDER.findall(scrubbed)
    samples = {placeholder: f"{_SAMPLE_PASSWORD}{at}" for at, placeholder in enumerate(placeholders)}
    filled = PLACEHOLDER.sub(lambda place: samples[place[0]], scrubbed)
    found = {each.value for each in find_secrets(filled)}
    return {placeholder for placeholder, sample in samples.items() if sample not in found}
