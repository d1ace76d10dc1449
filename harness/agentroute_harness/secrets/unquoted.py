"""Reading a value that has no quotes around it: where it ends, and whether it is source code instead."""

from __future__ import annotations

import re
from urllib.parse import unquote

from .found import Found
from .names import Kind, kind_of
from .values import is_made_up, is_plain_word, is_prose, is_random

_VALUE_WINDOW = 200
_CODE_WINDOW = 300
_LONGEST_EXPRESSION = 100

# What may come before a name that still begins its line: a bullet, a comment, grep's prefix, `export`.
_LINE_START = r"[\s#;>+*/-]*+(?:[\w./-]+:(?:\d+:)?|\d+[\s|→]++)?(?:(?:export|set|ENV|ARG) )?\$?"
_NEXT_SETTING = r";\s?[A-Za-z][A-Za-z _.]{2,30}="
_NEXT_FIELD = rf"{_NEXT_SETTING}|[&,][A-Za-z_]{{3,30}}=|</\w+>"
_SCHEME = r"(?i)(?:bearer|basic|token|bot|api-?key|ssws) (?=\S{8})"

_NAME = r"[A-Za-z_]++(?:\d{1,2}[a-z_]*+)?"
_EXPRESSIONS = (
    # os.getenv("X"), config["x"]
    rf"(?:await |new |[$@&*])?(?:{_NAME}(?:\.|::|->|\?\.))*+{_NAME}"
    r"""(?:\([\w"'.]*+(?:[),(=\[ ]|$)|\[[\w"':-]+[\],])""",
    # settings.DB_PASS
    r"(?:self|this|cls|settings|config|conf|cfg|args|opts|options|os|env|process|var|local|data|params|form"
    r"|request|req|user|creds|credentials|secrets|ctx|props|[a-z])\.[A-Za-z_.]+$|[A-Za-z]+\.[A-Z]+_[A-Z_]+$",
    # db_password, but not my_secret_password
    r"(?i:(?=[a-z_.]++$)(?!.*(?:my|super|secret.|test|strong))"
    r"[a-z_.]*(?:password|passwd|[_.]pass|pwd|secret|token|[_.]key))$",
    # ed25519.PrivateKey
    r"(?:\w+\.)*+\w*[a-z]{3}(?:Key|Auth|Token)$",
    # Minified JavaScript.
    r".*(?:\)\{|\(\)|,\w{3,}:|,\w\.\w+=|[;}](?:let|var|else|return|function)\b)",
)
_ANY_EXPRESSION = "|".join(_EXPRESSIONS)
# Lines that a config file or a log does not have.
_CODE = (
    r"(?m)^[ \t]*+(?:(?:async )?def \w+\(|class \w+.*[:{]$|import \w|from \S+ import |return\b|raise \w"
    r"|else:|try:|(?:if|elif|for|while|with) .*[:{]$|>>> "
    r"|(?:func|function|fn|const|let|var|public|private) \w.*[(=;])"
    r"|\b(?:self|this)\.\w|\);$|\bfunction\("
)


def read_unquoted(text: str, name: str, start: int, line: str, joint: str) -> Found | None:
    """The value that begins at `start`, or None if code or prose stands there.

    `line` is what comes before the name on its line, and `joint` is what stands between name and value.
    """
    rest = _rest_of_line(text, start, line)
    if scheme := re.match(_SCHEME, rest):
        start, rest = start + scheme.end(), rest[scheme.end() :]
    if not rest or rest.startswith(("${", "$(", "{{", "<%")) or re.match(r"<[\w -]+>|![A-Za-z]+ ", rest):
        return None
    if line.endswith(("?", "&", "&amp;")):
        written = re.split(r"""[\s&#"'`<>\\]|\)\]""", rest, maxsplit=1)[0].rstrip(".,;)")
        found = _found(text, start, written, name)
        return found._replace(value=unquote(found.value), is_number=False)
    if joint == "=" and line.rstrip().endswith(";") and (braced := re.match(r"\{((?:[^}]|\}\})+)\}", rest)):
        value = braced[1]  # As ODBC quotes a value.
        start += 1
    elif joint == "=" and (bracketed := re.match(r"""\[([^\s"'\[\],]+)\](?:[ ,]|$)""", rest)):
        value = bracketed[1]  # As some loggers write a value.
        start += 1
    elif joint == "=" and re.search(r"=[^;]*;\s?$", line):
        value = _before_closing_quote(rest.partition(";")[0], line).rstrip()
    elif re.fullmatch(_LINE_START, line.rpartition("\\n")[2]) and not re.search(_NEXT_SETTING, rest):
        value = _whole_line(rest, name, joint)
    else:
        value = _one_word(rest, line, joint)
    if not value or _is_code(text, start, value, name, line + name + joint):
        return None
    return _found(text, start, value, name)


