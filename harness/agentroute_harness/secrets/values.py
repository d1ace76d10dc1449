"""Telling a secret from the other things that stand under its name: masks, references, states and prose."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from urllib.parse import unquote

from .names import Kind, kind_of

SCHEME = re.compile(r"(?i:bearer|basic|token|bot|key|api-?key|ssws|oauth) +(?=\S+$)")
"""What comes before the credential in an Authorization header."""

_SHORTEST = {Kind.PASSWORD: 3, Kind.KEY: 6, Kind.MAYBE: 8, Kind.PARAMETER: 8}
_SHORTEST_RANDOM = 16

_STAND_INS = (
    r"[\W_]{,4}|(.)\1*+(?<!\w)|x+",  # ..., ########, xxxx
    r"[\w:-]{,8}(?:\*{3}|•{3}|●{3})[\w*•●-]*+",  # sk-****abcd
    r"<[^<>]*>(?::<[^<>]*>)?|\[[a-z _-]+\]|\([a-z _-]+\)",  # <your key>, [hidden], (not set)
    r"(?:your|insert|enter|replace)[_-][a-z_-]+|[a-z_-]+[_-]here",  # YOUR_API_KEY
    r"[$#%]\{.*\}|\$\(.*\)|\{\{.*\}\}|<%.*%>",  # ${DB_PASS}, {{ vault_key }}
    r"\{\d?\}|\{[a-z_][\w.]*+(?:\}|[!:(\[].*)|(?:%(?:\(\w+\))?[sr]\W?)+",  # {password!r}, %s
    r"%[a-z_]+%|@[a-z_.]+@|\$(?:env:\w+|\d|[a-z_]+)|(?-i:\$[A-Z][A-Z_\d]+)",  # %DB_PASS%, $DB_PASS
    r"(?-i:(?:[A-Z]+_)+(?:KEY|SECRET|TOKEN|PASSWORD))",  # OPENAI_API_KEY
    r"(?:arn:aws|urn|vault|op|env|file|ssm):[\w/:.#-]+|![a-z]+ .*|https?://\S+",  # Where it is kept.
    r"(?:~|\.\.?|/(?:run|etc|var|srv|home|users|usr|opt|tmp|mnt|app|root|work\w*))(?:/[\w.-]*)++",  # A file.
    r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?",  # A date.
)
_ANY_STAND_IN = f"(?i){'|'.join(_STAND_INS)}"
_STATES = """
    none null nil nan undefined true false yes no on off n/a na unknown empty blank unset set default auto ok
    str string bytes text int integer number bool boolean any object varchar required optional missing present
    invalid valid expired revoked incorrect wrong correct weak strong medium changed unchanged updated reset
    hidden redacted masked filtered removed omitted encrypted hashed enabled disabled pending todo tbd prompt
    fail passed failed success error accepted rejected denied provided configured read write include omit
    same-origin approved declined access_token refresh_token client_secret api_key
"""
_STATE_WORDS = frozenset(_STATES.split())
# A form's caption, in the languages that a prompt is most often asked to translate it into.
_CAPTION = (
    r"(?i)\b(?:pass ?words?|passwd|pass ?phrase|passwort|kennwort|mot de passe|contraseña|senha|wachtwoord"
    r"|lösenord|hasło|heslo|şifre|parola|salasana|adgangskode|passord|api key|client secret|secret key)\b"
)
_SENTENCE_WORDS = (
    r"(?i)\b(?:is|are|was|be|been|has|must|should|can|cannot|not|the|to|too|of|for|at|or|if|a)\b"
)
_WORD = r"[A-Za-z][a-z]{,14}|[A-Z]{2,12}"
_CAMEL_CASE = r"[A-Za-z][a-z]{2,14}(?:[A-Z][a-z]{1,14}){1,4}"
_NAME_PART = rf"(?:{_WORD}|[a-z]{{,20}}|{_CAMEL_CASE})\d{{,2}}|\d{{,9}}|[A-Za-z]{{3}}"
_SAYS_SECRET = r"(?i)(?:^|[_-])(?:key|secret|pass(?:word)?|live|test)(?:[_-]|$)"
_PUBLIC_TOKEN = r"0x[0-9a-fA-F]{40}"  # A coin's address.
_STANDARD = r"(?i)(?:sha|md|utf|base|aes|rsa|pbkdf|argon|rfc|pkcs|oauth|tls|ssl|x|v)[-#.]?\d.*|\d+-[a-z-]+"
_OAUTH_FIELDS = ("grant_type", "client_id", "client_secret", "redirect_uri", "code_verifier", "id_token")
_KEYBOARD_WALK = r"(?i)qaz|zaq|wsx|xsw|qwe|asd|zxc"


def is_secret(name: str, value: str, kind: Kind | None = None) -> bool:
    """Whether `value`, standing under `name`, is a secret. `kind` overrides the kind of the name."""
    kind = kind_of(name) if kind is None else kind
    if not kind or len(value) < _SHORTEST[kind] or not is_value(value):
        return False
    if kind is Kind.PASSWORD:
        is_folder = name.lower() == "pwd" and re.match(r"/|[A-Z]:\\", value)
        return not is_folder and ("phrase" in name.lower() or not is_prose(value))
    if kind is Kind.KEY and " " not in value:
        return not (re.fullmatch(r"[A-Za-z][a-z]+(?:ed|ing|ble)", value) or is_prose(value))
    if kind is Kind.PARAMETER:
        return is_random(value)
    return is_credential_like(value)


def is_secret_parameter(name: str, value: str) -> bool:
    """Like `is_secret`, for a parameter of a request or a header, where more is a credential."""
    kind = kind_of(name)
    if kind is Kind.PARAMETER and name.lower() in ("key", "sig", "signature"):
        return is_credential_like(value)
    return bool(value) if kind >= Kind.KEY else is_secret(name, value)


def is_oauth_exchange(url: str, fields: Mapping[str, object]) -> bool:
    """Whether a request's `code` is an authorization code, and not a parcel's or a product's."""
    is_callback = isinstance(state := fields.get("state"), str) and is_random(state)
    # No product code is this long, and an Azure function's key is.
    is_key = isinstance(code := fields.get("code"), str) and len(code) >= 40 and is_random(code)
    return is_callback or is_key or "oauth" in url.lower() or not fields.keys().isdisjoint(_OAUTH_FIELDS)


