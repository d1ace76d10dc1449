"""Names that may label a secret: finding them in a text, and what each says about its value."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from operator import itemgetter
from string import ascii_letters, digits

from .found import MARK
from .patterns import any_row, in_lower_case, one_of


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


_ABOUT_A_PASSWORD = one_of("""
    forgot forgotten lost reset change show hide has is no need needs require requires ask prompt enter get
    remember allow enable invalid wrong incorrect missing trade top existing pull
    edit save view copy toggle generate update verify validate check hash weak strong empty
""")
_OTHER_PASSES = one_of(r"""
    boarding first second last day week(?:end)? month annual \w+ly season ski bus rail travel parking gym
    family student museum game battle tests qa
    forward backward render sub multi single low high band by com encom over under sur tres ask get kee x
""")
_CURSORS = one_of("""
    page paging pagination next prev previous continue continuation cursor scroll skip sync delta resume
    start starting forward backward cancelation cancellation idempotency
""")
_PUBLIC_KEYS = one_of("""
    sort range hash shard object cache partition routing row primary foreign file s public pub publishable
    idempotency dedup dedupe project issue item host site websocket
""")
_SECRET_KEYS = one_of("""
    api access private subscription account encryption signing master licence license auth shared consumer app
    application client service admin hmac jwt aes write deploy server webhook unseal sdk
""")
_SECRET_TOKENS = one_of("api access refresh auth session bearer security private")
_LIKELY_KEYS = one_of("integration ingest management developer activation stream fernet cipher crypto sas")
_PAT_ISSUERS = "(?:git ?hub|git ?lab|gh|devops|devops ext|docker|docker ?hub|bitbucket|jira|airtable)"
_UNMISTAKABLE = "(?:password|api ?key|secret ?key|access token|client secret)"
_PROPERTIES = one_of("id name hint prefix ref arn file path policy fingerprint header")

# A pattern is for the end of a name, written as words in lower case. The first kind that fits decides.
KINDS = {
    Kind.DATA: {
        "forgot_password": rf"\b{_ABOUT_A_PASSWORD} (?:your )?(?:password|secret)",
        "boarding_pass": rf"\b{_OTHER_PASSES} ?pass",
        "proxy_pass": rf"{one_of('proxy fastcgi uwsgi scgi grpc memcached')} ?pass",
        "next_page_token": rf"{_CURSORS} ?token",
        "ChangeToken": "^(?:change|lock) token",
        "public_key": rf"\b(?:{_PUBLIC_KEYS}|web socket) key",
        "OLDPWD": "old ?pwd|^nopasswd",
    },
    Kind.PASSWORD: {
        "password": rf"pass ?{one_of('word wd wort phrase code')}|^pwd|masterauth|authtok",
        "smtp_pass": ".(?:pass|pwd|pw)",
        "client_secret": "(?:client|api) ?secret|secret ?key",
        "wifi_psk": r"\bpsk|pre ?shared ?key",
        "seed_phrase": rf"{one_of('seed recovery mnemonic')} ?phrase|mnemonic",
        "card_pin": rf"{one_of('card atm sim user login account security')} pin",
    },
    Kind.KEY: {
        "webhook_secret": "secret|^pass|^pw",
        "api_key": rf"(?:{_SECRET_KEYS}|service role) ?key|key material",
        "access_token": rf"(?:{_SECRET_TOKENS}|\bid) ?token",
    },
    Kind.MAYBE: {
        "token": rf"{one_of('token authorization credentials? jwt bearer')}|\bauth|\bapp ?id",
        "integration_key": f"{_LIKELY_KEYS} ?key",
        "recovery_code": "(?:recovery|backup) code|erlang cookie",
        "gitlab_pat": rf"{_PAT_ISSUERS} (?:pat|oauth)",  # Any other `_pat` is more often a pattern.
        "password_mysql": rf"{_UNMISTAKABLE} (?!\w*{_PROPERTIES}$)\w+",
    },
    Kind.PARAMETER: {"signature": rf"\b{one_of('key sig signature sid session')}|session ?id"},
}
_COUNTS = one_of("n num count total all overall pct percent did does must should qc lint build checks?")
_TICKETS = one_of("visitor event metro transit train lift festival access vip")
# In a record, these as often hold a count, a ticket or a row's id. So they are of the kind MAYBE, unless they
# are in capitals, as a variable is.
DOUBTFUL_NAMES = {
    "num_pass": rf"\b(?:{_COUNTS}|{_TICKETS}) pass",
    "rent_pw": rf"\b{one_of('rent price cost pay hours')} pw",  # Per week.
    "users_without_password": rf"\b{one_of('since without with by per uses')} password",
    "account_key": rf"^{one_of('account app application client service')} key",
}
# These may follow a name without changing what it holds, as in `DB_PASSWORD_PROD`.
_QUALIFIERS = one_of("""
    prod production dev stage staging test live local old new current primary secondary backup
    confirm confirmation again value string plain raw base b hex data hash admin root
