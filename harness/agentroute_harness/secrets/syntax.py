"""Where the value that goes with a name stands, in a text of any format.

No format is parsed, since a text may be cut short or mix several. They all write a setting in three parts:

    db_password   =   "hunter2"
    name        joint   value

`_JOINTS` has the ways of joining, and `_VALUES` the ways of ending a value. Each row has two patterns: one
for the text before that part, and one for the part itself. The first row that fits decides.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from .names import Kind, kind_of
from .spellings import decode_string
from .values import SCHEME, Look, look_of

IN_QUERY = r"(?:[?&]|&amp;)[\w.-]+=$"

_COLOUR = r"\x1b\[[\d;]*m"
_CLOSES = rf"""(?:["'`*\]]|</\w+>|{_COLOUR}){{0,4}}+[ \t]*+"""
_OPERATOR = (
    r"""(?:: *&?(?i:str|string) *=|[=-]>(?=[ '"])|[:?]=|=(?!=[ ='"])|\.{4,}+|[:\uff1a](?!:|//|\w+:`))"""
)
_NAME_FIELD = r"""(?:(?i:name|key|\bid)["']? *[=:>]+ *|--name |\bset )["']?"""
_VALUE_FIELD = r"""(?:(?i:value|<string)["']? *(?:=>|[=:>])|--[\w-]*(?:value|body|string)[ =]) *"""
_ON_TO_VALUE = rf"(?:(?!{_NAME_FIELD}|/>|:\r?\n|\n\[)[^{{}}]){{0,120}}?(?<!</){_VALUE_FIELD}"
_VALUE_FIRST = rf"{_VALUE_FIELD}(?=[^<>{{}}\n]+\n? *\W?{_NAME_FIELD}[\w.-]+\Z)"
_COMMAND = r"\b(?:ENV|WITH|ENCRYPTED|LOGIN|set(?:x|env| -g?x)?|(?:login|user|username) (?!and |or )\S+)\s+"

_JOINTS = (
    # name="password" value="x"    <name>password</name><value>x    - name: PASSWORD ⏎ value: x
    (rf"{_NAME_FIELD}[\w./:-]+$", rf"(?![=:])(?:</[\w:-]+>)?+{_ON_TO_VALUE}"),
    # password: {value: x}    [password] ⏎ value = x
    ("", rf"""(?:["']? *[:=] *(?:\{{|\r?\n)|\]\r?\n){_ON_TO_VALUE}"""),
    # variable "password" { default = x
    (r"""\bvariable "[\w-]+$""", r"""" *\{[^{}]{0,300}?\bdefault *= *(?=")"""),
    # - --password ⏎ - x
    (r"- --[\w-]+$", r"\r?\n *- (?!--)"),
    # A password is generated for root: x    Unseal Key 1: x
    ("", r" (?:(?:is |was )?generated for [\w@.-]+|\d): ++(?=\S++\r?$)"),
    # password = x    "password": x    **Password:** x    password => x    password: str = x
    ("", rf"{_CLOSES}{_OPERATOR}(?:\*\* |</\w+>|{_COLOUR})?[ \t]*+"),
    # <password>x    <entry key="password">x
    (r"""<(?:\w+:|\w[^<>]*=["'])?[\w.-]+$""", r"""["']?(?:\s[^<>]{0,200})?(?<!/)>"""),
    # define("PASSWORD", "x")    ["--password", "x"]    [("password", "x")]
    (r"""(?:(?:\w|\[|\), )\( ?["']|["']--)[\w.-]+$""", r"""["'],\s*(?=["'])"""),
    # --password x    ENV PASSWORD x    login bob password x
    (rf"(?:(?<![\w-])-|{_COMMAND})[\w.-]+$", r"[ \t]++(?!--)"),
    # db_password x, as a whole line
    (r"(?:^|\n)\s*(?![A-Z][a-z]+$|pass(?:word)?$|secret$)[\w.-]+$", r"""[ \t]++(?=["']|\S*[^\s.]\s*?$)"""),
    # password    x, in a table of two columns
    (r"(?:^|\n)password$", r" {3,}+(?=\S++\r?$)"),
    # password 'x'    <td>Password</td><td>x
    (r"(?i:passw(?:or)?d|passphrase|\wpass|pwd?)$", r"""(?: is)? (?=(["'])\S.{,200}\1)|</t[dh]>\s*(?=<td)"""),
)
# Most of what follows these is the next word of a sentence:  the password for bob is x    password("x")
_LOOSE_JOINT = (
    r"""["'], ?(?=["'])|\( ?(?=["'])"""
    r"|(?: (?:for|of) [\w@.' -]{1,40}?(?::| is)| (?:is|was|(?:\w+ ){0,2}to)(?: now)?:?)[ \t]++"
    rf"|{_CLOSES}(?:[^\w\s.,!?=]{{1,3}}[ \t]++|(?<=[ \t])|(?<=>)\s*)"
)

# Before the value:  &anchor x    Bearer x    base64:x    SecretStr("x")    <b>x</b>    ⏎ x
_PREFIX = (
    rf"(?:(?:&\w+|!!str) )+(?=\S)|{SCHEME}(?=\S{{8}})|(?:Some|Secret\w*|sensitive)\((?=[\"'])"
    r"|(?:base64:|Bearer%20)(?=\S{16})"
    r"|(?:<\w[^<>]{,200}+>){1,4}+(?=[^<]{1,200}+</)"
    r"|(?<=:)\r?\n +(?=[^\s:]++\r?$)(?!return|pass\b|break|continue|raise|[\"']{3})"
)
# Around the value:  ${VARIABLE:-x}    "Bearer x"
_WRAPPER = rf"\$\{{[\w.-]+:(?![?+])[-=]?([^${{}}]+)\}}|{SCHEME}(\S+)"
# Punctuation, grep's prefix or `export` may come before a name that still begins its line.
_BEGINS_LINE = r"^(?:[\w./-]+:\d+:)?[^A-Za-z]*+(?:(?:export|set|ENV|ARG) )?[\w./:\\-]+\W*$"
_NEXT_FIELD = (
    r"; \w|;[A-Za-z][A-Za-z _.:]{2,30}=|</\w+>|[\x00\x1b]"
    r"|[&,|](?:(?:[a-z]+\.)*[A-Za-z_]{3,30}|[a-z]{2})="
)
_WORDS = (
    r"\S{1,4000}+(?: (?![\w.-]+[=:]|[-(/&|\\#;]|\./)\S{1,99}+){0,9}+"  # No option, path or other setting.
)

# The third column decodes the value. Its group says whether it is enclosed, or one word, or maybe more.
_VALUES: tuple[tuple[str, str, Callable[[str], str]], ...] = (
    # XML
    ("[^=-]>$", r"\s*+<!\[CDATA\[(?P<quoted>.{1,4000}?)\]\]>", str),
    ("[^=-]>$", r"\s*+(?P<content>[^<]*[^<\s])\s*+</|(?P<none>)", html.unescape),
    # A YAML block, and the quotes of all formats
    (
        ": *$",
        r"[|>][+-]?\r?\n(?P<indent>>? ++)(?P<quoted>[^\r\n]++(?:\r?\n(?P=indent)[^\r\n]++){,400}+)",
        str,
    ),
    ("", r"""(?P<quote>"{3}|'{3})\s*+(?P<quoted>(?s:.){1,4000}?)\s{0,20}+(?P=quote)""", str),
    ("", r"""[bru@]?"(?P<quoted>(?:[^"\\\n]|\\.)*+)(?:"|\Z)""", decode_string),
    ("", r"""[bru]?'(?P<quoted>(?:'"'"'|'\\''|''|\\(?!'(?:\s|$)).|[^'\n])*+)'""", decode_string),
    ("", r"`(?P<quoted>[^`\n]*+)`", str),
    # ?password=x&    ${PASSWORD:-x}    ;PWD={x}    password=[x]    ;Password=x;
    (IN_QUERY, r"""(?P<quoted>[^\s&#"'`<>\\\]]{0,4000})(?<![.,;)])""", unquote),
    (r"\$\{[\w.-]+:=?$", r"(?![?+]|\d+:)-?(?P<quoted>[^${}\n]{1,200}+)\}|(?P<none>)", str),
    (r"; ?[\w ]+=$", r"\{(?P<quoted>(?:[^}\n]|\}\}){1,200}+)\}", str),
    ("=$", r"""\[(?P<quoted>[^\s"'\[\],]{1,200}+)\](?![^\s,])""", str),
    (r"=[^;]*; ?[\w :]*[a-z]=$|=[^;]*;[\w :]+=$", r"(?P<word>[^;\r\n]{0,4000}[^;\s])", str),
    # A mapping, whose own names are looked at next
    ("", r"""\{ ?["']?[a-z_]{3,}["']? ?[:=](?P<none>)""", str),
    # The rest of a line, up to a comment; a field in brackets; one word
    (_BEGINS_LINE, rf"(?!.{{,200}}?(?:{_NEXT_FIELD}))(?P<words>{_WORDS})(?=[ \t]*+(?:[#;] |[#;]?\r?$))", str),
    (r"[{\[(][^{}\[\]()]*$", r"(?P<words>\w+(?: [^\s,:=]+?){1,9})(?=, [\w-]+[:=]|[}\])]\W*$)", str),
    ("", rf"(?P<word>(?:[\w+/.-]++|(?!{_NEXT_FIELD}|``)\S){{0,300}}+)", str),
)


class Value(NamedTuple):
    """What stands after a joint, be it a secret or not."""

    start: int
    end: int
    text: str
    """Without its escapes."""
    is_bare: bool
    """Whether nothing encloses it, so that it may be code."""
    is_number: bool


def find_joint(text: str, start: int, end: int) -> tuple[int, bool] | None:
    """Where the value of the name at `start:end` begins, and whether the two are surely a setting."""
    before = text[max(start - 60, 0) : end]
    for context, pattern in _JOINTS:
        if (joint := compiled(pattern).match(text, end)) and re.search(context, before):
            return joint.end(), True
    if joint := compiled(_LOOSE_JOINT).match(text, end):
        return joint.end(), False
    joint = compiled(_VALUE_FIRST).search(text, max(start - 300, 0), end)  # value="x" name="password"
    return (joint.end(), True) if joint else None


def read_value(text: str, name: str, start: int, lead: str) -> Value:
    """The value of `name` that begins at `start`. `lead` is its line up to there."""
    if prefix := compiled(_PREFIX).match(text, start):
        start = prefix.end()
        lead += ">" if prefix[0].endswith(">") else ""
    read, decode = next(
        (read, decode)
        for context, pattern, decode in _VALUES
        if re.search(context, lead) and (read := compiled(pattern).match(text, start))
    )
    group = read.lastgroup or ""
    start, written, is_bare = read.start(group), read[group], group in ("word", "words")
    if group == "words":
        written = _without_other_words(written, name, lead)
    if is_bare and not written.startswith("${"):
        # What ends the sentence, the statement or the brackets around it is no part of the value.
        closers = "".join(end for opener, end in ("()", "[]", "{}") if lead.count(opener) > lead.count(end))
        stops = "" if re.search("[=:]", lead) else ";"
        written = written.rstrip(closers + (".,;`" if group == "word" else stops))
    if wrapped := re.fullmatch(_WRAPPER, written):
        start, written = start + wrapped.start(wrapped.lastindex or 0), wrapped[wrapped.lastindex or 0]
    return Value(
        start, start + len(written), decode(written), is_bare, group != "quoted" and written.isdecimal()
    )


def _without_other_words(words: str, name: str, lead: str) -> str:
    """Only a password may be several words, and then not a command or a sentence."""
    first, _, others = words.partition(" ")
    is_made_up, is_password = look_of(first) >= Look.MADE_UP, kind_of(name) is Kind.PASSWORD
    is_command = lead.endswith("=") and others.islower() and (is_made_up or not is_password)
    if not others or (is_password and not is_command and look_of(others) != Look.PROSE):
        return "" if re.fullmatch(r"[A-Za-z_.]+,", words) else words  # An argument, in a call over lines.
    return first if is_command or is_made_up else ""


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    # On first use, since a replay that matches outright never looks for a secret.
    return re.compile(pattern, re.MULTILINE)
