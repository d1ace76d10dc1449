"""Keeping secrets out of everything the harness writes."""

from __future__ import annotations

import base64
import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from string import ascii_letters, digits
from typing import Any
from urllib.parse import quote, quote_plus, unquote

MARK = "<redacted:"
PLACEHOLDER = re.compile(r"<redacted:[\w.-]+>")

_CREDENTIAL = (
    r"api[_-]?(?:key|token|secret)|(?:access|secret|private|subscription)[_-]?key|app_?id"
    r"|(?:access|refresh|id|auth|session|bearer|security|private)[_-]?token|client[_-]?secret"
    r"|password|passwd|passphrase|authorization|credentials?"
)
# These names also label plain data, such as a dictionary's key or a page's token.
_AMBIGUOUS = ("key", "token", "secret", "auth", "sig", "signature", "pwd")
_CREDENTIAL_NAME = rf"(?:^|[_.\[-]|(?<=[a-z])(?=[A-Z]))(?i:{_CREDENTIAL})]?$"
# Under these names only a value that looks random is a credential.
_SUSPECT_NAME = r"(?i)(?:key|token|secret|signature|jwt|session(?:[_-]?id)?|^code|^sid|^pass)$"
_RANDOM = r"(?=\D*\d)(?=[^a-zA-Z]*[a-zA-Z])[\w+/=.~%:-]{16,}"
_PLAIN_KEY = r"(?i)(?:sort|object|cache|partition|row|primary|foreign|file|s3)[_-]?key$"
_SECRET_HEADER = r"(?:key|token|secret|auth|password|signature|session-id)$|^openai-(?:organization|project)$"
_SECRET_VARIABLE = r"(?:^|_)(?:\w*API)?(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD)?|CREDENTIALS?|PAT)(?:_|$)"
_LOCATION_VARIABLE = r"_(?:FILE|PATH|DIR|URL|URI|NAME)$|^GOOGLE_APPLICATION_CREDENTIALS$"

_KEY_SHAPES = (
    r"\b(?:sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|whsec)_\w{30,}"
    r"|(?:xox[abeprs]|glpat)-[\w-]{20,}|xai-\w{40,}|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{35}"
    r"|(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]+|bot\d{8,10}:[\w-]{35}"
    r"|(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w+"
    r"|(?:user_|org[_-])(?=[a-z\d]{0,31}[A-Z])[A-Za-z\d]{24,32}\b)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[^-]|-(?!----)){0,10000}+-----END [A-Z ]*PRIVATE KEY-----"
)
_TOKEN = r"""[^\s&"'\\<>#]*[^\s&"'\\<>#.,;)]"""
_LABELLED = (
    rf"(?P<name>{_CREDENTIAL}|(?<=[?&_-])(?:{'|'.join(_AMBIGUOUS)}))=(?P<value>{_TOKEN})",
    rf"""(?P<name>{_CREDENTIAL}|(?<=["'])(?:token|secret))(?:\\?["'])?\s{{0,4}}[:=]\s{{0,4}}"""
    r"""(?P<quote>\\?["'])(?P<value>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4000}+)(?P=quote)""",
    rf"(?P<name>{_CREDENTIAL})>(?P<value>[^\s<>]{{1,4000}}+)</",
    r"(?P<name>://)[^\s/:@]{0,200}:(?P<value>[^\s/@]{1,200})@",
    r"(?P<name>bearer|(?<=authorization: )(?:basic|token)) "
    r"(?=[\w.~+/=-]{0,200}[\d_=])(?P<value>[\w.~+/=-]{8,})",
    r"(?P<name>api[_-]key|password): (?=\S{0,200}[\d_])(?P<value>[^\s\"'\\<]{8,})",
    r"(?P<name>cookie): (?P<value>[\w-]+=[^\r\n\"\\]+)",
)
_HINTS = (
    "key",
    "token",
    "secret",
    "pass",
    "pwd",
    "auth",
    "sig",
    "cred",
    "appid",
    "app_id",
    "://",
    "bearer",
    "cookie",
)
_OPAQUE_FIELDS = {"id", "tool_call_id", "role", "type"}
_OPAQUE_FROM_MODEL = {"signature", "data", "encrypted_content"}
_ATTACHMENT = re.compile(r"data:[\w.+/-]+;base64,[A-Za-z0-9+/=]*+")
_SHORTEST_COOKIE = 16
_SHORTEST_KEY = 18
_KEY_CHARACTERS = bytes.maketrans(_word := (ascii_letters + digits + "_-./").encode(), b"w" * len(_word))
_FEW_SECRETS = 200
_SHORTEST_SECRET = 8
_SHORTEST_VARIABLE = 12


