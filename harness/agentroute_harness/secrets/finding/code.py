"""Telling source code from a setting. In `password = db_password`, the value is a variable."""

from __future__ import annotations

import re

from .looks import Look, look_of
from .patterns import any_row, compiled, one_of

_IDENTIFIER = r"[A-Za-z_]++(?:\d{1,2}[a-z_]*+)?"
_DOTTED_NAME = rf"(?:await |new |[$@&*])?(?:{_IDENTIFIER}(?:\.|::|->|\?\.))*+{_IDENTIFIER}"
_USUAL_OBJECTS = one_of("""
    self this cls settings config conf cfg args opts options os env process var local data params form request
    req user account body payload input dto creds credentials secrets ctx props state tokens? e event
""")
_NO_WEAK_PASSWORD = r"(?!.*(?:my|super|secret.|test|strong))"  # As `my_secret_password` is.
_SECRET_WORD = one_of("password passwd pass pwd pw hash token key")
_END_OF_A_TYPE = one_of("Key Auth Token Credential Options Str String Array Bytes Field")

# How a value begins that is code wherever it stands.
EXPRESSIONS = {
    'os.getenv("X")': rf"""(?![A-Z][a-z]+\(\d+\)){_DOTTED_NAME}\([\w.]*+(?:["'),(=\[ ]|$)""",
    'config["x"]': rf"""(?![A-Z][a-z]+\[\d+\]){_DOTTED_NAME}\[[\w"':.-]*+(?:[\],]|$)""",
    "self.value": rf"{_USUAL_OBJECTS}\??\.[A-Za-z_.?]+\d?$",
    "process.env.S3_LOGIN": r"(?:self|cls|this|process\.env)\.[\w.]+$",
    "schema_200.disk.os_settings": rf"{_NO_WEAK_PASSWORD}(?:[A-Z]?[a-z_]+\d*\.){{2,}}[a-z]*_[a-z_]+$",
    "u.hashValue": r"[a-z]\.[a-z]+(?:[A-Z_][a-z]{2,})*$|\w+\.value$",
    "Names.DB_LOGIN": r"[A-Za-z]+\.[A-Z]+_[A-Z_]+$",
    "db_password": rf"(?i:{_NO_WEAK_PASSWORD}(?:(?:[a-z_.]*[_.])?{_SECRET_WORD}|[a-z]+\.{_SECRET_WORD}\d))$",
    "newPassword": rf"(?i:{_NO_WEAK_PASSWORD})[a-z]+(?:[A-Z][a-z]+)*?(?=[A-Z])(?i:{_SECRET_WORD}|secret)$",
    "pw2": r"(?:pw|pwd|hash|key)\d$",
    "prefix + suffix": r"[A-Za-z_.]+ (?:\+|\|\||\?\??) ",
    "app_secret": r"[a-z_.]+\d?[_.]secret$",
    "ed25519.PrivateKey": rf"(?:\w+\.)*+\w*[a-z]{{3}}{_END_OF_A_TYPE}$",
    "Option<String>": r"[A-Z][A-Za-z]{2,}<[A-Za-z]{3}|String!(?!\w)",
    ":hash": r":[a-z_]+$",  # SQL
    "random_password.db.result": r"random_[a-z]+\.",  # Terraform
    "Read-Host": r"(?:ConvertTo|Get|Read)-[A-Z]",  # PowerShell
    "!Ref": r"![A-Z][a-z]+(?: |$)",  # YAML
    "$(cat": r"\$[{(]|\{\{|<(?!\w+\d\d>)[%\w -]+(?:>|$)",  # The first word of a template.
    "e,user:t": r".*(?:\)\{|\(\)|,\w{3,}:|,\w\.\w+=|[;}](?:let|var|return)\b)",  # Minified JavaScript
}
_EXPRESSION = any_row(EXPRESSIONS)

_INDENT = r"^[+-]?[ \t]*+"  # In a diff too.
# What a config file or a log does not have.
SIGNS_OF_CODE = {
    "def login(user):": rf"{_INDENT}(?:(?:async )?def \w+\(|class \w+.*[:{{]$)",
    "import os": rf"{_INDENT}(?:import \w|from \S+ import )",
    "return user": rf"{_INDENT}(?:return\b|raise \w|else:|try:|>>> )",
    "if user:": rf"{_INDENT}(?:if|elif|for|while|with) .*[:{{]$",
    "const user = 1": rf"{_INDENT}{one_of('func function fn const let var val public private')} \w.*[(=;]",
    "self.user": r"\b(?:self|this)\.\w|\$\w+->\w",
    "user.name = name": rf"{_INDENT}(?:user|account|customer|cfg|req|form|[a-z])\.\w+ = ",
    "login(user);": r"\);$|\bfunction\(",
    "user: str | None": r" \| None\b",
    "    Args:": r'^ +(?:Args:|"{3})$|(?<!`)``\w',  # A docstring.
}
_SIGN_OF_CODE = any_row(SIGNS_OF_CODE)
_LONGEST_CHOSEN_PASSWORD = 64


def is_in_code(text: str, position: int) -> bool:
    """Whether the lines around `position` are source code."""
    return bool(compiled(_SIGN_OF_CODE).search(text, max(position - 300, 0), position + 300))


def is_expression(value: str) -> bool:
    """Whether `value` reads as code wherever it stands: `settings.DB_PASS`, `getpass()`, `db_password`."""
    return bool(re.match(_EXPRESSION, value[:100].rstrip(",;"))) and not _has_bracket_by_chance(value)


def is_numbered_variable(value: str) -> bool:
    """Whether `value` is a name such as `password2`. Outside code, it is as likely a weak password."""
    return bool(re.fullmatch(rf"(?i)\$?[a-z_]*(?:{_SECRET_WORD}|secret)\d[,;]?", value))


def may_be_variable(value: str) -> bool:
    """Whether a value with no quotes may be code, given that it stands in code: `pw_2`, `keys[0]`, `0xff`."""
    is_snake_case = "_" in value and not re.search(r"[A-Z].*\d", value)
    return is_snake_case or is_numbered_variable(value) or bool(re.search(r"^0x|[.()\[\]{},]", value))


def may_name_a_field(string: str) -> bool:
    """Whether a string in code says where to find a secret, as `"AWS_ACCESS_KEY_ID"` does."""
    is_name = re.fullmatch(r"(?!my|super)[A-Za-z_./:-]+", string) and re.search(r"[_A-Z/.]", string)
    return bool(is_name and re.search(r"Key|_key|_KEY|(?i:token|secret|auth|pass)", string))


def _has_bracket_by_chance(value: str) -> bool:
    """Whether `value` is a jumble such as `XUf9j(A9v3hP7`. A call has quotes, or ends as one does."""
    if len(value) > _LONGEST_CHOSEN_PASSWORD or re.search(r"""[\s"']|[()\[\]{}>,;]$""", value):
        return False
    is_jumble = re.search(r"[(\[{<].", value) and look_of(value) >= Look.JUMBLE
    return bool(is_jumble or re.search(r"[)\]]\w", value))
