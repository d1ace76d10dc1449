"""Secrets that stand after their name in text: config files, shell, XML, logs, source code and prose.

For each of the `names` in a text, `joints` finds where its value begins, `reading` reads that, and `values`
judges it. A quoted string that has a name inside it is decoded, and searched as a text of its own.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .code import is_expression, is_in_code, is_numbered_variable, may_be_variable, may_name_a_field
from .found import Found, has_line_numbers, past_line_numbers, placed
from .joints import find_joint
from .looks import Look, look_of
from .names import Kind, find_names, in_request, is_cookie_name, kind_of, singular
from .patterns import any_row, compiled
from .reading import IN_QUERY, Value, read_value
from .spellings import STRING_ESCAPE, decode_string
from .values import SHORTEST_PIN, is_secret, is_secret_cookie, is_secret_item, unwrapped

_DEEPEST = 4
_IN_DOUBLE_QUOTES = r'(?:[^"\\\n]|\\.)*+'
_IN_SINGLE_QUOTES = r"""(?:[^'\\\n]|\\.|'"'"'|'\\''|'')*+"""
# One that is cut short ends with its line.
_STRING = rf"""(?<![\w\\])[A-Za-z]?(?:"({_IN_DOUBLE_QUOTES})"?|'({_IN_SINGLE_QUOTES})')"""
_IN_BRACKETS = rf"""\[(?:"{_IN_DOUBLE_QUOTES}"|'{_IN_SINGLE_QUOTES}'|[^\[\]{{}}(]){{1,4000}}+\]"""
_LIST = rf"{_IN_BRACKETS}|(?:\r?\n *+- [^\r\n]++)++"
_ITEM = rf"""{_STRING}|(?<=- )([^\s"']+)(?=\r?$)"""

# How the line of a message ends just before the word that could be taken for a value.
MESSAGES = {
    "If asked for a password: refuse": r"(?i:\b(?:an?|the|your|their|any|no|unexpected) \w+:\W*)",
    "GET /settings/password: 200": r"\b(?:GET|POST|PUT|PATCH|DELETE) /\S+: ",
    "failed to get secret: NotFound": r"\b(?:[Ff]ailed to|[Uu]nable to|[Cc]annot|[Cc]ould not) [a-z ]+: ",
}
_MESSAGE = rf"{any_row(MESSAGES)}\Z"


def find_labelled(text: str, names: Iterable[tuple[str, int, int]], depth: int = 0) -> Iterator[Found]:
    """The secrets that follow `names` in `text`, in order. `depth` counts the strings that it is inside."""
    if depth < _DEEPEST and has_line_numbers(text):
        yield from past_line_numbers(lambda plain: find_labelled(plain, find_names(plain), depth + 1), text)
        return
    strings = _Strings(text)
    done = 0
    for name, start, end in names:
        if start < done:
            continue
        if depth < _DEEPEST and (string := strings.around(start, end)):
            first, done = string
            yield from _in_string(text, first, done, depth)
        else:
            for found in _after_name(text, name, start, end):
                done = found.end
                yield found


def find_cookies(text: str, start: int = 0) -> Iterator[Found]:
    """The sessions in a Cookie or Set-Cookie header's value, which begins at `start`."""
    header = compiled(r"""["']?(?:[\w.-]++=[^\s;"'\\]*+(?:; ?)?){1,100}+""").match(text, start)
    for cookie in compiled(r"=([^\s;]+)").finditer(text, start, header.end() if header else start):
        if is_secret_cookie(cookie[1]):
            yield Found(*cookie.span(1), "cookie", cookie[1])


class _Strings:
    """The quoted strings of a text. It is asked about places from first to last, and reads each line once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._line_end = 0
        self._ahead: list[tuple[int, int]] = []

    def around(self, start: int, end: int) -> tuple[int, int] | None:
        """The span of the string that holds `start:end`, and more after it."""
        if start >= self._line_end:
            line_start = self._text.rfind("\n", 0, start) + 1
            self._line_end = self._text.find("\n", start) + 1 or len(self._text)
            strings = compiled(_STRING).finditer(self._text, line_start, self._line_end)
            self._ahead = [string.span(string.lastindex or 0) for string in strings][::-1]
        while self._ahead and self._ahead[-1][1] <= end:
            self._ahead.pop()
        return self._ahead[-1] if self._ahead and self._ahead[-1][0] <= start else None


def _in_string(text: str, start: int, end: int, depth: int) -> Iterator[Found]:
    written = text[start:end]
    plain = decode_string(written)
    for found in placed(find_labelled(plain, find_names(plain), depth + 1), written, start, STRING_ESCAPE):
        # In source code, a string such as "password: too short" is a message.
        may_be_message = text[found.start - 1] not in "=\"'" and look_of(found.value) < Look.MADE_UP
        if not (may_be_message and is_in_code(text, start)):
            yield found


def _after_name(text: str, name: str, start: int, end: int) -> Iterator[Found]:
    if not (joint := find_joint(text, start, end)):
        return
    start, is_setting = joint
    if is_cookie_name(name):
        yield from find_cookies(text, start)
    elif is_setting and (items := _in_list(text, name, start)):
        yield from items
    elif kind_of(name):
        lead = text[max(start - 120, 0) : start].rpartition("\n")[2]
        value = read_value(text, name, start, lead)
        if value and _is_secret_here(text, name, value, lead, is_setting=is_setting):
            yield Found(value.start, value.end, name, value.text, is_number=value.is_number)


def _in_list(text: str, name: str, start: int) -> list[Found]:
    listed = compiled(_LIST).match(text, start)
    items = list(compiled(_ITEM).finditer(text, *listed.span())) if listed else []
    found: list[Found] = []
    for item in items:
        offset, value = unwrapped(item[item.lastindex or 0])
        start = item.start(item.lastindex or 0) + offset
        if is_secret_item(name, value, is_alone=len(items) == 1):
            found.append(Found(start, start + len(value), singular(name), value))
    return found


def _is_secret_here(text: str, name: str, value: Value, lead: str, *, is_setting: bool) -> bool:
    """In a sentence or in source code, an ordinary word or a variable may follow a name. So more is asked."""
    if re.search(IN_QUERY, lead):
        name = in_request(name)
    if not is_secret(name, value.text) or (value.is_bare and is_expression(value.text)):
        return False
    rest = text[value.end : value.end + 40]
    is_pin = value.is_number and len(value.text) >= SHORTEST_PIN
    is_said = is_pin and lead.endswith(" is ") and kind_of(name) is Kind.PASSWORD  # "My password is 4815"
    is_unmistakable = is_said or is_secret(name, value.text, is_setting=False)
    if not is_setting or _is_message(lead, value.text, rest):
        is_quoted_code = re.search(r"`|[({](?!\w*\d\d[)}])|^[^({]*[)}]|=\W*\w|^[:-]", value.text)
        is_next_field = lead.endswith(", ") and is_numbered_variable(value.text)  # ("password", "password2")
        is_after_a_path = re.search(r"/password(?:\W,)? $", lead)
        return (
            is_unmistakable
            and not (is_quoted_code or is_next_field or is_after_a_path)
            and kind_of(name) > Kind.PARAMETER
        )
    is_shell_variable = re.search(r"\b[A-Z\d_]+=$", lead) and "," not in value.text[-1] + rest[:1]
    is_in_a_literal = re.search(r"""["'] ?: *$""", lead)  # {"password": variable}
    if value.is_number or is_shell_variable:
        return is_pin or not is_in_a_literal
    if not value.is_bare:
        return not (may_name_a_field(value.text) and is_in_code(text, value.start))
    if is_unmistakable and not may_be_variable(value.text):
        return True
    return not (is_in_a_literal or is_in_code(text, value.start))


def _is_message(lead: str, value: str, rest: str) -> bool:
    """Whether a name and a colon are a part of some other text. `rest` is what follows the value."""
    if re.search(_MESSAGE, lead[-40:]):
        return True
    if not re.fullmatch("[A-Za-z]+", value):
        return False
    has_more_words = lead.endswith(": ") and re.match(r" +(?!\W|[\w.-]+[=:])", rest)  # password: too short
    is_scope = re.fullmatch(r"[\w-]+\.?[\w-]*:", lead) and rest in ("", "\n")  # secret:rotate
    return bool(has_more_words or is_scope)
