"""The names under which a credential stands, and what each asks of its value."""

from __future__ import annotations

import re
from functools import cache

from .values import SHORTEST_SECRET, is_credential_like, is_plain, is_random

# A person may choose these, so they can be any word or phrase.
_CHOSEN = r"password|passwd|passphrase|(?:client|api)[_-]?secret|secret[_-]?key"
# A service issues these, so they are never plain words.
_ISSUED = (
    r"api[_-]?(?:key|token)|(?:access|private|subscription)[_-]?key"
    r"|(?:access|refresh|id|auth|session|bearer|security|private)[_-]?token"
)
# These also label plain data: a payment's authorization, a doctor's credentials, a dictionary's key.
_DOUBTFUL = r"app_?id|authorization|credentials?|jwt"
_DOUBTFUL_ALONE = ("key", "token", "secret", "auth", "sig", "signature", "pwd")
DATA_WHEN_NESTED = ("key", "sig", "signature")
_CREDENTIAL = f"{_CHOSEN}|{_ISSUED}|{_DOUBTFUL}"
# The last word of `bot_token` or `appSecret`.
_SUFFIX = r"(?<=[_-])(?:token|secret)|(?-i:(?<=[a-z])(?:Token|Secret))"
_PAGING_TOKEN = (
    r"(?i)(?:pag(?:e|ing|ination)|next|prev(?:ious)?|continu(?:e|ation)|cursor|scroll|skip|sync|delta|resume"
    r"|start(?:ing)?|forward|backward)[_-]?tokens?$"
)
# A coin's address, and a tokenizer's `<|endoftext|>`.
_PUBLIC_TOKEN = r"0x[0-9a-fA-F]{40}|<.*>"
_SUSPECT_PARAMETER = r"(?i)(?:key|token|secret|signature|jwt|session(?:[_-]?id)?|^sid|^pass)$"
_OAUTH_FIELDS = ("grant_type", "client_id", "client_secret", "redirect_uri", "code_verifier", "id_token")
_PLAIN_KEY = (
    r"(?i)(?:sort|range|hash|shard|object|cache|partition|routing|row|primary|foreign|file|s3)[_-]?keys?$"
)
_SECRET_HEADER = r"(?:key|token|secret|auth|password|signature|session-id)$|^openai-(?:organization|project)$"

_TOKEN = r"""[^\s&"'\\<>#]*[^\s&"'\\<>#.,;)]"""
_FIELD = rf"""(?P<name>{_CREDENTIAL}|(?<=["'])(?:token|secret)|{_SUFFIX})"""
_LABELLED = (
    rf"(?P<name>{_CREDENTIAL}|(?<=[?&_-])(?:{'|'.join(_DOUBTFUL_ALONE)}))=(?P<value>{_TOKEN})",
    rf"""{_FIELD}(?:\\?["'])?\s{{0,4}}[:=]\s{{0,4}}"""
    r"""(?P<quote>\\?["'])(?P<value>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4000}+)(?P=quote)""",
    rf"""{_FIELD}(?P<plural>s?)\\?["']\s{{0,4}}:\s{{0,4}}\[(?P<value>[^\[\]{{}}]++)\]""",
    rf"""(?P<name>{_CHOSEN})\\?["']\s{{0,4}}:\s{{0,4}}(?P<value>\d{{4,}}+)(?![\w.])""",
    rf"{_FIELD}>(?P<value>[^\s<>]{{1,4000}}+)</",
    r"(?P<name>://)[^\s/:@]{0,200}:(?P<value>[^\s/@]{1,200})@",
    r"(?P<name>bearer|(?<=authorization: )(?:basic|token)) "
    r"(?=[\w.~+/=-]{0,200}[\d_=])(?P<value>[\w.~+/=-]{8,})",
    r"(?P<name>api[_-]key|password): (?=\S{0,200}[\d_])(?P<value>[^\s\"'\\<]{8,})",
    r"(?P<name>cookie): (?P<value>[\w-]+=[^\r\n\"\\]+)",
)
# Where a pattern finds one of these for a name, the form of the text shows a credential.
_FORMS = ("://", "bearer", "basic", "cookie")
_HINTS = (
    *("key", "token", "secret", "pass", "pwd", "auth", "sig", "cred"),
    *("appid", "app_id", "://", "bearer", "cookie", "jwt"),
)


def patterns_for(text: str) -> list[re.Pattern[str]]:
    """Patterns that find a `name` and its `value`. For most text there is none worth trying."""
    lowered = text.lower()
    return _compiled() if any(hint in lowered for hint in _HINTS) else []


