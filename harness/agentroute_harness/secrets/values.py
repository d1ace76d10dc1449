"""Telling a credential from ordinary words by its looks alone."""

from __future__ import annotations

import re
from collections.abc import Callable
from string import ascii_letters, digits
from urllib.parse import unquote

SHORTEST_SECRET = 8

_SHORTEST_KEY = 18
_SHORTEST_COOKIE = 16
_KEY_CHARACTERS = bytes.maketrans(_word := (ascii_letters + digits + "_-./").encode(), b"w" * len(_word))
_KEY_SHAPES = (
    r"\b(?:sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|whsec)_\w{30,}"
    r"|(?:xox[abeprs]|glpat)-[\w-]{20,}|xai-\w{40,}|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{35}"
    r"|(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]+|bot\d{8,10}:[\w-]{35}"
    r"|(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w+)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[^-]|-(?!----)){0,10000}+-----END [A-Z ]*PRIVATE KEY-----"
)
# An application's own users have ids of this shape too, so it is a secret only in a provider's words.
_ACCOUNT_ID = r"(?:\b|(?<=\\n))(?:user_|org[_-])(?=[a-z\d]{0,31}[A-Z])[A-Za-z\d]{24,32}\b"
# As our runtime and the openai and anthropic SDKs report it.
_PROVIDER_ERROR = (
    r"(?s)(?: answered (?:\d{3}|[a-z]+_[a-z_]+|with an error): |Error code: \d{3} - ).{,1500}\w*"
)
_RANDOM = r"(?=\D*\d)(?=[^a-zA-Z]*[a-zA-Z])[\w+/=.~%:-]{16,}"
_WORD = r"[A-Za-z][a-z]{,14}|[A-Z]{2,12}"
_NAME_PART = rf"(?:{_WORD}|[A-Za-z][a-z]{{2,14}}(?:[A-Z][a-z]{{2,14}}){{1,4}})\d{{,2}}|\d{{,9}}|[A-Za-z]{{3}}"
_SAYS_SECRET = r"(?i)(?:^|[_-])(?:key|secret|pass(?:word)?|live|test)(?:[_-]|$)"
_SCHEME = r"(?i)^(?:bearer|basic|token|bot|key|api-?key) "
_PUNCTUATION = ".,;:!?()\"'"


def replace_key_shapes(text: str, replace: Callable[[str], str]) -> str:
    """`text` with each key of a well-known shape replaced."""
    # Every shape has a long word, and looking for one is far quicker than looking for the shapes.
    has_long_word = b"w" * _SHORTEST_KEY in text.encode("ascii", "replace").translate(_KEY_CHARACTERS)
    if has_long_word or "-----BEGIN" in text:
        return re.sub(_KEY_SHAPES, lambda found: replace(found[0]), text)
    return text


def account_ids(text: str) -> list[str]:
    """Those in a text that is known to be a provider's."""
    return re.findall(_ACCOUNT_ID, text)


def provider_errors(text: str) -> list[str]:
    """The parts of any text that quote a provider's error."""
    return re.findall(_PROVIDER_ERROR, text) if " answered " in text or "Error code: " in text else []


def is_distinctive(value: str) -> bool:
    """False for a short value or a plain word, which ordinary text may hold by chance."""
    return len(value) >= SHORTEST_SECRET and not re.fullmatch(r"[A-Za-z][a-z]{,14}", value)


def is_random(value: str) -> bool:
    return bool(re.fullmatch(_RANDOM, value))


def is_plain(value: str) -> bool:
    """Whether `value` is a plain word or prose."""
    words = [word.strip(_PUNCTUATION) for word in re.sub(_SCHEME, "", value).split()]
    if len(words) == 1:
        return bool(re.fullmatch(_WORD, words[0])) or _is_foreign(words[0])
    return not any(map(_is_jumble, re.findall(r"[A-Za-z0-9]{12,}", value)))


def is_credential_like(value: str) -> bool:
    """False for prose, a number, and a name made of words, such as `com.example.app`."""
    if len(value) < SHORTEST_SECRET or is_plain(value) or re.fullmatch(r"\d{,19}", value):
        return False
    value = re.sub(f"{_SCHEME}|^https?://", "", value)
    return _is_jumble(value) or bool(re.search(_SAYS_SECRET, value))


def is_secret_cookie(value: str) -> bool:
    """False for a preference, such as a time zone, a list of languages, a date or an email address."""
    words = re.sub(r"[@:;+=|&]|(?<=-\d\d)T(?=\d\d:)|(?<=\d)Z$", "-", unquote(value).strip('"'))
    return len(value) >= _SHORTEST_COOKIE and is_credential_like(words)


def _is_jumble(word: str) -> bool:
    parts = re.split(r"[_./,-]", word)
    return not (_is_foreign(word) or all(re.fullmatch(_NAME_PART, part) for part in parts))


def _is_foreign(word: str) -> bool:
    return not word.isascii() and not re.search(r"[A-Za-z]\d|\d[A-Za-z]", word)
