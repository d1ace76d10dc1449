"""Secrets that stand after their name in text: config files, shell, XML, logs, source code and prose.

No format is parsed, since a text may be cut short or mix several. They all write a setting in three parts:

    db_password   =   "hunter2"
    name        joint   value

The search finds a name, looks up the joint in `_JOINTS`, reads the value by `_VALUES`, and has `values.py`
judge it. A quoted string that has a setting inside it is decoded, and searched as a text of its own.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator
from string import ascii_letters, digits
from urllib.parse import unquote

from .found import MARK, Found, placed
from .names import NAME_HINTS, Kind, is_cookie_name, kind_of, singular
from .spellings import STRING_ESCAPE, decode_string
from .values import (
    SCHEME,
    Look,
    is_expression,
    is_secret,
    is_secret_cookie,
    is_secret_item,
    is_secret_parameter,
    look_of,
)

_NAME_CHARACTERS = ascii_letters + digits + "_.-"
_REST_OF_NAME = rb"(?:[a-z0-9_-]|\.(?=[a-z])){0,40}+(?![a-z0-9_-])"
_DEEPEST = 4
_WINDOW = 300  # How far around a name the search looks.

# One that is cut short ends with its line.
_STRING = (
    r"""(?<![\w\\])[A-Za-z]?(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"?"""
    r"""|'(?P<single>(?:[^'\\\n]|\\.|'"'"'|'\\''|'')*+)')"""
)
_COLOUR = r"\x1b\[[\d;]*m"
_CLOSES_NAME = rf"""(?:["'`*\]]|</\w+>|{_COLOUR}){{0,4}}+[ \t]*+"""
_NAME_FIELD = r"""(?i:name|key|\bid)["']?[ ]*[=:>]+[ ]*["']?"""
_VALUE_FIELD = r"""(?:(?i:value|<string)["']?[ ]*(?:=>|[=:>])|--[\w-]*(?:value|body|string)[ =])[ ]*"""
_ON_TO_VALUE = rf"(?:(?!{_NAME_FIELD}|/>|:\r?\n|\n\[)[^{{}}]){{0,120}}?(?<!</){_VALUE_FIELD}"

# What comes before the joint, the joint, and whether it surely makes a setting. The first to fit decides.
_JOINTS = (
    # name="password" value="x"    <name>password</name><value>x    - name: PASSWORD ⏎ value: x
    (rf"(?:{_NAME_FIELD}|(?:--name|set) [\"']?)[\w./:-]+$", rf"(?![=:])(?:</[\w:-]+>)?+{_ON_TO_VALUE}", True),
    # password: {value: x}    [password] ⏎ value = x
    ("", rf"""(?:["']?[ ]*[:=][ ]*(?:\{{|\r?\n)|\]\r?\n){_ON_TO_VALUE}""", True),
    # password = x    "password": x    **Password:** x    password => x    password: str = x    password....x
    (
        "",
        rf"""{_CLOSES_NAME}(?::[ ]*&?(?i:str|string)[ ]*=|[=-]>(?=[ '"])|[:?]=|=(?!=[ ='"])|\.{{4,}}+"""
        rf"|[:\uff1a](?!:|//|\w+:`))(?:\*\* |</\w+>|{_COLOUR})?[ \t]*+",
        True,
    ),
    # <password>x    <entry key="password">x
    (r"""<(?:\w+:|\w[^<>]*=["'])?[\w.-]+$""", r"""["']?(?:\s[^<>]{0,200})?(?<!/)>""", True),
    # define("PASSWORD", "x")    ["--password", "x"]
    (r"""(?:\w\( ?["']|["']--)[\w.-]+$""", r"""["'],\s*(?=["'])""", True),
    # --password x    ENV PASSWORD x    login bob password x
    (
        r"(?:(?<![\w-])--?|\b(?:ENV|WITH|ENCRYPTED|LOGIN|set(?:x|env| -g?x)?) "
        r"|\b(?:login|user|username) (?!and |or )\S+\s+)[\w.-]+$",
        r"[ \t]++(?!--)",
        True,
    ),
    # A line of two words:  db_password x
    (
        r"(?:^|\n)[\s\d]*(?![A-Z][a-z]+$|pass(?:word)?$|secret$)[A-Za-z][\w.-]+$",
        r"[ \t]++(?=[\"']|\S*[^\s.]\s*?$)",
        True,
    ),
    # password 'x'    <td>Password</td><td>x
    (r"(?i:password|passwd|pwd?)$", r"""(?: is)? (?=["'][^\s"']+["'])|</t[dh]>\s*(?=<td)""", True),
    # Most of what follows these is the next word of a sentence:  the password for bob is x    password("x")
    (
        "",
        r"""["'], ?(?=["'])|\( ?(?=["'])"""
        r"|(?: (?:for|of) [\w@.' -]{1,40}?(?::| is)| (?:is|was|(?:\w+ ){0,2}to)(?: now)?:?)[ \t]++"
        rf"|{_CLOSES_NAME}(?:[^\w\s.,!?=]{{1,3}}[ \t]++|(?<=[ \t])|(?<=>)\s*)",
        False,
    ),
)

