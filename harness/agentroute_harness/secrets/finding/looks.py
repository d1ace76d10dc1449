"""How much a value looks like a secret by itself, whatever its name."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache

from .captions import CAPTION
from .patterns import any_row, one_of


class Look(IntEnum):
    """From the least like a secret to the most."""

    NO_VALUE = 0
    """A mask, a template, a state or a location: `********`, `${DB_PASS}`, `expired`, `/run/secrets/db`."""
    PROSE = 1
    """A caption or a message: `Passwort`, `Must be 8 characters.`"""
    WORDS = 2
    """`sunshine`, `4815`, `com.example.app`, `correct horse battery`"""
    MADE_UP = 3
    """Words with digits: `hunter2`, `AUTH-88213`"""
    JUMBLE = 4
    """`p@ssword`, `x7Kq2mZp`"""
    RANDOM = 5
    """A jumble of 16 characters or more, of those that keys have."""


_STATES = one_of("""
    none null nil nan undefined true false yes no on off n/a na unknown empty blank unset set default auto ok
    required optional missing present
    invalid valid expired revoked incorrect wrong correct weak strong medium changed unchanged updated reset
    hidden redacted masked filtered removed omitted encrypted hashed enabled disabled pending todo tbd prompt
    fail passed failed success error accepted rejected denied provided configured read write include omit
    same-origin approved declined access_token refresh_token client_secret api_key token pwd
    too_short too_long on_create compat via skipped mismatch included current latest generated encoded
    active inactive locked unlocked allowed blocked forbidden unauthorized compromised breached leaked secure
    insecure reused stale rotated verified unverified temporary seconds minutes hours days
""")
_ROOT_FOLDERS = one_of(r"run etc var srv home users usr opt tmp mnt app root work\w*")
_TYPES = one_of(r"""
    str string bytes bytea blob (?:var)?binary (?:tiny|medium|long|ci)?text int integer number bool boolean
    any object uuid keyword n?varchar2? n?char character(?:\svarying)? (?:char|text|password)field
""")
_AFTER_A_TYPE = r"(?:\?|\[\]|(?: \| \w+| not| null| unique)*)[;,]?"
_UNITS = one_of("% [mnµu]?s sec min h px r?em [kmg]i?b bytes bits chars tokens usd eur gbp")
_STANDARDS = one_of("""
    sha md utf base aes rsa pbkdf argon rfc pkcs oauth tls ssl hmac-sha [hre]s(?=256|384|512) ed(?=25519)
    (?:apache|[al]?gpl|bsd|mpl|epl|cc-by(?:-[a-z]{2})*)(?=-)
