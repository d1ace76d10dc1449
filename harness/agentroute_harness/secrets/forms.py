"""Secrets that their place gives away, with no name beside them: in a URL, a command or a PEM block."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from .found import Found
from .values import is_random, is_secret

_QUOTED = r"""'(?P<single>[^'\n]{1,200})'|"(?P<double>[^"\n]{1,200})\""""
_ARGUMENT = rf"""(?:{_QUOTED}|(?P<bare>[^\s'"`-][^\s'"`]{{0,200}}))"""
_OPTIONS = r"[^\n|;]{0,200}? "

# By a word in lower case that the form must hold. The last group to match is the password.
_PASSWORD_FORMS = {
    # The digits of a port are no password, whatever follows them.
    "://": r"""://[^\s/:"'<>,;|()\[\]?#]{0,200}:(?!\d+[/?#,;)|]|//)(?P<url>[^\s"<>]{1,200}?)"""
    r"""@(?=[\w.\[\]:,%$\{\}-]*+(?:[/?\s"'<;)`\\]|$))""",
    "@tcp(": r"(?<![\w.-])[\w.-]{1,64}:(?!//)(?P<bare>\S{1,200})@tcp\(",
    "jdbc:oracle:": r"jdbc:oracle:\w+:\w+/(?P<bare>\S{1,200})@",
    "sqlplus ": r"sqlplus (?:-\w+ )?\w+/(?P<bare>\S{1,200})@",
    "curl ": r"""curl\b(?:\\\n|[^\n|;]){0,300}? (?:-u|--user|--proxy-user)[ =]?"""
    r"""(?:'[^\s:']+:(?P<single>[^'\n]+)'|"[^\s:"]+:(?P<double>[^"\n]+)"|[^\s:'"]+:(?P<bare>[^\s'"`]+))""",
    "mysql": rf"mysql\w*(?= ){_OPTIONS}-p{_ARGUMENT}",
    "mariadb ": rf"mariadb{_OPTIONS}-p{_ARGUMENT}",
    "sshpass ": rf"sshpass -p ?{_ARGUMENT}",
    " login ": rf" login(?= ){_OPTIONS}-p {_ARGUMENT}",
    "mongo": rf"mongo(?:sh|dump|restore)?(?= ){_OPTIONS}-p {_ARGUMENT}",
    "redis-cli ": rf"redis-cli{_OPTIONS}-a {_ARGUMENT}",
    "sqlcmd ": rf"sqlcmd{_OPTIONS}-P {_ARGUMENT}",
    "ldap": rf"ldap[a-z]+(?= ){_OPTIONS}-w {_ARGUMENT}",
    "identified ": rf"IDENTIFIED (?:WITH \w+ )?BY (?!PASSWORD ){_ARGUMENT}(?<!;)",
    "auth": rf"""[aA]uth ?=? ?\( ?["'][^"'\n]{{1,100}}["'], ?(?:{_QUOTED})\)""",
    ".login(": rf"""\.login\(["'][^"'\n]{{1,100}}["'], ?(?:{_QUOTED})\)""",
}
_FORMS_BY_HINT = {hint.encode(): pattern for hint, pattern in _PASSWORD_FORMS.items()}
_TOKEN_AS_USER = r"://(?P<token>[\w-]{20,200})(?::|:x-oauth-basic)?@"
# A block that was cut short has no last line.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----)){16,20000}+-----END [A-Z ]{,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\[nr])++[A-Za-z0-9+/=]{16,}+)++)"
)
# As our runtime and the openai and anthropic SDKs report it.
_PROVIDER_ERROR = (
    r"(?s)(?: answered (?:\d{3}|[a-z]+_[a-z_]+|with an error): |Error code: \d{3} - ).{,1500}\w*"
)
# An application's own users have ids of this shape too, so it is a secret only in a provider's words.
ACCOUNT_ID = r"(?:\b|(?<=\\n))(?:user_|org[_-])(?=[a-z\d]{0,31}[A-Z])[A-Za-z\d]{24,32}\b"


def hints_at_form(lowered: bytes) -> bool:
    """Whether JSON, as lower-case ASCII, may have one of these forms once its escapes are read."""
    return b":\\/\\/" in lowered or any(hint in lowered for hint in _FORMS_BY_HINT)


def find_forms(text: str, lowered: bytes) -> Iterator[Found]:
    """The secrets of these forms in `text`, of which `lowered` is a copy in lower-case ASCII."""
    for hint, pattern in _FORMS_BY_HINT.items():
        if hint in lowered:
            for form in re.finditer(pattern, text):
                group = form.lastgroup or ""
                value = unquote(form[group]) if group == "url" else form[group]
                if is_secret("password", value):
                    yield Found(*form.span(group), "password", value)
    if b"://" in lowered:
        for form in re.finditer(_TOKEN_AS_USER, text):
            if is_random(form["token"]):
                yield Found(*form.span("token"), "token", form["token"])
    if b"-----begin " in lowered:
        for key in re.finditer(_PRIVATE_KEY, text):
            yield Found(*key.span(), "private_key", key[0], is_issued=True)
    if b" answered " in lowered or b"error code: " in lowered:
        for error in re.finditer(_PROVIDER_ERROR, text):
            for account in re.compile(ACCOUNT_ID).finditer(text, *error.span()):
                yield Found(*account.span(), "account", account[0])
