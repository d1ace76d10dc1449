"""JSON Web Tokens. Only the signature is a secret, and a program may need to read the rest in a replay."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable

from .finding.search import with_secrets_cut_out
from .finding.shapes import KEY_SHAPES

STAND_IN_SIGNATURE = ".redacted"
"""Begins the last part of a token that a replay hands out. The real token's check digits follow."""
STAND_IN = r"(?<![\w-])eyJ[\w-]++\.eyJ[\w-]++\.redacted[0-9a-f]{4}"


def is_jwt(value: str) -> bool:
    return value.startswith("eyJ") and bool(re.fullmatch(KEY_SHAPES["jwt"], value))


def unsigned(token: str, scrub: Callable[[str], str] | None = None) -> str:
    """A token's header and claims. Secrets among the claims are taken out, by `scrub` if that is given."""
    header, written, _ = token.split(".")
    try:
        claims = base64.urlsafe_b64decode(written + "==").decode()
    except ValueError:
        return header
    clean = (scrub or with_secrets_cut_out)(claims)
    return f"{header}.{base64.urlsafe_b64encode(clean.encode()).decode().rstrip('=')}"
