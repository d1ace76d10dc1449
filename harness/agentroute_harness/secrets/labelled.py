"""Secrets that stand after their name in text: config files, shell, XML, logs, source code and prose.

The search finds each name that may label a secret, has `syntax` read its value, and has `values` judge that.
A quoted string that has a setting inside it is decoded, and searched as a text of its own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from .found import MARK, Found, placed
from .names import NAME_HINTS, Kind, is_cookie_name, kind_of, singular
from .spellings import STRING_ESCAPE, decode_string
from .syntax import IN_QUERY, Value, compiled, find_joint, read_value
from .values import Look, is_expression, is_secret, is_secret_cookie, is_secret_item, look_of

_NAME_CHARACTERS = ascii_letters + digits + "_.-"
_REST_OF_NAME = rb"(?:[a-z0-9_-]|\.(?=[a-z])){0,40}+(?![a-z0-9_-])"
_DEEPEST = 4
_LINE_NUMBER = r"(?:\A|\n) *\d+[\t→]"  # As `cat -n` writes it.
# One that is cut short ends with its line.
_STRING = r"""(?<![\w\\])[A-Za-z]?(?:"((?:[^"\\\n]|\\.)*+)"?|'((?:[^'\\\n]|\\.|'"'"'|'\\''|'')*+)')"""
_LIST = r"\[[^\[\]{}(]{1,4000}+\]|(?:\r?\n *+- [^\r\n]++)++"
_ITEM = r"""["']([^"'\n]*)["']|(?<=- )([^\s"']+)(?=\r?$)"""

# In these two, \0 stands on either side of the value.
_SENTENCE = (
    r"(?i:\b(?:an?|the|your|their|any|no) \w+:\W*)\0"  # If asked for a password: refuse
    r"|: \0[A-Za-z]+\0 +(?!\W|[\w.-]+[=:])"  # error, password: too short
    r"|^[\w.-]+:\0[A-Za-z]+\0$"  # secret:rotate
    r"|(?:\bPASS|\b(?:[Ff]irst|[Ss]econd) pass): +\0"  # PASS: TestLogin
    r"|\b(?:(?:[Ff]ailed|[Uu]nable) to|[Cc]annot|[Cc]ould not) [a-z ]+: \0"  # failed to get secret: NotFound
)
_SHELL_VARIABLE = r"\b[A-Z\d_]+=\0.*[^,]\0(?!,)"
# Lines that a config file or a log does not have.
_CODE = (
    r"^[ \t]*+(?:(?:async )?def \w+\(|class \w+.*[:{]$|import \w|from \S+ import |return\b|raise \w"
    r"|else:|try:|(?:if|elif|for|while|with) .*[:{]$|>>> "
    r"|(?:func|function|fn|const|let|var|public|private) \w.*[(=;])"
    r"|\b(?:self|this)\.\w|\);$|\bfunction\(|^ +(?:Args:|\"{3})$| \| None\b|(?<!`)``\w"
)
# What code has in quotes, such as AWS_ACCESS_KEY_ID, and what it has without.
_NAME_OF_A_FIELD = (
    r"(?=.*[_A-Z/.])(?=.*(?:Key|_key|_KEY|(?i:token|secret|auth|pass)))(?!my|super)[A-Za-z_./:-]+$"
)
_VARIABLE = r"0x|.*[.()\[\]{},]|(?!.*[A-Z].*\d).*_"


def find_names(text: str, lowered: bytes) -> Iterator[tuple[str, int, int]]:
    """Each name in `text` that may label a secret, with its start and end."""
    hints = (hint for hint in NAME_HINTS if hint in lowered)
    for end in sorted({hit.end() for hint in hints for hit in re.finditer(hint + _REST_OF_NAME, lowered)}):
        before = text[max(end - 100, 0) : end]
        lead = before.rstrip(_NAME_CHARACTERS)
        name = before[len(lead) :]
        if lead.endswith("\\"):  # Its first letter may be the end of an escape.
            name = max(name, name[1:], key=kind_of)
        start = end - len(name)
        if re.search(r"arn:aws[\w:-]*$", lead):  # What follows `secret:` there is its name.
            continue
        if name.lower() == "key" and lead.endswith(" "):  # As in "API key".
            name = max(name, f"{lead[-20:-1].rpartition(' ')[2]}_key", key=kind_of)
        if kind_of(name) is Kind.PARAMETER and not lead.endswith(("?", "&", "&amp;")):
            # Outside a query, only a setting such as `stripe_key` is one. A record's own `key` is data.
            if re.search(r"(?i)\w[_.-]?key$", name) and not lead.endswith(('"', "'")):
                yield name, start, end
        elif (kind_of(singular(name)) or is_cookie_name(name)) and not lead.endswith(MARK):
            yield name, start, end


def find_labelled(text: str, depth: int = 0) -> Iterator[Found]:
    """The labelled secrets in `text`, in order. `depth` counts the quoted strings that it is inside."""
    if depth < _DEEPEST and re.search(_LINE_NUMBER, text[:200]):
        yield from placed(find_labelled(re.sub(_LINE_NUMBER, "\n", text), depth + 1), text, 0, _LINE_NUMBER)
        return
    done = line_end = 0
    for name, start, end in find_names(text, text.encode("ascii", "replace").lower()):
        if start < done:
            continue
        if start >= line_end:
            line_end = text.find("\n", start) + 1 or len(text)
            strings = compiled(_STRING).finditer(text, text.rfind("\n", 0, start) + 1, line_end)
            string = next(strings, None) if depth < _DEEPEST else None
        while string and string.end() <= start:
            string = next(strings, None)
        first, last = string.span(string.lastindex or 0) if string else (0, 0)
        if first <= start and end < last:
            done = last
            yield from _in_string(text, first, last, depth)
            continue
        for found in _after_name(text, name, start, end):
            done = found.end
            yield found


def find_cookies(text: str, start: int = 0) -> Iterator[Found]:
    """The sessions in a Cookie or Set-Cookie header's value, which begins at `start`."""
    header = compiled(r"""["']?(?:[\w.-]++=[^\s;"'\\]*+(?:; ?)?){1,100}+""").match(text, start)
    for cookie in compiled(r"=([^\s;]+)").finditer(text, start, header.end() if header else start):
        if is_secret_cookie(cookie[1]):
            yield Found(*cookie.span(1), "cookie", cookie[1])


def _in_string(text: str, start: int, end: int, depth: int) -> Iterator[Found]:
    written = text[start:end]
    for found in placed(find_labelled(decode_string(written), depth + 1), written, start, STRING_ESCAPE):
        # In source code, a string such as "password: too short" is a message.
        may_be_message = text[found.start - 1] not in "=\"'" and look_of(found.value) < Look.MADE_UP
        if not (may_be_message and _is_in_code(text, start)):
            yield found


def _after_name(text: str, name: str, start: int, end: int) -> Iterator[Found]:
    if not (joint := find_joint(text, start, end)):
        return
    start, is_setting = joint
    if is_cookie_name(name):
        yield from find_cookies(text, start)
    elif is_setting and (listed := compiled(_LIST).match(text, start)):
        for item in compiled(_ITEM).finditer(text, *listed.span()):
            if is_secret_item(name, item[item.lastindex or 0]):
                yield Found(*item.span(item.lastindex or 0), singular(name), item[item.lastindex or 0])
    if kind_of(name):
        lead = text[max(start - 120, 0) : start].rpartition("\n")[2]
        value = read_value(text, name, start, lead)
        if _is_secret_here(text, name, value, lead, is_setting=is_setting):
            yield Found(value.start, value.end, name, value.text, is_number=value.is_number)


def _is_secret_here(text: str, name: str, value: Value, lead: str, *, is_setting: bool) -> bool:
    """In a sentence or in source code, an ordinary word or a variable may follow a name. So more is asked."""
    if name.lower() in ("key", "sig", "signature") and re.search(IN_QUERY, lead):
        name = "token"
    if not is_secret(name, value.text) or (value.is_bare and is_expression(value.text)):
        return False
    is_unmistakable = is_secret(name, value.text, is_setting=False)
    around = f"{lead[-40:]}\0{value.text[:40]}\0{text[value.end : value.end + 40]}"
    if not is_setting or re.search(_SENTENCE, around):
        is_code = re.search(r"[`(){}]|=\W*\w|^[:-]", value.text)
        return is_unmistakable and not is_code and kind_of(name) > Kind.PARAMETER
    is_in_a_literal = value.is_bare and re.search(r"""["'] ?: *$""", lead)  # {"password": variable}
    if value.is_number or re.search(_SHELL_VARIABLE, around):
        return True
    if is_in_a_literal or _is_in_code(text, value.start):
        if value.is_bare:
            return is_unmistakable and not re.match(_VARIABLE, value.text)
        return not re.match(_NAME_OF_A_FIELD, value.text)
    return True


def _is_in_code(text: str, position: int) -> bool:
    return bool(compiled(_CODE).search(text, max(position - 300, 0), position + 300))