def is_value(text: str) -> bool:
    """False for what stands in for a secret: `********`, `${DB_PASS}`, `<your key>`, `None`, `expired`."""
    return not (text.lower() in _STATE_WORDS or re.fullmatch(_ANY_STAND_IN, text))


def is_prose(value: str) -> bool:
    """Whether `value` reads as a caption or a message, rather than as a password or a passphrase."""
    if any(map(is_made_up, value.split()[:3])):
        return False
    if _is_foreign(value):
        return True
    if " " not in value:
        return bool(re.fullmatch(f"{_CAPTION}[:?]?", value))
    if re.search(_CAPTION, value):
        return True
    is_sentence = (value[0].isupper() and not value.istitle()) or value.endswith((".", "?", ":"))
    return is_sentence or bool(re.search(_SENTENCE_WORDS, value))


def is_made_up(word: str) -> bool:
    """Whether `word` is no word of any language, such as `hunter2` or `p@ssword`."""
    if len(word) < 6 or not re.search(r"[A-Za-z]", word) or re.fullmatch(_STANDARD, word):
        return False
    return bool(re.search(r"\d|\w[!@#$%^&*+~?]+\w|[a-z][A-Z]{2}[a-z]", word))


def is_plain_word(value: str) -> bool:
    """Whether ordinary text may hold `value` by chance: a word, a short number or a few characters."""
    return len(value) < 6 or bool(re.fullmatch(rf"{_WORD}|\d{{,7}}", value))


def is_random(value: str) -> bool:
    """Whether `value` is one long jumble of letters and digits."""
    is_one_word = len(value) >= _SHORTEST_RANDOM and re.fullmatch(r"[\w+/=.~%:-]+", value)
    return bool(is_one_word) and is_made_up(value) and _is_jumble(value)


def is_credential_like(value: str) -> bool:
    """False for prose, a number, and a name made of words, such as `com.example.app`."""
    if len(value) < 8 or re.fullmatch(rf"\d{{,19}}|{_PUBLIC_TOKEN}", value):
        return False
    if " " in value:
        return any(map(is_random, re.findall(r"[A-Za-z0-9]{16,}", value)))
    is_code = re.search(r"[\[\](){}\\`]", value)
    return not is_code and (_is_jumble(value) or bool(re.search(_SAYS_SECRET, value)))


def is_secret_cookie(value: str) -> bool:
    """False for a preference, such as a time zone, a list of languages, a date or an email address."""
    words = re.sub(r"[@:;+=|&]|(?<=-\d\d)T(?=\d\d:)|(?<=\d)Z$", "-", unquote(value).strip('"'))
    return len(value) >= _SHORTEST_RANDOM and is_credential_like(words)


def is_unguessable(name: str, value: str) -> bool:
    """Whether `value` is too random to be on a list of guesses, so that it may have check digits."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    if len(value) < _SHORTEST_RANDOM or len(pieces) < 6 or " " in value or _is_encoded_text(value):
        return False
    if not re.search(r"(?i)pass|pw|psk|pin|secret|cred|auth", name):
        return True
    # A person may have chosen it, and a digest of a weak password is as weak.
    is_digest = kind_of(name) is Kind.PASSWORD and "secret" not in name.lower() and _is_hex(value)
    is_pattern = re.search(_KEYBOARD_WALK, value) or "1234" in re.sub(r"\D", "", value)
    return len(pieces) >= 8 and len(set(value)) >= 12 and not (is_digest or is_pattern)


def _is_hex(value: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]+", value))


def _is_encoded_text(value: str) -> bool:
    """Whether `value` is text in base64, as basic authentication and Kubernetes write a password."""
    try:
        return base64.b64decode(value + "==").decode().strip().isprintable()
    except ValueError:
        return False


def _is_jumble(word: str) -> bool:
    parts = re.split(r"[_./,-]", word)
    return not (_is_foreign(word) or all(re.fullmatch(_NAME_PART, part) for part in parts))


def _is_foreign(text: str) -> bool:
    """Whether `text` is words in a script other than Latin."""
    return not text.isascii() and not re.search(r"[A-Za-z\d]", text)