class Scrubber:
    """Replaces secrets with `<redacted:label>`, and remembers each one to catch it wherever it recurs."""

    def __init__(self) -> None:
        self._placeholders: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._lengths_by_start: dict[str, tuple[int, ...]] = {}
        self._model_arguments: list[str] = []
        self._keys: set[str] = set()
        self._lock = threading.RLock()

    @property
    def count(self) -> int:
        """How many secrets are known."""
        return len(self._values)

    def learn(self, value: str, label: str) -> str:
        """Note a secret, and return its placeholder."""
        if not value or MARK in value:
            return value
        with self._lock:
            if value in self._placeholders:
                return self._placeholders[value]
            label = re.sub(r"[^\w.-]", "", label) or "password"
            placeholder = f"{MARK}{label}>"
            if placeholder in self._values:
                placeholder = f"{MARK}{label}-{len(self._values) + 1}>"
            self._placeholders[value], self._values[placeholder] = placeholder, value
            # A short value or a plain word would match ordinary text, so it is replaced only where found.
            if len(value) >= _SHORTEST_SECRET and not re.fullmatch(r"[A-Za-z][a-z]{,14}", value):
                for spelling in _spellings(value):
                    self._spellings.setdefault(spelling, placeholder)
                    start = spelling[:_SHORTEST_SECRET]
                    self._lengths_by_start[start] = (
                        *{len(spelling), *self._lengths_by_start.get(start, ())},
                    )
            return placeholder

    def expect_key(self, key: str) -> None:
        """Note an API key cheaply. It is learnt with the environment, before anything is written."""
        self._keys.add(key)

    def learn_environment(self) -> None:
        for key in self._keys.copy():
            self.learn(key, "api_key")
        for name in _secret_variables(tuple(os.environ)):
            if len(value := os.environ.get(name, "").strip()) >= _SHORTEST_VARIABLE:
                self.learn(value, name)

    def learn_header(self, name: str, value: str) -> None:
        """Note the credentials in a request's header, whose name is in lower case."""
        if name == "cookie":
            for cookie in value.split(";"):
                self.cookie(cookie.partition("=")[2].strip())
        elif name.endswith("authorization"):
            scheme, _, value = value.strip().rpartition(" ")
            self.learn(value, name)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    user, _, password = base64.b64decode(value).decode().partition(":")
                    self.learn(password or user, "password")
        elif len(value) >= _SHORTEST_SECRET and re.search(_SECRET_HEADER, name) and "idempot" not in name:
            self.learn(value, name)

    def cookie(self, value: str) -> str:
        """A cookie's placeholder. A short value may be a preference, so it is not looked for elsewhere."""
        return self.learn(value, "cookie") if len(value) >= _SHORTEST_COOKIE else value and f"{MARK}cookie>"

    def note_model_arguments(self, arguments: str) -> None:
        """What a model passed to a tool is data, even where the tool sends it on as `?key=`."""
        if arguments not in self._model_arguments:
            self._model_arguments.append(arguments)

    def value_of(self, placeholder: str) -> str:
        return self._values.get(placeholder, placeholder)

    def field(self, name: str, value: str) -> str:
        """The value of a named field, parameter or header: a placeholder if it is a credential."""
        if (
            value
            and MARK not in value
            and (
                re.search(_CREDENTIAL_NAME, name)
                or (
                    name.lower() in _AMBIGUOUS and len(value) >= _SHORTEST_SECRET and not self._is_data(value)
                )
            )
        ):
            return self.learn(value, name.lower())
        return self.text(value)

    def parameter(self, name: str, value: str) -> str:
        """Like `field`, for what is sent to a server, where more names may hold a credential."""
        if (
            re.search(_SUSPECT_NAME, name)
            and re.fullmatch(_RANDOM, value)
            and not (re.search(_PLAIN_KEY, name) or self._is_data(value))
        ):
            return self.learn(value, name.lower())
        return self.field(name, value)

    def text(self, text: str, *, from_model: bool = False) -> str:
        """Scrub text. A model's own is searched only for known secrets, since replay needs the rest of it."""
        if len(text) < _SHORTEST_SECRET or _ATTACHMENT.fullmatch(text):
            return text
        known = self.count
        text = self.without_known(text)
        if _has_long_word(text) or "-----BEGIN" in text:
            text = re.sub(_KEY_SHAPES, lambda found: self.learn(found[0], "key"), text)
        if not from_model:
            lowered = text.lower()
            if any(hint in lowered for hint in _HINTS):
                for pattern in _labelled_patterns():
                    text = pattern.sub(self._replace_labelled, text)
        return text if known == self.count else self.without_known(text)

    def data(self, value: Any, *, from_model: bool = False) -> Any:
        """A scrubbed copy of JSON-like data."""
        if isinstance(value, str):
            return self.text(value, from_model=from_model)
        if isinstance(value, list | tuple):
            return [self.data(item, from_model=from_model) for item in value]
        if isinstance(value, dict):
            from_model = from_model or value.get("role") == "assistant"
            return {
                self.data(key, from_model=True): self._entry(key, item, from_model)
                for key, item in value.items()
            }
        return value

    def without_known(self, text: str) -> str:
        """`text` with only the secrets that are already known replaced."""
        found = list(self._find_known(text))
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

    def _find_known(self, text: str) -> Iterator[tuple[int, str]]:
        if len(self._spellings) <= _FEW_SECRETS:
            for spelling in list(self._spellings):
                start = text.find(spelling)
                while start >= 0:
                    yield start, spelling
                    start = text.find(spelling, start + len(spelling))
            return
        # One pass in all, where a pass for each secret would be quadratic on a listing of tokens.
        for start in range(len(text)):
            for length in self._lengths_by_start.get(text[start : start + _SHORTEST_SECRET], ()):
                if (spelling := text[start : start + length]) in self._spellings:
                    yield start, spelling

    def _is_data(self, value: str) -> bool:
        return any(value in arguments for arguments in self._model_arguments)

    def _entry(self, key: Any, item: Any, from_model: bool) -> Any:
        if isinstance(item, str):
            if key in _OPAQUE_FIELDS or (from_model and key in _OPAQUE_FROM_MODEL):
                return self.without_known(item)  # These go back to the provider as they came.
            if not from_model and key not in ("key", "sig", "signature"):
                return self.field(str(key), item)
        return self.data(item, from_model=from_model)

    def _replace_labelled(self, found: re.Match[str]) -> str:
        name, value = found["name"].lower(), found["value"]
        hidden = self.field(name, value) if name in _AMBIGUOUS else self.learn(value, name)
        start, end = (position - found.start() for position in found.span("value"))
        return found[0][:start] + hidden + found[0][end:]


def _spellings(value: str) -> set[str]:
    """The ways in which a URL or JSON may write `value`."""
    raw, escaped = value.encode(errors="replace"), json.dumps(value)[1:-1]
    in_urls = unquote(value), quote(raw), quote(raw, safe=""), quote_plus(raw)
    spellings = value, escaped, escaped.replace("/", "\\/"), *in_urls
    return {spelling for spelling in spellings if len(spelling) >= _SHORTEST_SECRET}


def _has_long_word(text: str) -> bool:
    """Every key's shape has one, and looking for it is far quicker than looking for the shapes."""
    return b"w" * _SHORTEST_KEY in text.encode("ascii", "replace").translate(_KEY_CHARACTERS)


@cache
def _labelled_patterns() -> list[re.Pattern[str]]:
    # Compiled on first use: a replay that matches outright never scrubs.
    return [re.compile(pattern, re.IGNORECASE) for pattern in _LABELLED]


@lru_cache(maxsize=1)
def _secret_variables(names: tuple[str, ...]) -> list[str]:
    return [
        name
        for name in names
        if re.search(_SECRET_VARIABLE, name.upper()) and not re.search(_LOCATION_VARIABLE, name.upper())
    ]