# Punctuation, a line's number, grep's prefix or `export` may come before a name that still begins its line.
_BEGINS_LINE = r"^(?:[\w./-]+:\d+:)?[^A-Za-z]*+(?:(?:export|set|ENV|ARG) )?[\w./:-]+\W*$"
_NEXT_FIELD = r"; \w|;[A-Za-z][A-Za-z _.:]{2,30}=|[&,|](?:[A-Za-z_]{3,30}|[a-z]{2})=|</\w+>|[\x00\x1b]"
_IN_QUERY = r"(?:[?&]|&amp;)[\w.-]+=$"

# What the line has up to the value, the value, and how to decode it. The first row that fits decides.
_VALUES: tuple[tuple[str, str, Callable[[str], str]], ...] = (
    # XML
    ("[^=-]>$", r"\s*+<!\[CDATA\[(?P<quoted>.{1,4000}?)\]\]>", str),
    ("[^=-]>$", r"\s*+(?P<content>[^<]{0,4000}[^<\s])\s*+</", html.unescape),
    ("[^=-]>$", r"(?P<quoted>)", str),
    # A YAML block, and the quotes of all formats
    (": *$", r"[|>][+-]?\r?\n(?P<indent>[ ]++)(?P<quoted>[^\r\n]++(?:\r?\n(?P=indent)[^\r\n]++)*+)", str),
    ("", r"""(?P<quote>"{3}|'{3})\s*+(?P<quoted>(?s:.){1,4000}?)\s{0,20}+(?P=quote)""", str),
    ("", r'''[bru@]?"(?P<quoted>(?:[^"\\\n]|\\.){0,4000}+)"''', decode_string),
    ("", r"""[bru]?'(?P<quoted>(?:'"'"'|'\\''|''|\\(?!'(?:\s|$)).|[^'\n]){0,4000}+)'""", decode_string),
    ("", r"`(?P<quoted>[^`\n]{0,4000}+)`", str),
    # A URL's query, and a variable's default: ${PASSWORD:-x}
    (_IN_QUERY, r"""(?P<quoted>(?:(?!\)\])[^\s&#"'`<>\\])*+)(?<![.,;)])""", unquote),
    (r"\$\{[\w.-]+:=?$", r"(?![?+]|\d+:)-?(?P<quoted>[^${}\n]{1,200}+)\}|(?P<none>)", str),
    # A connection string, and the braces and brackets of ODBC and of some loggers
    ("; ?[\\w ]+=$", r"\{(?P<quoted>(?:[^}\n]|\}\}){1,200}+)\}", str),
    ("=$", r"""\[(?P<quoted>[^\s"'\[\],]{1,200}+)\](?![^\s,])""", str),
    (r"=[^;]*; ?[\w :]*[a-z]=$|=[^;]*;[\w :]+=$", r"(?P<word>[^;\r\n]{0,4000}[^;\s])", str),
    (
        "",
        r"\{[ ]?[\"']?[a-z_]{3,}[\"']?[ ]?[:=](?P<none>)",
        str,
    ),  # A mapping, whose own names are looked at next.
    # A line of its own, where a password may be several words: no comment, option, path or further setting
    (
        _BEGINS_LINE,
        rf"(?!.{{0,200}}?(?:{_NEXT_FIELD}))"
        r"(?P<line>\S{1,4000}+(?: (?![\w.-]+[=:]|[-(/&|\\#;]|\./)\S++){0,9}+)(?=[ \t]*+(?:[#;] |[#;]?\r?$))",
        str,
    ),
    (r"[{\[(][^}\])]*$", r"(?P<line>\w+(?: [^\s,:=]+?){1,9})(?=, [\w-]+[:=]|[}\])]\W*$)", str),
    ("", rf"(?P<word>(?:(?!{_NEXT_FIELD}|``)\S){{0,4000}}+)", str),
)
# What may stand between the joint and the value: a YAML anchor or tag, `Bearer`, HTML tags or a line break.
_PREFIX = (
    rf"(?:(?:&\w+|!!str) )+(?=\S)|{SCHEME}(?=\S{{8}})|(?:<\w+[^<>]*>)+(?=[^<]+</)"
    r"|(?<=:)\r?\n +(?=[^\s:]++\r?$)(?!return|pass\b|break|continue|raise|[\"']{3})"
)
# Only a part of these values is the secret: ${VARIABLE:-x}, "Bearer x".
_WRAPPED = rf"\$\{{[\w.-]+:(?![?+])[-=]?([^${{}}]+)\}}|{SCHEME}(\S+)"
_VALUE_FIRST = rf"{_VALUE_FIELD}(?=[^<>{{}}\n]+\n?[ ]*\W?{_NAME_FIELD}[\w.-]+\Z)"
# In these two, \0 stands on either side of the value.
_SENTENCE = (
    r"(?i:\b(?:an?|the|your|their|any|no) \w+:\W*)\0"  # If asked for a password: refuse
    r"|: \0[A-Za-z]+\0 +(?!\W|[\w.-]+[=:])"  # error, password: too short
    r"|^[\w.-]+:\0[A-Za-z]+\0$"  # secret:rotate
)
_SHELL_VARIABLE = r"\b[A-Z\d_]+=\0.*[^,]\0(?!,)"
# AWS_ACCESS_KEY_ID, refreshToken
_NAME_OF_A_SECRET = (
    r"(?=.*[_A-Z/.])(?=.*(?:Key|[_-]key|_KEY|(?i:token|secret|auth|pass)))(?!my|super)[A-Za-z_./:-]+"
)
_LIST = r"\[[^\[\]{}(]{1,4000}+\]|(?:\r?\n[ ]*+- [^\r\n]++)++"
_ITEM = r"""["']([^"'\n]*)["']|(?<=- )([^\s"']+)(?=\r?$)"""
# Lines that a config file or a log does not have.
_CODE = (
    r"^[ \t]*+(?:(?:async )?def \w+\(|class \w+.*[:{]$|import \w|from \S+ import |return\b|raise \w"
    r"|else:|try:|(?:if|elif|for|while|with) .*[:{]$|>>> "
    r"|(?:func|function|fn|const|let|var|public|private) \w.*[(=;])"
    r"|\b(?:self|this)\.\w|\);$|\bfunction\(|^ +(?:Args:|\"{3})$| \| None\b|(?<!`)``\w"
)


