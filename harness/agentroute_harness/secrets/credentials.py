"""The credentials that this process has used, for output that no cassette's scrubber sees."""

from __future__ import annotations

import re

from .environment import environment_secrets
from .found import Found
from .known import KnownSecrets
from .placeholders import MARK, credential_placeholder
from .replacing import with_placeholders
from .values import is_plain_word, is_random

_PIECE_OF_A_KEY = r"[\w-]{10,}"

# A cassette never draws on these: what it stores must not depend on which tests ran before it.
_used = KnownSecrets()


def note_credential(value: str, label: str = "api_key") -> None:
    """Remember a key for as long as the process lives."""
    if value not in _used.placeholders and MARK not in value and not is_plain_word(value):
        _used.add(value, credential_placeholder(value, label))


def without_credentials(text: str) -> str:
    """`text` without any key that an agent or a request has used, or that the environment holds."""
    for value, label in environment_secrets():
        if is_random(value):  # A project's snapshots may well hold its dummy values.
            note_credential(value, label)
    found = list(_used.find(text))
    # pytest cuts a long value short, and most of a key is as bad as all of it.
    keys = list(filter(is_random, list(_used.placeholders)))
    for word in re.finditer(_PIECE_OF_A_KEY, text) if keys else ():
        found += (Found(*word.span(), "", key) for key in keys if word[0] in key)
    return with_placeholders(text, found, _used.placeholders) if found else text
