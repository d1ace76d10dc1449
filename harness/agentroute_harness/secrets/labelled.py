"""Secrets that stand after their name in text: config files, shell, XML, logs, source code and prose.

The search finds each name that may label a secret, sees what joins it to a value, and then reads the value.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from string import ascii_letters, digits

from .found import Found
from .names import NAME_HINTS, Kind, is_cookie_name, kind_of, singular
from .placeholders import MARK
from .spellings import unescape
from .unquoted import read_unquoted
from .values import (
    SCHEME,
    is_made_up,
    is_plain_word,
    is_random,
    is_secret,
    is_secret_cookie,
    is_secret_parameter,
    is_value,
)

_NAME_CHARACTERS = ascii_letters + digits + "_.-"
_REST_OF_NAME = rb"(?:[a-z0-9_-]|\.(?=[a-z])){0,40}+(?![a-z0-9_-])"
_HINTS = tuple(map(str.encode, NAME_HINTS))
_LOOK_BACK = 200

# What joins a name to its value.
_ASSIGNS = (
    r"""(?:\\*["'`])?\]?\**[ \t]*+"""  # What closes the name: password", password'], password**
    r"""(?::[ \t]*&?(?i:str|string)[ \t]*=|=>(?=[ '"])|[:?]=(?= )|=(?!=[ ='"])|:(?!:|//|\w+:`))"""
    r"(?:\*\* )?[ \t]*+"
)
# In `name="password" value="..."`, the name is itself a value, and the secret is beside it.
_IS_NAMED = r"""(?i)(?:name|key)\\*["']?\s?[=:>]\s?\\*["']?$"""
_HAS_VALUE = (
    r"""\\*["']?(?:</\w+>|,)?(?: \w+="[^"\n]{0,80}"){0,3}?>?\s{0,80}"""
    r"""\\*["'<]?(?:[vV]alue|string)\\*["']? ?[=:>] *"""
)
_ENDS_TAG = r"""["']?(?:\s[^<>]{0,200})?(?<!/)>"""
_CONTENT = r"\s*+(?:<!\[CDATA\[(?P<data>.{1,4000}?)\]\]>|(?P<text>[^<]{0,4000}[^<\s]))\s*+</"
_IS_ARGUMENT = r"""["'], ?(?=["'])|\((?=["'])"""
_FOLLOWS = r"(?: (?:for|of) [\w@.' -]{1,40}?(?::| is)| (?:is|was|(?:\w+ ){0,2}to)(?: now)?:?| +\|)?[ \t]++"

_QUOTED = (
    r"""(?:[bru]|@)?(?:(?P<triple>\"\"\"|''')\s*+(?P<long>(?s:.){1,4000}?)\s{0,20}+(?P=triple)"""
    r"""|(?P<quote>\\*["'`])(?P<short>(?:''(?=[^\s,)])|(?!(?P=quote))(?:\\(?!'(?:\s|$)).|.)){0,4000}+)(?P=quote))"""
)
_YAML_BLOCK = r"[|>][+-]?\r?\n(?P<indent>[ ]++)(?P<text>[^\r\n]++(?:\r?\n(?P=indent)[^\r\n]++)*+)"
_VALUE_BEFORE_NAME = r"""value=(?:"([^"]+)"|'([^']+)') (?:name|key)=["']$"""
_YAML_PREFIX = (
    r"(?:(?:&\w+|!!str) )+(?=\S)|\r?\n +(?=[^\s:]++\r?(?:\n|$))(?!return|pass\b|break|continue|raise)"
)
_LIST = r"\[[^\[\]{}]{1,4000}+\]|(?:\r?\n[ ]*+- [^\r\n]++)++"


def find_names(text: str, lowered: bytes) -> Iterator[tuple[str, int, int]]:
    """Each name in `text` that may label a secret, with its start and end."""
    ends = {
        hit.end() for hint in _HINTS if hint in lowered for hit in re.finditer(hint + _REST_OF_NAME, lowered)
    }
    for end in sorted(ends):
        before = text[max(end - 100, 0) : end]
        lead = before.rstrip(_NAME_CHARACTERS)
        name = before[len(lead) :]
        if lead.endswith("\\") and name.startswith(("n", "t")):  # The end of an escape.
            name = name[1:]
        start = end - len(name)
        if name.lower() == "key" and lead.endswith(" "):  # As in "API key".
            name = max(name, f"{lead[-20:-1].rpartition(' ')[2]}_key", key=kind_of)
        if (kind_of(singular(name)) or is_cookie_name(name)) and not lead.endswith(MARK):
            yield name, start, end


def find_labelled(text: str, lowered: bytes) -> Iterator[Found]:
    """The labelled secrets in `text`, of which `lowered` is a copy in lower-case ASCII."""
    done = 0
    for name, start, end in find_names(text, lowered):
        if start >= done:
            line = text[max(start - _LOOK_BACK, 0) : start].rpartition("\n")[2]
            for found in _after_name(text, name, end, line):
                done = found.end
                yield found


def find_cookies(text: str, start: int = 0) -> Iterator[Found]:
    """The sessions in a Cookie or Set-Cookie header's value, which begins at `start`."""
    header = _match(r"""["']?(?:[\w.-]++=[^\s;"'\\]*+(?:; ?)?){1,100}+""", text, start)
    for cookie in re.compile(r"=([^\s;]+)").finditer(text, start, header.end() if header else start):
        if is_secret_cookie(cookie[1]):
            yield Found(*cookie.span(1), "cookie", cookie[1])


def is_secret_item(name: str, item: str) -> bool:
    """Whether an item of the list called `name` is a secret, and no complaint about the field."""
    one = singular(name)
    if kind_of(one) < Kind.MAYBE or not is_secret(one, item):
        return False
    if kind_of(one) is Kind.PASSWORD and one != name:
        return True
    return is_made_up(item) if kind_of(one) >= Kind.KEY else is_random(item)


def _after_name(text: str, name: str, end: int, line: str) -> Iterator[Found]:
    """The secrets labelled by the name that ends at `end`. `line` is what comes before it on its line."""
    is_named = re.search(_IS_NAMED, line[-16:])
    if joint := _match(_ASSIGNS, text, end):
        if is_cookie_name(name):
            yield from find_cookies(text, joint.end())
        elif listed := _match(_LIST, text, joint.end()):
            yield from _in_list(text, name, listed)
        if kind_of(name):
            prefix = _match(_YAML_PREFIX, text, joint.end()) if joint[0].startswith(":") else None
            yield from _value(text, name, (prefix or joint).end(), line, joint[0])
    elif kind_of(name) < Kind.MAYBE or (name.lower() == "pass" and text.startswith(" ", end)):
        return
    elif is_named and (joint := _match(_HAS_VALUE, text, end)):
        if joint[0].endswith(">"):
            yield from _content(text, name, joint.end())
        else:
            yield from _value(text, name, joint.end(), "", ": ")
    elif is_named and (earlier := re.search(_VALUE_BEFORE_NAME, line)):
        value_start = end - len(name) - len(line) + earlier.start(earlier.lastindex or 0)
        yield from _value(text, name, value_start - 1, "<", "=")
    elif (is_named or re.search(r"<(?:\w+:)?$", line[-16:])) and (joint := _match(_ENDS_TAG, text, end)):
        yield from _content(text, name, joint.end())
    elif joint := _match(_IS_ARGUMENT, text, end) or _match(_FOLLOWS, text, end):
        # Only a space or a comma joins them, so most of what comes here is the next word of a sentence.
        is_setting = _is_setting(name, line, joint[0])
        for found in _value(text, name, joint.end(), line, " " if is_setting else joint[0]):
            looks_made_up = is_made_up if kind_of(name) >= Kind.KEY else is_random
            if is_setting or looks_made_up(found.value):
                yield found


def _is_setting(name: str, line: str, joint: str) -> bool:
    """Whether a name with no `=` or `:` after it is still an option, a directive or a variable."""
    if joint.startswith(("'", '"')):
        return name.startswith("--") or (name.isupper() and bool(re.search(r"""\w\(["']$""", line[-3:])))
    if not joint.isspace():
        return False
    is_directive = not line.strip() and re.search(r"[_.-]|^(?:requirepass|masterauth|rootpw|bindpw)$", name)
    follows_command = re.search(
        r"(?:\blogin \S+|\bENV|\bWITH|ENCRYPTED|LOGIN|configure set|\bset(?:x|env| -g?x)?) $", line
    )
    return name.startswith("-") or bool(is_directive or follows_command)


def _value(text: str, name: str, start: int, line: str, joint: str) -> Iterator[Found]:
    if block := _match(_YAML_BLOCK, text, start):
        found = Found(*block.span("text"), name, block["text"])
    elif quoted := _match(_QUOTED, text, start):
        if _closes_a_string(quoted, line + joint):
            return
        group = "long" if quoted["triple"] else "short"
        found = Found(*quoted.span(group), name, _unquoted(quoted[group], quoted["quote"], line))
    elif unquoted := read_unquoted(text, name, start, line, joint):
        found = unquoted
    else:
        return
    if scheme := SCHEME.match(found.value):
        found = found._replace(start=found.start + scheme.end(), value=found.value[scheme.end() :])
    if _is_secret_here(found, line, joint):
        yield found


def _is_secret_here(found: Found, line: str, joint: str) -> bool:
    kind = kind_of(found.name)
    if kind is Kind.PARAMETER:
        if line.endswith(("?", "&", "&amp;")):
            return is_value(found.value) and is_secret_parameter(found.name, found.value)
        # Only a setting such as `stripe_key`. A record's own `key` or `session_id` is data.
        if not re.search(r"(?i)\w[_.-]?key$", found.name) or line.endswith(('"', "'")):
            return False
    is_in_a_sentence = joint.startswith(":") and re.search(
        r"(?i)\b(?:an?|the|your|their|any|no) $", line[-8:]
    )
    if is_in_a_sentence and (is_plain_word(found.value) or " " in found.value):
        return False
    return is_secret(found.name, found.value)


def _closes_a_string(quoted: re.Match[str], before: str) -> bool:
    """As in `print("password: " + password + "!")`, where the quote after the name opens nothing."""
    quote = quoted["quote"]
    return bool(quote and before.count(quote) % 2 and re.match(r"[\s,)+%;\]]|\.\w+\(", quoted["short"]))


def _unquoted(written: str, quote: str | None, line: str) -> str:
    if "<" in line and re.search(r"&(?:amp|lt|gt|quot|apos|#\w+);", written):
        return html.unescape(written)
    if quote == '"':
        return unescape(written, "json")
    return unescape(written, "json2") if quote == '\\"' else written


def _content(text: str, name: str, start: int) -> Iterator[Found]:
    """The secret that is the content of an XML element."""
    if content := _match(_CONTENT, text, start):
        group = content.lastgroup or ""
        value = content["data"] or html.unescape(content["text"])
        if is_secret(name, value):
            yield Found(*content.span(group), name, value, is_number=value.isdecimal())


def _in_list(text: str, name: str, listed: re.Match[str]) -> Iterator[Found]:
    items = r"""["']([^"'\n]*)["']|(?<=- )([^\s"']+)(?=\r?\n|$)"""
    for item in re.compile(items).finditer(text, *listed.span()):
        group = item.lastindex or 0
        if is_secret_item(name, item[group]):
            yield Found(*item.span(group), singular(name), item[group])


def _match(pattern: str, text: str, start: int) -> re.Match[str] | None:
    # Compiled on first use, since a replay that matches outright never looks for a secret.
    return re.compile(pattern).match(text, start)