def find_names(text: str, lowered: bytes) -> Iterator[tuple[str, int, int]]:
    """Each name in `text` that may label a secret, with its start and end."""
    hints = (hint for hint in NAME_HINTS if hint in lowered)
    for end in sorted({hit.end() for hint in hints for hit in re.finditer(hint + _REST_OF_NAME, lowered)}):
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


def find_labelled(text: str, depth: int = 0) -> Iterator[Found]:
    """The labelled secrets in `text`, in order. `depth` counts the quoted strings that it is inside."""
    done = line_end = 0
    for name, start, end in find_names(text, text.encode("ascii", "replace").lower()):
        if start < done:
            continue
        if start >= line_end:
            line_end = text.find("\n", start) + 1 or len(text)
            strings = _compiled(_STRING).finditer(text, text.rfind("\n", 0, start) + 1, line_end)
            string = next(strings, None) if depth < _DEEPEST else None
        while string and string.end() <= start:
            string = next(strings, None)
        first, last = string.span(string.lastgroup or 0) if string else (0, 0)
        if first <= start and end < last:
            written, done = text[first:last], last
            for found in placed(
                find_labelled(decode_string(written), depth + 1), written, first, STRING_ESCAPE
            ):
                # In source code, a string such as "password: too short" is a message.
                if (
                    text[found.start - 1] in "=\"'"
                    or look_of(found.value) >= Look.MADE_UP
                    or not _is_in_code(text, first)
                ):
                    yield found
            continue
        for found in _after_name(text, name, end):
            done = found.end
            yield found


def find_cookies(text: str, start: int = 0) -> Iterator[Found]:
    """The sessions in a Cookie or Set-Cookie header's value, which begins at `start`."""
    header = _compiled(r"""["']?(?:[\w.-]++=[^\s;"'\\]*+(?:; ?)?){1,100}+""").match(text, start)
    for cookie in _compiled(r"=([^\s;]+)").finditer(text, start, header.end() if header else start):
        if is_secret_cookie(cookie[1]):
            yield Found(*cookie.span(1), "cookie", cookie[1])


