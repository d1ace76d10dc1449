"""Whether a value is a secret. That takes two things: the `Kind` of its name, and its own `Look`."""

from __future__ import annotations

import base64
import re
from typing import NamedTuple

from .captions import is_caption
from .looks import Look, look_of
from .names import Kind, in_request, is_in_another_language, is_often_data, kind_of, singular

SCHEME = r"(?i:bearer|basic|token|bot|key|api-?key|ssws|oauth) +"
"""What comes before the credential in an Authorization header."""
SHORTEST_PIN = 4
"""A shorter number in JSON or a table is a count, as in `{"password": 412, "sso": 96}`."""


class _Needs(NamedTuple):
    """The least that a kind of name asks of its value."""

    length: int
    in_a_setting: Look
    elsewhere: Look
    """In a sentence or in code, where an ordinary word or a variable may follow the name."""


_NEEDS = {
    Kind.PASSWORD: _Needs(3, Look.WORDS, Look.MADE_UP),
    Kind.KEY: _Needs(6, Look.WORDS, Look.MADE_UP),
    Kind.MAYBE: _Needs(8, Look.JUMBLE, Look.RANDOM),
    Kind.PARAMETER: _Needs(8, Look.RANDOM, Look.RANDOM),
}
_WEAK_KEY = (
    r"(?i)(?:^|[_-])(?:key|secret|pass|password|live|test)(?:[_-]|$)|^\w+:\w+$"  # my-secret, ann:otter
)
_PUBLIC_ENTRY = r"(?i)(?:id|name|user|url|uri|host|address|issuer|audience|public_?key)$"
_ROUTE_OR_PACKAGE = r"@\w+/|/(?:api|v\d|auth|settings|accounts?|profile|users?|me)/"
_WORKING_FOLDER = r"/|[A-Z]:\\|[a-z_.-]+(?:/[a-z_.-]+)+$"
_WITH_A_DEFAULT = r"\$\{[\w.-]+:(?![?+])[-=]?([^${}]+)\}"


def is_secret(name: str, value: str, *, is_setting: bool = True) -> bool:
    """Whether `value` is a secret under `name`. More is asked where the two may be no setting at all."""
    kind = kind_of(name)
    if not kind or len(value) < _NEEDS[kind].length or (" " in value and kind is not Kind.PASSWORD):
        return False
    look = look_of(value)
    if is_caption(name, value):
        return False
    if name.lower().endswith("mnemonic"):  # A wallet's, and not an instruction's or a menu's.
        return is_seed_phrase(value)
    if is_in_another_language(name) and not value.isdecimal():  # A word may be a state, such as "abgelaufen".
        is_setting = False
    if not is_setting or is_often_data(name) or re.match(_ROUTE_OR_PACKAGE, name):
        return look >= _NEEDS[kind].elsewhere
    if kind is Kind.PASSWORD and look is Look.PROSE:
        return "phrase" in name.lower()
    if name.lower() == "pwd" and re.match(_WORKING_FOLDER, value):
        return False
    if kind is Kind.KEY and re.fullmatch(r"[A-Za-z][a-z]+(?:ed|ing|ble)", value):  # A state.
        return False
    if kind is Kind.MAYBE and re.search(_WEAK_KEY, value):
        return look >= Look.WORDS
    return look >= _NEEDS[kind].in_a_setting


def is_secret_item(name: str, item: str, *, is_alone: bool = False) -> bool:
    """Like `is_secret`, for an item of a list. Several under `password` may be complaints about the field."""
    one = singular(name)
    kind = kind_of(one)
    is_setting = kind is Kind.PASSWORD if one != name else is_alone and kind >= Kind.KEY
    return kind >= Kind.MAYBE and is_secret(one, item, is_setting=is_setting)


def is_secret_entry(heading: str, owner: str, value: str) -> bool:
    """Like `is_secret`, for an entry of a section or a mapping such as `[pypi-token]` or `passwords`."""
    one = singular(heading)
    if kind_of(one) < Kind.MAYBE or re.search(_PUBLIC_ENTRY, owner):
        return False
    # Any but a list of passwords may also hold options, such as `algorithm = argon2id`.
    return is_secret(one, value) if kind_of(one) is Kind.PASSWORD and one != heading else is_random(value)


def is_secret_parameter(name: str, value: str) -> bool:
    """Like `is_secret`, for a parameter of a request or a header, where more is a credential."""
    return bool(value) if kind_of(name) >= Kind.KEY else is_secret(in_request(name), value)


def is_secret_cookie(value: str) -> bool:
    """False for a preference, such as a time zone, a list of languages, a date or an email address."""
    words = re.sub(r"%..|[@&]|(?<=-\d\d)T(?=\d\d)|(?<=\d)Z$", "-", value.strip('"'))
    return len(value) >= 16 and is_secret("token", words)


def unwrapped(value: str) -> tuple[int, str]:
    """The part of `value` that may be a secret, with its offset: the `x` of `Bearer x` or `${NAME:-x}`."""
    wrapped = re.fullmatch(_WITH_A_DEFAULT, value) or re.fullmatch(rf"{SCHEME}(\S+)", value)
    return (wrapped.start(1), wrapped[1]) if wrapped else (0, value)


def is_plain_word(value: str) -> bool:
    """Whether ordinary text may hold `value` by chance: a word, a short number or a few characters."""
    return len(value) < 6 or bool(re.fullmatch(r"[A-Za-z][a-z]{,14}|[A-Z]{2,12}|\d{,7}", value))


def is_seed_phrase(value: str) -> bool:
    """Whether `value` is 12 to 24 short words, as those that open a wallet are."""
    return bool(re.fullmatch(r"[a-z]{3,8}(?: [a-z]{3,8}){11,23}", value))


def is_random(value: str) -> bool:
    return look_of(value) is Look.RANDOM


def is_unguessable(name: str, value: str) -> bool:
    """Whether `value` is too random to be on a list of guesses, so that it may have check digits."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    if len(value) < 16 or len(pieces) < 6 or " " in value or _is_encoded_text(value):
        return False
    if not re.search(r"(?i)pass|pw|psk|pin|secret|cred|auth", name):
        return True
    # A person may have chosen it, and a digest of a weak password is as weak.
    is_password = kind_of(name) is Kind.PASSWORD and "secret" not in name.lower()
    is_digest = is_password and re.fullmatch(r"[0-9a-fA-F]+", value)
    digits = re.sub(r"\D", "", value)
    is_keyboard_walk = re.search(r"(?i)qaz|zaq|wsx|xsw|qwe|asd|zxc", value) or "1234" in digits
    return len(pieces) >= 8 and len(set(value)) >= 12 and not (is_digest or is_keyboard_walk)


def _is_encoded_text(value: str) -> bool:
    """Whether `value` is text in base64, as basic authentication and Kubernetes write a password."""
    try:
        return base64.b64decode(value + "==").decode().strip().isprintable()
    except ValueError:
        return False
