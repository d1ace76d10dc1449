"""What the name of a field, a parameter or a header says about its value."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache


class Kind(IntEnum):
    """How sure a name makes it that its value is a secret. A higher kind asks less of the value."""

    DATA = 0
    """Any other name: `city`, `max_tokens`, `next_page_token`."""
    PARAMETER = 1
    """A credential in a request or a config file, but data in JSON: `key`, `signature`, `stripe_key`."""
    MAYBE = 2
    """A credential if its value looks like one: `token`, `authorization`, `credentials`."""
    KEY = 3
    """A credential of one word: `api_key`, `access_token`, `secret`."""
    PASSWORD = 4
    """A credential that a person may have chosen, so any word, number or phrase."""


NAME_HINTS = (
    b"pass pw psk _pin _pat secret key token auth cred sig jwt bearer cookie session appid app_id".split()
)
"""Text is searched for names only where one of these stands."""

# Each pattern is for the end of a name in snake case. The first that fits decides.
_KINDS = (
    (
        Kind.DATA,
        r"(?:^|_)(?:forgot(?:ten)?|lost|reset|change|show|hide|has|is|no|needs?|requires?|ask|prompt|enter|get"
        r"|remember|allow|enable|invalid|wrong|incorrect|missing|trade|top|existing|pull)"
        r"_(?:your_)?(?:password|secret)"
        r"|(?:^|_)(?:boarding|first|second|last|day|season|forward|render|ski|bus|multi|single|low|high)_pass"
        r"|(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached)_pass"
        r"|(?:pag(?:e|ing|ination)|next|prev(?:ious)?|continu(?:e|ation)|cursor|scroll|skip|sync|delta|resume"
        r"|start(?:ing)?|forward|backward|cancell?ation|idempotency)_?token"
        r"|(?:^|_)(?:sort|range|hash|shard|object|cache|partition|routing|row|primary|foreign|file|s|public|pub"
        r"|publishable|idempotency|dedupe?|project|issue|item|host|site|websocket)_key"
        r"|old_?pwd",
    ),
    (
        Kind.PASSWORD,
        r"pass_?(?:word|wd|wort|phrase|code)|(?:client|api)_?secret|secret_?key|(?:^|_)psk|pre_?shared_?key"
        r"|(?:_|db|pg|ssh|sql|require|store|key|user|admin|root|bind)(?:pass|pwd|pw)|masterauth|^pwd"
        r"|(?:card|atm|sim|user|login|account|security)_pin",
    ),
    (
        Kind.KEY,
        r"secret|^(?:pass|pw)|api_?(?:key|token)"
        r"|(?:access|private|subscription|account|encryption|signing|master|licen[cs]e|auth|shared|consumer"
        r"|app|application|client|service|admin|hmac|jwt|aes|service_role|write|deploy|server|webhook|unseal)_?key"
        r"|(?:access|refresh|auth|session|bearer|security|private|(?:^|_)id)_?token",
    ),
    (
        Kind.MAYBE,  # Any other name that ends in `_pat` is more often a pattern's.
        r"token|authorization|credentials?|jwt|bearer|(?:^|_)(?:auth|app_?id)"
        r"|(?:git_?(?:hub|lab)|gh|devops(?:_ext)?|docker(?:_?hub)?|bitbucket|jira|airtable)_(?:pat|oauth)",
    ),
    (
        Kind.MAYBE,  # As in `password_mysql`, but not `password_hint`.
        r"(?:password|(?:api|secret)_?key|access_token|client_secret)_[a-z]+"
        r"(?<!id)(?<!name)(?<!hint)(?<!prefix)(?<!ref)(?<!arn)(?<!file)(?<!path)(?<!policy)"
        r"(?<!fingerprint)(?<!header)",
    ),
    (Kind.PARAMETER, r"(?:^|_)(?:key|sig|signature|sid|session)|session_?id"),
)
# These may follow a name without changing what it holds, as in `DB_PASSWORD_PROD`.
_QUALIFIERS = (
    r"(?:_(?:prod(?:uction)?|dev|stag(?:e|ing)|test|live|local|old|new|current|primary|secondary|backup"
    r"|confirm(?:ation)?|again|value|string|plain|raw|base|b|hex|data|hash|admin|root))+$"
)
_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_LONGEST_NAME = 120


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    """The kind of a name, however it is written: `api_key`, `apiKey`, `X-API-Key`, `user[password]`."""
    if len(name) > _LONGEST_NAME:
        return Kind.DATA
    snake = re.sub(_QUALIFIERS, "", "_".join(re.findall(_WORD, name)).lower())
    kind = next((kind for kind, pattern in _KINDS if re.search(f"(?:{pattern})$", snake)), Kind.DATA)
    if kind is Kind.PARAMETER and name.isupper() and snake.endswith("_key"):
        return Kind.MAYBE  # A variable, such as STRIPE_KEY.
    return kind


def singular(name: str) -> str:
    """The name of one item in a list that is called `name`."""
    return name if kind_of(name) else name.removesuffix("s").removesuffix("S")


def is_cookie_name(name: str) -> bool:
    return name.lower() in ("cookie", "set-cookie")