def _after_name(text: str, name: str, end: int) -> Iterator[Found]:
    """The secrets labelled by the name that ends at `end`."""
    before = text[max(end - _WINDOW // 2, 0) : end]
    for context, pattern, is_setting in _JOINTS:  # noqa: B007
        if (joint := _compiled(pattern).match(text, end)) and re.search(context, before):
            break
    else:
        is_setting, joint = True, _compiled(_VALUE_FIRST).search(text, max(end - _WINDOW, 0), end)
    if not joint:
        return
    if is_cookie_name(name):
        yield from find_cookies(text, joint.end())
    elif is_setting and (listed := _compiled(_LIST).match(text, joint.end())):
        for item in _compiled(_ITEM).finditer(text, *listed.span()):
            if is_secret_item(name, value := item[item.lastindex or 0]):
                yield Found(*item.span(item.lastindex or 0), singular(name), value)
    if kind_of(name):
        lead = text[max(joint.end() - _WINDOW, 0) : joint.end()].rpartition("\n")[2]
        found, is_bare = _read_value(text, name, joint.end(), lead)
        if _is_secret_here(text, found, lead, is_setting=is_setting, is_bare=is_bare):
            yield found


def _read_value(text: str, name: str, start: int, lead: str) -> tuple[Found, bool]:
    """The value at `start`, and whether nothing encloses it. `lead` is its line up to there."""
    if prefix := _compiled(_PREFIX).match(text, start):
        start = prefix.end()
        lead += ">" if prefix[0].endswith(">") else ""
    read, decode = next(
        (read, decode)
        for context, pattern, decode in _VALUES
        if (read := _compiled(pattern).match(text, start)) and re.search(context, lead)
    )
    group = read.lastgroup or ""
    start, written = read.start(group), read[group]
    if group == "line":
        written = _without_other_words(written, name, lead)
    if group in ("line", "word") and not written.startswith("${"):
        # What ends the sentence, the statement or the brackets around it is no part of the value.
        closers = "".join(end for opener, end in ("()", "[]", "{}") if lead.count(opener) > lead.count(end))
        ends = ".,;`" if group == "word" else "" if re.search("[=:]", lead) else ";"
        written = written.rstrip(ends + closers)
    if wrapped := re.fullmatch(_WRAPPED, written):
        start, written = start + wrapped.start(wrapped.lastindex or 0), wrapped[wrapped.lastindex or 0]
    value = decode(written)
    is_number = group != "quoted" and value.isdecimal()
    return Found(start, start + len(written), name, value, is_number=is_number), group in ("line", "word")


def _without_other_words(line: str, name: str, lead: str) -> str:
    """The value in the rest of a line. Only a password may be several words, and not a command or prose."""
    first, _, others = line.partition(" ")
    is_made_up = look_of(first) >= Look.MADE_UP
    is_command = lead.endswith("=") and others.islower() and (is_made_up or " " not in others)
    if not others or (kind_of(name) is Kind.PASSWORD and not is_command and look_of(others) != Look.PROSE):
        return "" if re.fullmatch(r"[A-Za-z_.]+,", line) else line  # An argument, in a call that spans lines.
    return first if is_command or is_made_up else ""


def _is_secret_here(text: str, found: Found, lead: str, *, is_setting: bool, is_bare: bool) -> bool:
    """In a sentence or in source code, an ordinary word or a variable may follow a name. So more is asked."""
    name, value = found.name, found.value
    has_quoted_name = lead.rstrip(" :").endswith(('"', "'")) and lead.rstrip().endswith(":")
    if kind_of(name) is Kind.PARAMETER:
        if re.search(_IN_QUERY, lead):
            return look_of(value) > Look.PROSE and is_secret_parameter(name, value)
        if has_quoted_name or not is_setting or not re.search(r"(?i)\w[_.-]?key$", name):
            return False  # Only a setting such as `stripe_key` is a secret. A record's own `key` is data.
    if not is_secret(name, value) or (is_bare and is_expression(value)):
        return False
    around = f"{lead[-40:]}\0{value[:40]}\0{text[found.end : found.end + 40]}"
    if not is_setting or re.search(_SENTENCE, around):
        return is_secret(name, value, is_setting=False) and not re.search(r"[`(){}]|=\W*\w|^[:-]", value)
    if re.search(_SHELL_VARIABLE, around) or not (
        (is_bare and has_quoted_name) or _is_in_code(text, found.start)
    ):
        return True
    if not is_bare:
        return not re.fullmatch(_NAME_OF_A_SECRET, value)
    is_variable = re.search(r"[.()\[\]{},]|^0x", value) or (
        "_" in value and not re.search(r"[A-Z].*\d", value)
    )
    return value.isdecimal() or (is_secret(name, value, is_setting=False) and not is_variable)


def _is_in_code(text: str, position: int) -> bool:
    return bool(_compiled(_CODE).search(text, max(position - _WINDOW, 0), position + _WINDOW))


def _compiled(pattern: str) -> re.Pattern[str]:
    # On first use, since a replay that matches outright never looks for a secret.
    return re.compile(pattern, re.MULTILINE)