def is_password_name(name: str) -> bool:
    return _ends_in(_CHOSEN, name)


def is_certain_name(name: str) -> bool:
    """Whether nothing but a credential goes by this name."""
    return name in _FORMS or _ends_in(f"{_CHOSEN}|{_ISSUED}", name)


def is_plain_key_name(name: str) -> bool:
    """Whether this is a key in the sense of a database."""
    return bool(re.search(_PLAIN_KEY, name))


def is_secret_header(name: str, value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and bool(re.search(_SECRET_HEADER, name)) and "idempot" not in name


def is_secret_field(name: str, value: str) -> bool:
    alone = name.lower()
    if not (alone in _DOUBTFUL_ALONE or _ends_in(_CREDENTIAL, name)):
        is_suffixed = _ends_in("token|secret", name) and not re.search(_PAGING_TOKEN, name)
        return is_suffixed and is_credential_like(value) and not re.fullmatch(_PUBLIC_TOKEN, value)
    if is_certain_name(name):
        return is_password_name(name) or not is_plain(value)
    if alone == "pwd":
        return len(value) >= SHORTEST_SECRET and not value.startswith("/")
    if alone == "secret":
        return len(value) >= SHORTEST_SECRET and not is_plain(value)
    return is_credential_like(value)


def is_secret_item(name: str, value: str) -> bool:
    """Like `is_secret_field`, for an item of a list, which may as well be a complaint about the field."""
    singular = name.removesuffix("s")
    if is_password_name(singular):
        return singular != name or not (is_plain(value) or re.fullmatch(r"[a-z_.]+", value))
    if singular.lower() in DATA_WHEN_NESTED or not is_secret_field(singular, value):
        return False
    return is_credential_like(value) and (is_certain_name(singular) or is_random(value))


def is_secret_number(name: str, value: object) -> bool:
    """A smaller one is a count or a flag."""
    return isinstance(value, int) and value >= 1000 and is_password_name(name)


def is_secret_parameter(name: str, value: str) -> bool:
    """Like `is_secret_field`, for a request or a header, where more may be a credential."""
    is_suspect = re.search(_SUSPECT_PARAMETER, name) and not re.search(_PAGING_TOKEN, name)
    if is_suspect and is_random(value) and not is_plain_key_name(name):
        return True
    return _ends_in(_ISSUED, name) or is_secret_field(name, value)


def is_oauth_exchange(url: str, fields: dict[str, object]) -> bool:
    """Whether a request's `code` is an authorization code, and not a parcel's or a product's."""
    is_callback = isinstance(state := fields.get("state"), str) and is_random(state)
    # No product code is this long, and an Azure function's key is.
    is_key = isinstance(code := fields.get("code"), str) and len(code) >= 40 and is_random(code)
    return is_callback or is_key or "oauth" in url.lower() or not fields.keys().isdisjoint(_OAUTH_FIELDS)


def is_secret_in_text(found: re.Match[str]) -> bool:
    """Judges what one of the patterns found."""
    name, value = found["name"].lower(), found["value"]
    if name in _FORMS:
        return True
    if not is_secret_field(whole_name(found), value):
        return False
    return not (_is_in_a_sentence(found) and is_plain(value))


def whole_name(found: re.Match[str]) -> str:
    """A pattern finds only the `token` of `page_token`."""
    name, start = found["name"].lower(), found.start("name")
    if name not in ("token", "secret"):
        return name
    before = re.search(r"[A-Za-z0-9]+(?=[_-]?\Z)", found.string[max(start - 20, 0) : start])
    return f"{before[0].lower()}_{name}" if before else name


def _is_in_a_sentence(found: re.Match[str]) -> bool:
    """As in `ask for the password: "..."`, where the name is no field's."""
    if not found.string.startswith(":", found.end("name")):
        return False
    before = found.string[max(found.start() - 2, 0) : found.start()]
    return bool(re.fullmatch(r"[^\W\d] ", before) or re.fullmatch(r"[A-Z].* .*[.!?]", found["value"]))


def _ends_in(names: str, name: str) -> bool:
    return bool(re.search(rf"(?:^|[_.\[-]|(?<=[a-z])(?=[A-Z]))(?i:{names})]?$", name))


@cache
def _compiled() -> list[re.Pattern[str]]:
    # On first use: a replay that matches outright never scrubs.
    return [re.compile(pattern, re.IGNORECASE) for pattern in _LABELLED]
