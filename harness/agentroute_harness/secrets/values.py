"""Whether a value is a secret. That takes two things: the `Kind` of its name, and its own `Look`."""

from __future__ import annotations

import base64
import re
from enum import IntEnum

from .names import Kind, kind_of, singular

SCHEME = r"(?i:bearer|basic|token|bot|key|api-?key|ssws|oauth) +"
"""What comes before the credential in an Authorization header."""


class Look(IntEnum):
    """How much a value looks like a secret by itself."""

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


# By kind: the shortest secret, the look that it needs in a setting, and that where it may be a sentence's
# next word or a variable instead.
_NEEDS = {
    Kind.PASSWORD: (3, Look.WORDS, Look.MADE_UP),
    Kind.KEY: (6, Look.WORDS, Look.MADE_UP),
    Kind.MAYBE: (8, Look.JUMBLE, Look.RANDOM),
    Kind.PARAMETER: (8, Look.RANDOM, Look.RANDOM),
}

_STATES = """
    none null nil nan undefined true false yes no on off n/a na unknown empty blank unset set default auto ok
    str string bytes text int integer number bool boolean any object varchar required optional missing present
    invalid valid expired revoked incorrect wrong correct weak strong medium changed unchanged updated reset
    hidden redacted masked filtered removed omitted encrypted hashed enabled disabled pending todo tbd prompt
    fail passed failed success error accepted rejected denied provided configured read write include omit
    same-origin approved declined access_token refresh_token client_secret api_key token pwd
"""
_NO_VALUES = (
    rf"(?:{'|'.join(_STATES.split())})\??",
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
    r"(?:[\^~v]|[<>]?=)?\d{1,3}\.\d{1,3}\.\d{1,3}(?:-[a-z]+[.\d]*)?|\d+ bytes",  # A version, and a size.
    r"(?:required|nullable|sometimes)\|[\w:|,]+",  # A form's rules for the field.
    r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?|0x[\da-f]{40}",  # A date, and a coin's address.
)
# A form's caption, in the languages that a prompt is most often asked to translate it into.
_CAPTION = (
    r"(?i:\b(?:pass ?words?|passwd|pass ?phrase|passwort|kennwort|mot de passe|contraseña|senha|wachtwoord"
    r"|lösenord|hasło|heslo|şifre|parola|salasana|adgangskode|passord|api key|client secret|secret key)\b)"
)
_IN_A_SENTENCE = (
    rf"{_CAPTION}|(?i:\b(?:is|are|was|be|been|has|must|should|can|cannot|not|the|to|too|of|for|at|or|if|a)\b)"
    r"|[a-z], [a-z]|[.?:]$|^[A-Z].* [a-z]"
)
_BEGINS_MADE_UP = r"(?:\S+ ){,2}(?=\S{6})\S{,40}?[A-Za-z](?:\d|[@#$%!]\w)"  # In its first three words.
_LOWER = r"[^\W\d_A-Z]"  # In any alphabet.
_PLAIN_WORD = r"[A-Za-z][a-z]{,14}|[A-Z]{2,12}"
_WORD = (
    rf"(?:[A-Z]?{_LOWER}{{,20}}|[A-Z]{{2,14}}|[A-Z]?[a-z]{{2,15}}(?:[A-Z][a-z]{{1,14}}){{1,4}}"
    r"|(?=[A-Za-z]{,40}[a-z]{3})[a-z]*+(?:[A-Z]{1,8}+[a-z]{2,14}+)++)\d{,2}|\d{,19}|[A-Za-z]{3}"
)
_STANDARD = r"(?:sha|md|utf|base|aes|rsa|pbkdf|argon|rfc|pkcs|oauth|tls|ssl|x|v)[-#.]?\d[\d.-]*|\d+-[a-z-]+"

# The first pattern that matches the whole of a value gives its look.
_LOOKS = (
    (Look.NO_VALUE, f"(?i){'|'.join(_NO_VALUES)}"),
    (Look.PROSE, rf"{_CAPTION}[:?]?|(?![ -~]*+$)[^A-Za-z\d]+"),
    (Look.PROSE, rf"(?s)(?=.*? )(?!{_BEGINS_MADE_UP})(?=.*?(?:{_IN_A_SENTENCE})).*"),
    (Look.WORDS, rf"(?s).{{,5}}|.*? .*|[^A-Za-z]{{,19}}|(?i:{_STANDARD})"),
    (Look.JUMBLE, r"(?s).*?\w[!@#$^&*?]++\w.*"),
    (Look.WORDS, rf"(?=\D*+$)(?:(?>(?:{_WORD})(?:[\W_]|$)))*+"),
    (Look.MADE_UP, rf"(?:(?>(?:{_WORD})(?:[\W_]|$)))*+"),
    (Look.RANDOM, r"[\w+/=.~%:-]{16,}"),
)
# Weak keys, which are words all the same: `my-secret-key`, `admin:sunshine`.
_SAYS_SO = r"(?i)(?:^|[_-])(?:key|secret|pass(?:word)?|live|test)(?:[_-]|$)|^\w+:\w+$"

