"""Keeping secrets out of everything the harness writes."""

from __future__ import annotations

import json
import os
import re
import threading
from functools import cache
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
_CREDENTIAL_NAME = re.compile(rf"(?:^|[_.-])(?:{_CREDENTIAL})$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:\w*API)?(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD)?|CREDENTIALS?|PAT)(?:_|$)"
)
_LOCATION_VARIABLE = re.compile(r"_(?:FILE|PATH|DIR|URL|URI|NAME)$|^GOOGLE_APPLICATION_CREDENTIALS$")

_KEY_SHAPES = (
    r"\b(?:sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|whsec)_\w{30,}"
    r"|(?:xox[abeprs]|glpat)-[\w-]{20,}|xai-\w{40,}|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{35}"
    r"|eyJ[\w-]{8,4000}\.eyJ[\w-]{8,}\.[\w-]+"
    r"|(?:user_|org[_-])(?=[a-z\d]{0,31}[A-Z])[A-Za-z\d]{24,32}\b)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.{0,10000}?)-----END [A-Z ]*PRIVATE KEY-----"
)
_TOKEN = r"""[^\s&"'\\<>#]*[^\s&"'\\<>#.,;)]"""
_LABELLED = (
    rf"(?P<name>{_CREDENTIAL}|(?<=[?&_-])(?:{'|'.join(_AMBIGUOUS)}))=(?P<value>{_TOKEN})",
    rf"""(?P<name>{_CREDENTIAL}|(?<=["'])(?:token|secret))(?:\\?["'])?\s?[:=]\s?(?P<quote>\\?["'])"""
    r"(?P<value>(?:\\.|[^\\\n]){1,4000}?)(?P=quote)",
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
_ATTACHMENT = re.compile(r"data:[\w.+/-]+;base64,")
_SHORTEST_SECRET = 8
_SHORTEST_VARIABLE = 12


class Scrubber:
    """Replaces secrets with `<redacted:label>`, and remembers each one to catch it wherever it recurs."""

    def __init__(self) -> None:
        self._placeholders: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._longest_first: list[tuple[str, str]] = []
        self._model_arguments: list[str] = []
        self._lock = threading.Lock()

    @property
    def count(self) -> int:
        """How many secrets are known."""
        return len(self._values)

    def learn(self, value: str, label: str) -> str:
        """Note a secret, and return its placeholder."""
        if MARK in value:
            return value
        label = re.sub(r"[^\w.-]", "", label) or "password"
        with self._lock:
            if value in self._placeholders:
                return self._placeholders[value]
            placeholder = f"{MARK}{label}>"
            if placeholder in self._values:
                placeholder = f"{MARK}{label}-{len(self._values) + 1}>"
            self._placeholders[value], self._values[placeholder] = placeholder, value
            # A short value or a plain word would match ordinary text, so it is replaced only where found.
            if len(value) >= _SHORTEST_SECRET and not re.fullmatch(r"[A-Za-z][a-z]{,14}", value):
                raw = value.encode(errors="replace")
                spellings = {
                    value,
                    unquote(value),
                    quote(raw, safe=""),
                    quote_plus(raw),
                    json.dumps(value)[1:-1],
                }
                known = [*self._longest_first, *((spelling, placeholder) for spelling in sorted(spellings))]
                self._longest_first = sorted(known, key=lambda pair: -len(pair[0]))
            return placeholder

    def learn_environment(self) -> None:
        for name in list(os.environ):
            if (
                _is_secret_variable(name)
                and len(value := os.environ.get(name, "").strip()) >= _SHORTEST_VARIABLE
            ):
                self.learn(value, name)

    def note_model_arguments(self, arguments: str) -> None:
        """What a model passed to a tool is data, even where the tool sends it on as `?key=`."""
        self._model_arguments.append(arguments)

    def value_of(self, placeholder: str) -> str:
        return self._values.get(placeholder, placeholder)

    def field(self, name: str, value: str) -> str:
        """The value of a named field, parameter or header: a placeholder if it is a credential."""
        if not value or MARK in value:
            return value
        if _CREDENTIAL_NAME.search(name) or (
            name.lower() in _AMBIGUOUS
            and len(value) >= _SHORTEST_SECRET
            and not any(value in arguments for arguments in self._model_arguments)
        ):
            return self.learn(value, name.lower())
        return self.text(value)

    def text(self, text: str, *, from_model: bool = False) -> str:
        """Scrub text. A model's own is searched only for known secrets, since replay needs the rest of it."""
        if len(text) < _SHORTEST_SECRET or _ATTACHMENT.match(text):
            return text
        text = self._replace_known(text)
        known = self._longest_first
        shapes, labelled = _patterns()
        text = shapes.sub(lambda found: self.learn(found[0], "key"), text)
        if not from_model:
            lowered = text.lower()
            if any(hint in lowered for hint in _HINTS):
                for pattern in labelled:
                    text = pattern.sub(self._replace_labelled, text)
        return text if known is self._longest_first else self._replace_known(text)

    def data(self, value: Any, *, from_model: bool = False) -> Any:
        """A scrubbed copy of JSON-like data."""
        if isinstance(value, str):
            return self.text(value, from_model=from_model)
        if isinstance(value, list | tuple):
            return [self.data(item, from_model=from_model) for item in value]
        if isinstance(value, dict):
            from_model = from_model or value.get("role") == "assistant"
            return {key: self._entry(key, item, from_model) for key, item in value.items()}
        return value

    def _entry(self, key: Any, item: Any, from_model: bool) -> Any:
        if isinstance(item, str):
            if key in _OPAQUE_FIELDS or (from_model and key in ("signature", "data")):
                return self._replace_known(item)  # These go back to the provider as they came.
            if not from_model and key not in ("key", "sig", "signature"):
                return self.field(str(key), item)
        return self.data(item, from_model=from_model)

    def _replace_known(self, text: str) -> str:
        for value, placeholder in self._longest_first:
            text = text.replace(value, placeholder)
        return text

    def _replace_labelled(self, found: re.Match[str]) -> str:
        name, value = found["name"].lower(), found["value"]
        hidden = self.field(name, value) if name in _AMBIGUOUS else self.learn(value, name)
        start, end = (position - found.start() for position in found.span("value"))
        return found[0][:start] + hidden + found[0][end:]


@cache
def _patterns() -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    # Compiled on first use: a replay that matches outright never scrubs.
    return re.compile(_KEY_SHAPES), [re.compile(pattern, re.IGNORECASE) for pattern in _LABELLED]


@cache
def _is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name.upper())) and not _LOCATION_VARIABLE.search(name.upper())
