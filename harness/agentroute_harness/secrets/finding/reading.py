"""Reading the value that follows a joint: where it starts and ends, and how it is escaped."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote

from .code import is_numbered_variable
from .joints import COLOUR
from .looks import Look, look_of
from .names import Kind, kind_of
from .patterns import any_row, compiled
from .spellings import decode_string
from .values import SCHEME, is_seed_phrase, unwrapped


class Syntax(NamedTuple):
    """One way of writing a value."""

    example: str
    """Its value is `hunter2`."""
    pattern: str
    """For the value with what encloses it. The name of the value's group says what it is:

    - `string`: in quotes or the like
    - `content`: that of an XML element
    - `word`: bare, with punctuation that may belong to the text around it
    - `words`: bare, with words that may belong to the text around it
    """
    before: str = ""
    """For the line up to the value."""
    decode: Callable[[str], str] = str


class Value(NamedTuple):
    """What stands after a joint, be it a secret or not."""

    start: int
    end: int
    text: str
    """Without its escapes."""
    is_bare: bool
    """Whether nothing encloses it, so that it may be code."""
    is_number: bool


IN_QUERY = r"(?:[?&]|&amp;)[\w.-]+=$"
_IN_ELEMENT = "[^=-]>$"
# Punctuation, grep's prefix or `export` may come before a name that still begins its line.
_BEGINS_LINE = r"^(?:[\w./-]+:\d+:)?[^A-Za-z]*+(?:(?:export|set|ENV|ARG) )?[\w./:\\-]+\W*$"
_NEXT_STATEMENT = r"""\w{,14}=|return|pass\b|break|continue|raise|["']{3}"""

# What may stand between a joint and its value.
PREFIXES = {
    "password: &anchor hunter2": r"(?:(?:&\w+|!!str) )+(?=\S)",
    "api_key: Bearer hunter2-hunter2": rf"{SCHEME}(?=\S{{8}})",
    "api_key=base64:hunter2-hunter2-hunter2": r"(?:base64:|Bearer%20)(?=\S{16})",
    "openssl enc -pass pass:hunter2": r"(?<=-pass )pass:",
    'password=SecretStr("hunter2")': r"""(?:Some|Secret\w*|sensitive)\((?=["'])""",
    'password = Field(default="hunter2")': r"""[Ff]ield\((?:default=)?(?=["'])""",
    "password: <b>hunter2</b>": r"(?:<\w[^<>]{,200}+>){1,4}+(?=[^<]{1,200}+</)",
    "password:\n  hunter2": rf"""(?<=[:=])\r?\n +(?=[^\s:]++\r?$)(?!{_NEXT_STATEMENT})(?:{COLOUR})?""",
}
# What ends a bare value, though no space comes first. A password may hold any one of these characters.
NEXT_FIELDS = {
    "password=hunter2; then": r"; \w",
    "password=hunter2;User Id=bob": r";[A-Za-z][A-Za-z _.:]{2,30}=",
    "password=hunter2,db.user=bob": r"[&,|](?:(?:[a-z]+\.)*[A-Za-z_]{3,30}|[a-z]{2})=",
    "<p>password: hunter2</p>": r"</\w+>",
    "password=hunter2\u3002": r"[\u3001\u3002\uff09\uff0c\uff1b]",  # As Chinese and Japanese end a clause.
    "password=hunter2\0PATH=/bin": r"[\x00\x1b]",
}
_PREFIX, _NEXT_FIELD = any_row(PREFIXES), any_row(NEXT_FIELDS)
_NO_OPTION_OR_SETTING = r"(?![\w.-]+[=:]|[-(/&|\\#;]|\./)"
_WORDS = rf"\S{{1,4000}}+(?: {_NO_OPTION_OR_SETTING}\S{{1,99}}+){{0,23}}+"
_END_OF_LINE = r"(?=[ \t]*+(?:[#;] |[#;]?\r?$))"  # A comment may follow.
_BLOCK_LINE = r"[^\r\n]++"
_ESCAPED_APOSTROPHE = r"""'"'"'|'\\''|''"""  # In a shell, and in SQL or YAML.
_FORM_VALUE = r"[\w.%+*~!@-]{0,4000}+"

# The first row that fits decides. Where it fits with no group, as a final `|` lets it, there is no value.
SYNTAXES = (
    Syntax(
        "<password><![CDATA[hunter2]]></password>",
        r"\s*+<!\[CDATA\[(?P<string>.{1,4000}?)\]\]>",
        before=_IN_ELEMENT,
    ),
    Syntax(
        "<password>hunter2</password>",
        r"\s*+(?P<content>[^<]*[^<\s])\s*+</|",
        before=_IN_ELEMENT,
        decode=html.unescape,
    ),
    Syntax(
        "password: |\n  hunter2",
        rf"[|>][+-]?\r?\n(>? ++)(?P<string>{_BLOCK_LINE}(?:\r?\n\1{_BLOCK_LINE}){{,400}}+)",
        before=": *$",
    ),
    Syntax('password = """hunter2"""', r"""("{3}|'{3})\s*+(?P<string>(?s:.){1,4000}?)\s{0,20}+\1"""),
    Syntax('password = "hunter2"', r'[bru@]?"(?P<string>(?:[^"\\\n]|\\.)*+)(?:"|\Z)', decode=decode_string),
    Syntax(
        "password = 'hunter2'",
        rf"[bruN]?'(?P<string>(?:{_ESCAPED_APOSTROPHE}|\\(?!'(?:\s|$)).|[^'\n])*+)'",
        decode=decode_string,
    ),
    Syntax(r"password = \"hunter2\"", r'\\"(?P<string>(?:[^"\\\n]|\\[^"])*+)\\"', decode=decode_string),
    Syntax("password = `hunter2`", r"`(?P<string>[^`\n]*+)`"),
    Syntax(
        "/login?password=hunter2&next=1",
        r"""(?P<string>[^\s&#"'`<>\\\]]{0,4000})(?<![.,;)])""",
        before=IN_QUERY,
        decode=unquote,
    ),
    Syntax(
        "password=hunter2&u=bob",
        rf"(?P<word>{_FORM_VALUE})(?=&[a-z][a-z_-]*+\d?={_FORM_VALUE}(?:[&\s]|$))",
        before=r"\b[a-z][\w.-]*=$",
    ),
    Syntax(
        "${PASSWORD:-hunter2}",
        r"(?![?+]|\d+:)-?(?P<string>[^${}\n]{1,200}+)\}|",
        before=r"\$\{[\w.-]+:=?$",
    ),
    Syntax("UID=bob;PWD={hunter2}", r"\{(?P<string>(?:[^}\n]|\}\}){1,200}+)\}", before=r"; ?[\w ]+=$"),
    Syntax("password=[hunter2]", r"""\[(?P<string>[^\s"'\[\],]{1,200}+)\](?![^\s,])""", before="=$"),
    Syntax(
        "Server=db;Password=hunter2;",
        r"(?P<word>[^;\r\n]{0,4000}[^;\s])",
        before=r"=[^;]*;[\w :]+=$",
    ),
    Syntax("password: {admin_pass: hunter2}", r"""\{ ?["']?[a-z_]{3,}["']? ?[:=]"""),
    Syntax(
        "password = hunter2  # rotated",
        rf"(?!.{{,200}}?{_NEXT_FIELD})(?P<words>{_WORDS}){_END_OF_LINE}",
        before=_BEGINS_LINE,
    ),
    Syntax(
        "Login(password: hunter2 moon, user: bob)",
        r"(?P<words>\w+(?: [^\s,:=]+?){1,9})(?=, [\w-]+[:=]|[}\])]\W*$)",
        before=r"[{\[(][^{}\[\]()]*$",
    ),
    Syntax("INFO password=hunter2 user=bob", rf"(?P<word>(?:[\w+/.-]++|(?!{_NEXT_FIELD}|``)\S){{0,300}}+)"),
)


def read_value(text: str, name: str, start: int, lead: str) -> Value | None:
    """The value of `name` that begins at `start`. `lead` is its line up to there."""
    if prefix := compiled(_PREFIX).match(text, start):
        start = prefix.end()
        if prefix[0].endswith(">"):
            lead += ">"
    read, decode = next(
        (read, syntax.decode)
        for syntax in SYNTAXES
        if re.search(syntax.before, lead) and (read := compiled(syntax.pattern).match(text, start))
    )
    if not (group := read.lastgroup):
        return None
    written, is_bare = read[group], group in ("word", "words")
    if group == "words":
        written = _without_other_words(written, name, lead)
    if is_bare and not written.startswith("${"):
        written = _without_punctuation(written, lead, is_one_word=group == "word")
    offset, written = unwrapped(written)
    start = read.start(group) + offset
    is_number = group != "string" and written.isdecimal()
    return Value(start, start + len(written), decode(written), is_bare, is_number)


def _without_other_words(words: str, name: str, lead: str) -> str:
    """As much of `words` as is the value. Only a password may be several, and then no command or sentence."""
    if words.endswith(",") and (re.fullmatch(r"[A-Za-z_.]+,", words) or is_numbered_variable(words)):
        # An argument, in a call over several lines.
        return ""
    first, _, others = words.partition(" ")
    if not others or is_seed_phrase(words):
        return words
    is_made_up, is_password = look_of(first) >= Look.MADE_UP, kind_of(name) is Kind.PASSWORD
    if lead.endswith("=") and others.islower() and (is_made_up or not is_password):  # PASSWORD=x make deploy
        return first
    if is_password and look_of(others) is not Look.PROSE:
        return words
    return first if is_made_up else ""


def _without_punctuation(written: str, lead: str, *, is_one_word: bool) -> str:
    """`written` without what ends the sentence, the statement or the brackets around it."""
    endings = "".join(
        closer for opener, closer in ("()", "[]", "{}") if lead.count(opener) > lead.count(closer)
    )
    if is_one_word:
        endings += ".,;`"
    elif not re.search("[=:]", lead):  # As nginx ends a directive.
        endings += ";"
    return written.rstrip(endings)