_IDENTIFIER = r"[A-Za-z_]++(?:\d{1,2}[a-z_]*+)?"
_EXPRESSIONS = (
    # os.getenv("X"), config["x"]
    rf"(?:await |new |[$@&*])?(?:{_IDENTIFIER}(?:\.|::|->|\?\.))*+{_IDENTIFIER}"
    r"""(?:\([\w.]*+(?:["'),(=\[ ]|$)|\[[\w"':-]*+(?:[\],]|$))""",
    # settings.DB_PASS
    r"(?:self|this|cls|settings|config|conf|cfg|args|opts|options|os|env|process|var|local|data|params|form"
    r"|request|req|user|creds|credentials|secrets|ctx|props|token|[a-z](?=\.[a-z]+(?:[A-Z_][a-z]{2,})*$))\.[A-Za-z_.]+$"
    r"|[A-Za-z]+\.[A-Z]+_[A-Z_]+$",
    # db_password and ed25519.PrivateKey, but not my_secret_password
    r"(?i:(?!.*(?:my|super|secret.|test|strong))(?:[a-z_.]*[_.])?(?:password|passwd|pass|pwd|token|key))$",
    r"[a-z_.]+[_.]secret$|(?:\w+\.)*+\w*[a-z]{3}(?:Key|Auth|Token)$",
    # Option<String>, SQL's :hash, Terraform's random_password.db.result, and a PowerShell command
    r"(?:Option|Optional|Secret|Vec|Box|Arc)<\w|:[a-z_]+$|random_[a-z]+\.|(?:ConvertTo|Get|Read)-[A-Z]",
    # The start of a template, a YAML tag, and minified JavaScript.
    r"\$[{(]|\{\{|<[%\w -]+(?:>|$)|![A-Z][a-z]+(?: |$)",
    r".*(?:\)\{|\(\)|,\w{3,}:|,\w\.\w+=|[;}](?:let|var|return)\b)",
)
_ANY_EXPRESSION = "|".join(_EXPRESSIONS)
_LONGEST_CHOSEN = 64
"""Of the passwords that people and their password managers choose."""


def look_of(value: str) -> Look:
    ends = value if len(value) < 200 else value[:150] + value[-50:]  # They tell as much as the whole.
    return next((look for look, pattern in _LOOKS if re.fullmatch(pattern, ends)), Look.JUMBLE)


def is_secret(name: str, value: str, *, is_setting: bool = True) -> bool:
    """Whether `value` is a secret under `name`. More is asked where the two may be no setting at all."""
    kind = kind_of(name)
    if not kind or len(value) < _NEEDS[kind][0] or (" " in value and kind is not Kind.PASSWORD):
        return False
    look = look_of(value)
    if not is_setting:
        return look >= _NEEDS[kind][2]
    if kind is Kind.PASSWORD and look is Look.PROSE:
        return "phrase" in name.lower()
    if name.lower() == "pwd" and re.match(r"/|[A-Z]:\\", value):  # The working folder.
        return False
    if kind is Kind.KEY and re.fullmatch(r"[A-Za-z][a-z]+(?:ed|ing|ble)", value):  # A state.
        return False
    return look >= _NEEDS[kind][1] or (
        kind is Kind.MAYBE and look >= Look.WORDS and bool(re.search(_SAYS_SO, value))
    )


def is_secret_item(name: str, item: str) -> bool:
    """Like `is_secret`, for an item of a list. That of `password` may be complaints about the field."""
    one = singular(name)
    is_setting = kind_of(one) is Kind.PASSWORD and one != name
    return kind_of(one) >= Kind.MAYBE and is_secret(one, item, is_setting=is_setting)


def is_secret_parameter(name: str, value: str) -> bool:
    """Like `is_secret`, for a parameter of a request or a header, where more is a credential."""
    if kind_of(name) >= Kind.KEY:
        return bool(value)
    return is_secret("token" if name.lower() in ("key", "sig", "signature") else name, value)


def is_secret_cookie(value: str) -> bool:
    """False for a preference, such as a time zone, a list of languages, a date or an email address."""
    words = re.sub(r"%..|[@&]|(?<=-\d\d)T(?=\d\d)|(?<=\d)Z$", "-", value.strip('"'))
    return len(value) >= 16 and is_secret("token", words)


def is_expression(value: str) -> bool:
    """Whether `value` reads as code wherever it stands: `settings.DB_PASS`, `getpass()`, `db_password`."""
    return bool(re.match(_ANY_EXPRESSION, value[:100].rstrip(",;"))) and not _has_bracket_by_chance(value)


def _has_bracket_by_chance(value: str) -> bool:
    """Whether `value` is a jumble such as `XUf9j(A9v3hP7`. A call has quotes, or ends as one does."""
    is_open = re.fullmatch(r"""[^\s"'(\[{<]*[(\[{<][^\s"']*[^\s"'()\[\]{}>,;]""", value)
    return bool(is_open) and len(value) <= _LONGEST_CHOSEN and look_of(value) >= Look.JUMBLE


def is_plain_word(value: str) -> bool:
    """Whether ordinary text may hold `value` by chance: a word, a short number or a few characters."""
    return len(value) < 6 or bool(re.fullmatch(rf"{_PLAIN_WORD}|\d{{,7}}", value))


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
    is_keyboard_walk = re.search(r"(?i)qaz|zaq|wsx|xsw|qwe|asd|zxc", value) or "1234" in re.sub(
        r"\D", "", value
    )
    return len(pieces) >= 8 and len(set(value)) >= 12 and not (is_digest or is_keyboard_walk)


def _is_encoded_text(value: str) -> bool:
    """Whether `value` is text in base64, as basic authentication and Kubernetes write a password."""
    try:
        return base64.b64decode(value + "==").decode().strip().isprintable()
    except ValueError:
        return False
