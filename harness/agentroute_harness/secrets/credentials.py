"""The secrets that belong to this machine: in its variables, and in the requests that it makes."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from .finding.found import MARK, Found, spliced
from .finding.names import Kind, kind_of, singular
from .finding.search import find_secrets
from .finding.values import is_plain_word, is_random, is_secret, is_secret_cookie
from .known import KnownSecrets
from .placeholders import Placeholder

# The telling word may stand anywhere in a variable's name, as in `API_KEY_EU`.
_SECRET_NAME = (
    r"(?:TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|CREDENTIAL|(?:API|SECRET|ACCESS|PRIVATE|AUTH)_?KEY"
    r"|(?:^|_|SSH|DB|PG)PASS|(?:^|_)PAT)S?\d*(?:_|$)|(?:_|DB|SQL)PWD?\d*$"
)
# Also the ends of HOTKEY, BYPASS and USE_OAUTH.
_DOUBTFUL_NAME = r"(?:KEYS?|PASS|AUTH|AUTHORIZATION)\d*$|(?:^|_)KEYS?_"
_LOCATION_NAME = r"_(?:FILE|PATH|DIR|URL|URI|NAME|ENDPOINT|HOST|APPLICATION_CREDENTIALS)$|ASKPASS$|OLD_PWD$"
_LONG_VALUE = 12
_SECRET_HEADER = (
    r"(?!.*idempot).*(?:key|token|secret|auth|password|signature|session-id)|openai-(?:organization|project)"
)

_latest: tuple[dict[Any, Any], list[tuple[str, str]]] = ({}, [])
# A cassette never draws on these: what it stores must not depend on which tests ran before it.
_used = KnownSecrets()


def note_credential(value: str, label: str = "api_key") -> None:
    """Remember a key for as long as the process lives, for output that no cassette's scrubber sees."""
    if value not in _used.placeholders and MARK not in value and not is_plain_word(value):
        _used.add_credential(value, label)


def note_request_credentials(url: str, headers: Iterable[tuple[str, str]]) -> None:
    """Like `note_credential`, for each one in a request."""
    for found in find_secrets(url):
        note_credential(found.value)
    for name, value in headers:
        for credential, _ in credentials_in_header(name.lower(), value):
            note_credential(credential)


def without_credentials(text: str) -> str:
    """`text` without any key that an agent or a request has used, or that the environment holds."""
    for value, label in environment_secrets():
        if is_random(value):  # A project's snapshots may well hold its dummy values.
            note_credential(value, label)
    found = _used.find(text)
    # pytest cuts a long value short, and most of a key is as bad as all of it.
    keys = list(filter(is_random, list(_used.placeholders)))
    for word in re.finditer(r"[\w-]{10,}", text) if keys else ():
        found += (Found(*word.span(), "", key) for key in keys if word[0] in key)
    return spliced(text, _used.placed_for(text, found))


@lru_cache(maxsize=256)
def credentials_in_header(name: str, value: str) -> list[tuple[str, str]]:
    """Each credential in a request's header, with its label. `name` is in lower case."""
    if name == "cookie":
        cookies = (cookie.partition("=")[2].strip() for cookie in value.split(";"))
        return [(cookie, name) for cookie in cookies if is_secret_cookie(cookie)]
    if not (name.endswith("authorization") or (len(value) >= 8 and re.fullmatch(_SECRET_HEADER, name))):
        return []
    scheme, _, credential = value.strip().rpartition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(credential).decode().partition(":")
            return [(credential, name), (password or user, "password")]
    return [(credential, name)]


def environment_secrets() -> list[tuple[str, str]]:
    """Each secret with its label: the very same list for as long as the environment is the same."""
    global _latest
    # Comparing the undecoded variables is cheap enough to do before each scrub, and reading them is not.
    variables = getattr(os.environ, "_data", os.environ)
    if variables != _latest[0]:
        now = dict(variables)
        _latest = now, [secret for item in list(os.environ.items()) for secret in _secrets_in(*item)]
    return _latest[1]


def variable_for(placeholder: Placeholder) -> str | None:
    """The present value of the secret variable that a placeholder is labelled with, if it has one."""
    name = placeholder.label
    # Fields and headers give labels in lower case, and a numbered label is for one item of a list.
    if name.islower() or placeholder.serial or placeholder.is_data or not _may_be_secret(name):
        return None
    return os.environ.get(name, "").strip() or None


@lru_cache(maxsize=4096)
def _secrets_in(name: str, value: str) -> list[tuple[str, str]]:
    value = value.strip()
    if _may_be_secret(name):
        return [(secret, name) for secret in _named_secrets(name, value)]
    # An address with a password in it, as DATABASE_URL or AZURE_STORAGE_CONNECTION_STRING has.
    is_address = re.search(r"(?i)(?:URL|URI|DSN|PROXY|CONN(?:ECTION)?_?STR(?:ING)?)$", name)
    if is_address and ("@" in value or "=" in value):
        return [(found.value, found.name.lower()) for found in find_secrets(value)]
    return []


def _named_secrets(name: str, value: str) -> Iterator[str]:
    if len(value) < _LONG_VALUE:
        if kind_of(name) >= Kind.MAYBE and is_secret(name, value):
            yield value
        return
    if os.path.isabs(value) and os.path.exists(value):
        return
    is_sure = re.search(_SECRET_NAME, name.upper()) or kind_of(singular(name))
    if is_sure or is_secret("token", value):
        yield value
        if name.upper().endswith("S"):  # A list, of which a program uses one at a time.
            items = re.split(r"""[\s,;"'\[\]{}]+""", value)
            yield from (item for item in items if len(item) >= _LONG_VALUE and is_secret("token", item))


def _may_be_secret(name: str) -> bool:
    name = name.upper()
    is_named = re.search(f"{_SECRET_NAME}|{_DOUBTFUL_NAME}", name)
    return bool(is_named) and not re.search(_LOCATION_NAME, name)