""")
_VERSION = r"(?:[\^~v]|[<>]=?|=)?\d{1,3}(?:\.\d{1,3}){1,2}(?:-[a-z]+[.\d]*)?"
_NO_CHOSEN_WORD = r"(?![a-z]+\d\d)"  # As in `{Falcon22}`.

# Each is for a whole value, in either case.
NO_VALUES = {
    "expired": rf"{_STATES}\??",
    "-?-": r"[\W_]{,4}",
    "########": r"(.)\1*+(?<!\w)|x+",
    "sk-****abcd": r"[\w:-]{,8}(?:\*{3}|[•●]{2})[\w*•●-]*+|\w{1,4}(?:\*\*|#{4,}|x{4,})\w{,4}",
    "Falc...": r"(?:\w{,6}|\w{2,4}-[\w-]{,8})(?:\.{3}|…|\[(?:redacted|hidden|masked)\])\w{,4}",
    "<your key>": rf"<{_NO_CHOSEN_WORD}[^<>]*>(?::<[^<>]*>)?",
    "varchar(255)": rf"(?:java\.lang\.|xsd?:|optional\[)?{_TYPES}\]?(?: ?\((?:\d+|max)\))?{_AFTER_A_TYPE}",
    "SHA-256": rf"{_STANDARDS}[-#.]?\d(?:\d{{,2}}|\d{{4}})(?:id|[-.][a-z\d.-]+)?",
    "(not set)": r"\([a-z _-]+\)|\[[a-z _-]+\]",
    "your-api-key": r"(?:your|insert|enter|replace)[_-][a-z_-]+|[a-z_-]+[_-]here",
    "${DB_PASS}": r"[$#%]\{.*\}|\$\(.*\)",
    "{{ vault_key }}": r"\{\{.*\}\}|<%.*%>|<<\w+>>|\[[a-z]+\('.*\)\]",
    "['a list']": r"""\[["'].*["']\]""",
    "--key-file": r"(?-i:--[a-z]+(?:-[a-z]+)*)",
    "django.auth.Argon2Hasher": r"(?-i:(?:[a-z_]+\.){2,}[A-Z]\w*[a-z]{3})",
    "{password!r}": rf"\{{\d?\}}|\{{{_NO_CHOSEN_WORD}[a-z_][\w.]*+(?:\}}|[!:(\[].*)",
    "%(password)s": r"(?:%(?:\(\w+\))?[sr]\W?)+",
    "%DB_PASS%": r"%[a-z_]+%|@[a-z_.]+@",
    "$DB_PASS": r"\$(?:env:\w+|\d|[a-z_]+|(?-i:[A-Z][A-Z_\d]+))",
    "OPENAI_API_KEY": r"(?-i:(?:[A-Z]+_)+(?:KEY|SECRET|TOKEN|PASSWORD)(?:_V\d)?)",
    "vault:shop/db#password": rf"{one_of('arn:aws urn vault op env file ssm')}:[\w/:.#<>-]+|https?://\S+",
    "!secret db": r"![a-z]+ .*",
    "~/.config/db": rf"(?:~|\.\.?|/{_ROOT_FOLDERS})(?:/[\w.-]*)++",
    "/users/:id/password": r"(?-i:(?:/(?:[a-z_.-]{2,}|v\d|[:{]\w+\}?))++)/?",
    "login.password.label": r"(?-i:(?:[a-z_]+\.)+(?:label|title|placeholder|hint|error|required))",
    "^1.7.1": rf"{_VERSION}(?: (?:\|\| )?{_VERSION})*|workspace:\S+",
    "412.7ms": rf"[$€£]\d[\d,]*\.\d+|\d+(?:,\d{{3}})+(?:\.\d+)?|(?:\d{{1,3}}|\d+\.\d+|\d+(?= |ms)) ?{_UNITS}",
    "required|min:8": r"(?:required|nullable|sometimes|min:\d+)\|[\w:|,]+|\^[(\[.\\].*\$",
    "#ff00aa": r"#[\da-f]{6};?",
    "2026-03-01": r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?",
    "0x" + "5e" * 20: r"0x[\da-f]{40}",  # A coin's address.
}
_NO_VALUE = f"(?i){any_row(NO_VALUES)}"

_SMALL_WORDS = one_of("is are was be been has must should can cannot not the to too of for at or if a")
SIGNS_OF_A_SENTENCE = {
    "confirm password": CAPTION,
    "too short": rf"(?i:\b{_SMALL_WORDS}\b)",
    "short, weak": "[a-z], [a-z]",
    "try again.": "[.?:…]$",
    "Try again": r"^[A-ZÀ-ÞĀ-ž¿¡].* [a-zß-ž]",
}
_SENTENCE = f"(?s){any_row(SIGNS_OF_A_SENTENCE)}"
_OTHER_SCRIPT = r"[^\W\d\x00-\u024f\u1e00-\u1eff]"
_LONGEST_FOREIGN_PASSWORD = 12  # In letters, where it also has a digit or a small Latin letter.
_MADE_UP_IN_THREE_WORDS = r"(?:\S+ ){,2}(?=\S{6})\S{,40}?[A-Za-z](?:\d|[@#$%!]\w)"

# The pieces that a name or a chosen password is made of. Up to two digits may follow each.
WORDS = {
    "Größe": r"[A-Z]?[^\W\d_A-Z]{,20}",
    "SUMMER": r"[A-Z]{2,14}",
    "camelCase": r"[A-Z]?[a-z]{2,15}(?:[A-Z][a-z]{1,14}){1,4}",
    "HTTPAuth": r"(?=[A-Za-z]{,40}[a-z]{3})[a-z]*+(?:[A-Z]{1,8}+[a-z]{2,14}+)++",
}
_PIECE = rf"{any_row(WORDS)}\d{{,2}}|\d{{,19}}|[A-Za-z]{{3}}"
_NUMBER_OR_TERM = r"(?i)[^a-z]{,19}|[xv]\.?\d[\d.-]*|\d+[a-z]{,2}-[a-z-]+"  # 4815, X.509, 30-minute


def look_of(value: str) -> Look:
    # The ends of a long value tell as much as the whole.
    return _look_of(value if len(value) < 200 else value[:150] + value[-50:])


@lru_cache(maxsize=1024)
def _look_of(value: str) -> Look:
    if re.fullmatch(_NO_VALUE, value):
        return Look.NO_VALUE
    if _is_prose(value):
        return Look.PROSE
    is_short_word = len(value) < 4 or (len(value) < 6 and not re.search(r"[A-Za-z]\d", value))
    if is_short_word or " " in value or re.fullmatch(_NUMBER_OR_TERM, value):
        return Look.WORDS
    if re.search(r"\w[!@#$^&*?]+\w", value):
        return Look.JUMBLE
    if all(re.fullmatch(_PIECE, piece) for piece in re.split(r"[\W_]", value)):
        return Look.MADE_UP if re.search(r"\d", value) else Look.WORDS
    return Look.RANDOM if re.fullmatch(r"[\w+/=.~%:-]{16,}", value) else Look.JUMBLE


def _is_prose(value: str) -> bool:
    foreign_letters = len(re.findall(_OTHER_SCRIPT, value))
    is_foreign = foreign_letters > (_LONGEST_FOREIGN_PASSWORD if re.search(r"[a-z\d]", value) else 0)
    if is_foreign or re.fullmatch(f"{CAPTION}[:?*]?", value):
        return True
    return " " in value and bool(re.search(_SENTENCE, value)) and not re.match(_MADE_UP_IN_THREE_WORDS, value)