""")
_PASSWORD_ABROAD = (
    *("kennwort", "contraseña", "contrasena", "senha", "wachtwoord", "lösenord", "hasło", "heslo", "şifre"),
    *("mot de passe", "mot_de_passe", "пароль", "密码", "密碼", "パスワード", "비밀번호"),
)
_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_LONGEST_NAME = 120

# Text is searched for names only where one of these stands.
_HINTS = """
    pass pw psk _pin _pat secret key token auth cred sig jwt bearer cookie session appid app_id
    phrase mnemonic recovery backup
"""
_REST_OF_NAME = r"(?:[a-z0-9_-]|\.(?=[a-z])){0,40}+(?![a-z0-9_-])"
_PASS_OWNERS = one_of("my and new temp db mysql smtp mail ftp ssh vpn wi-?fi admin root user login")
_AFTER_AN_OWNER = rf"(?i)\b(?:(?:user(?:name)?|login|email)[:= ]+\S+\W+|{_PASS_OWNERS} )\Z"
_NAME_CHARACTERS = ascii_letters + digits + "_.-"
_START = itemgetter(1)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    """The kind of a name, however it is written: `api_key`, `apiKey`, `X-API-Key`, `user[password]`."""
    if len(name) > _LONGEST_NAME:
        return Kind.DATA
    if is_in_another_language(name):
        return Kind.PASSWORD
    words = re.sub(f"(?: {_QUALIFIERS})+$", "", " ".join(re.findall(_WORD, name)).lower())
    kind = next((kind for kind, rows in KINDS.items() if re.search(f"{any_row(rows)}$", words)), Kind.DATA)
    is_variable = name.isupper() and words.endswith(" key")  # STRIPE_KEY
    is_doubtful = kind > Kind.MAYBE and not name.isupper() and re.search(f"{any_row(DOUBTFUL_NAMES)}$", words)
    if (kind is Kind.PARAMETER and is_variable) or is_doubtful or is_often_data(name):
        return Kind.MAYBE
    return kind


@lru_cache(maxsize=4096)
def singular(name: str) -> str:
    """The name of one item in a list that is called `name`."""
    return name if kind_of(name) else re.sub(r"(?i)s(?:_b64|_base64|_hex)?$", "", name)


def in_request(name: str) -> str:
    """The name by which to judge a parameter of a request, where a bare `key` is a credential."""
    return "token" if name.lower() in ("key", "sig", "signature") else name


def is_often_data(name: str) -> bool:
    """Whether `name` holds a key only if its value is random, like Azure's `key1` or Vault's `secret_id`."""
    return name.lower() in ("key1", "key2", "keystring", "secret_id") or name == "SecretID"


def is_in_another_language(name: str) -> bool:
    """Whether `name` ends with another language's word for a password."""
    return name.lower().endswith(_PASSWORD_ABROAD)


def is_cookie_name(name: str) -> bool:
    return name.lower() in ("cookie", "set-cookie")


def find_names(text: str) -> Iterator[tuple[str, int, int]]:
    """Each name in `text` that may label a secret, with its start and end, in order."""
    return heapq.merge(_english_names(text), sorted(_other_names(text), key=_START), key=_START)


def _other_names(text: str) -> Iterator[tuple[str, int, int]]:
    lowered = text.lower()
    for word in _PASSWORD_ABROAD:
        for name in re.finditer(rf"(?i){word}(?![a-z])", text) if word in lowered else ():
            yield name[0], *name.span()


def _english_names(text: str) -> Iterator[tuple[str, int, int]]:
    lowered = in_lower_case(text)
    hints = (hint for hint in _HINTS.split() if hint in lowered)
    for end in sorted({hit.end() for hint in hints for hit in re.finditer(hint + _REST_OF_NAME, lowered)}):
        window = text[max(end - 100, 0) : end]
        before = window.rstrip(_NAME_CHARACTERS)
        name = window[len(before) :]
        if before.endswith("\\"):  # Its first letter may be the end of an escape.
            name = max(name, name[1:], key=kind_of)
        start = end - len(name)
        if name.lower() == "key" and re.search(r"\w $", before):  # As in "API key".
            name = max(name, f"{before[-20:-1].rpartition(' ')[2]}_key", key=kind_of)
        if _is_label(name, before, text[end : end + 20]):
            yield name, start, end


def _is_label(name: str, before: str, after: str) -> bool:
    if name.lower() == "pass" and not re.match(r"""["'\[\]]* *[=>]""", after):
        # A test's verdict, or a ticket such as "Day pass".
        is_other_word = name == "PASS" or re.search(r"\b[A-Za-z]+ \Z", before)
        return not is_other_word or bool(re.search(_AFTER_AN_OWNER, before))
    if kind_of(name) is Kind.PARAMETER and not before.endswith(("?", "&", "&amp;")):
        # Outside a query, only a setting such as `stripe_key` is one. A record's own `key` is data.
        is_label = bool(re.search(r"(?i)\w[_.-]?key$", name)) and not before.endswith(('"', "'"))
    else:
        is_label = bool(kind_of(singular(name))) or is_cookie_name(name)
    # What follows `secret:` in an ARN is the secret's name.
    return is_label and not before.endswith(MARK) and not re.search(r"arn:aws[\w:-]*$", before)