def is_expression(value: str) -> bool:
    """Whether `value` reads as code wherever it stands: `settings.DB_PASS`, `getpass()`, `db_password`."""
    return value != "secret" and bool(re.match(_ANY_EXPRESSION, value[:_LONGEST_EXPRESSION].rstrip(",;")))


def _found(text: str, start: int, value: str, name: str) -> Found:
    if len(value) > _VALUE_WINDOW - 20 and (token := re.compile(r"[\w+/.~%-]+=*").match(text, start)):
        value = max(value, token[0], key=len)  # A long token goes on past what was looked at.
    return Found(start, start + len(value), name, value, is_number=value.isdecimal())


def _rest_of_line(text: str, start: int, line: str) -> str:
    rest = text[start : start + _VALUE_WINDOW].partition("\n")[0]
    if "\\n" in line or re.search("[\"']", line):  # Inside a string, a line ends at an escape.
        rest = re.split(r"\\[nr]", rest, maxsplit=1)[0]
    return rest.rstrip()


def _whole_line(rest: str, name: str, joint: str) -> str:
    """The value of a setting that has its line to itself. Only a password may have spaces in it."""
    first, *others = re.split(r"\s[#;](?:\s|$)", rest, maxsplit=1)[0].split() or [""]
    if not others:
        if re.fullmatch(r"[A-Za-z_.]+,", first):  # An argument, in a call that spans lines.
            return ""
        return re.split(r"&[a-z_]{3,30}=", first, maxsplit=1)[0]
    is_followed = any(re.match(r"[\w.-]+[=:]|[-(/&|\\]|\./", word) for word in others)
    is_command = joint == "=" and others[0].islower() and (len(others) < 2 or not is_plain_word(first))
    if is_followed or is_command:
        return first.rstrip(",;") if joint == "=" or is_made_up(first) or others[0].endswith(":") else ""
    phrase = rest[: rest.rindex(others[-1]) + len(others[-1])]
    if kind_of(name) is Kind.PASSWORD and not joint.isspace() and len(others) < 10:
        is_sentence = is_made_up(first) and is_prose(" ".join(others))
        return first if is_sentence else phrase
    return first if is_made_up(first) else ""


def _one_word(rest: str, line: str, joint: str) -> str:
    """The value of a field among others on a line."""
    word, _, after = _before_closing_quote(rest, line).replace("\t", " ").partition(" ")
    word = re.split(_NEXT_FIELD, word, maxsplit=1)[0] if "=" in word or "</" in word else word
    word = re.sub(r";[A-Z][a-z]+$", "", word) if re.match(r"[A-Za-z ]+=", after) else word
    closers = "".join(closer for opener, closer in ("()", "[]", "{}") if opener in line)
    is_last = word.endswith((",", ";", *closers)) or not after or re.match(r"[\w.-]+[=:]|[-(|]", after)
    word = word.rstrip(f".,;{closers}")
    # After a colon, a plain word with more behind it begins a sentence.
    return "" if ":" in joint and word.isalpha() and is_plain_word(word) and not is_last else word


def _before_closing_quote(rest: str, line: str) -> str:
    for quote in "\"'`":
        if line.count(quote) % 2:
            rest = rest.partition(quote)[0].rstrip("\\")
    return rest


def _is_code(text: str, start: int, value: str, name: str, before: str) -> bool:
    """Whether `value` is a variable or an expression, as in `password = settings.DB_PASS`."""
    if is_expression(value):
        return True
    if is_random(value):
        return False
    is_in_a_string = before.count('"') % 2 or before.count("'") % 2
    is_variable = name.isupper() and before.endswith(f"{name}=") and not value.endswith(",")
    if is_in_a_string or is_variable or value.isdecimal():
        return False
    return bool(re.compile(_CODE).search(text, max(start - _CODE_WINDOW, 0), start + _CODE_WINDOW))
