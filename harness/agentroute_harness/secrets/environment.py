"""The secrets in the environment's variables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from .labels import is_plain_key_name
from .placeholders import label_of
from .values import is_credential_like

_SECRET_NAME = (
    r"(?:TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|CREDENTIAL|(?:^|_|API|SECRET|ACCESS|PRIVATE|AUTH)KEY"
    r"|(?:^|_|SSH|DB|PG)PASS|(?:^|_)PAT)S?\d*(?:_|$)|(?:_|DB|SQL)PWD?\d*$"
)
# Also the ends of HOTKEY, BYPASS and USE_OAUTH.
_DOUBTFUL_NAME = r"(?:KEYS?|PASS|AUTH|AUTHORIZATION)\d*$"
_LOCATION_NAME = r"_(?:FILE|PATH|DIR|URL|URI|NAME|ENDPOINT|HOST|APPLICATION_CREDENTIALS)$|ASKPASS$|OLD_PWD$"
_SHORTEST_VALUE = 12

_latest: tuple[dict[Any, Any], list[tuple[str, str]]] = ({}, [])


def environment_secrets() -> list[tuple[str, str]]:
    """Each secret with its variable's name: the very same list for as long as the environment is."""
    global _latest
    # Comparing the undecoded variables is cheap enough to do before each scrub, and reading them is not.
    variables = getattr(os.environ, "_data", os.environ)
    if variables != _latest[0]:
        _latest = dict(variables), list(_read())
    return _latest[1]


def variable_for(placeholder: str) -> str | None:
    """The present value of the secret variable that a placeholder is labelled with."""
    name = label_of(placeholder)
    # Fields and headers give labels in lower case, and a numbered label is for one item of a list.
    if name.islower() or f"{name}-" in placeholder or not _may_be_secret(name):
        return None
    return os.environ.get(name, "").strip()


def _read() -> Iterator[tuple[str, str]]:
    for name in filter(_may_be_secret, list(os.environ)):
        value = os.environ.get(name, "").strip()
        if len(value) < _SHORTEST_VALUE or (os.path.isabs(value) and os.path.exists(value)):
            continue
        is_certain = re.search(_SECRET_NAME, name.upper()) and not is_plain_key_name(name)
        if is_certain or is_credential_like(value):
            yield value, name
            if name.upper().endswith("S"):  # A list, of which a program uses one at a time.
                items = re.split(r"""[\s,;"'\[\]{}]+""", value)
                yield from (
                    (item, name)
                    for item in items
                    if len(item) >= _SHORTEST_VALUE and is_credential_like(item)
                )


@lru_cache(maxsize=4096)
def _may_be_secret(name: str) -> bool:
    name = name.upper()
    return bool(re.search(f"{_SECRET_NAME}|{_DOUBTFUL_NAME}", name)) and not re.search(_LOCATION_NAME, name)
