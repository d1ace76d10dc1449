"""What joins a name to its value, in a text of any format.

No format is parsed, since a text may be cut short or mix several. They all write a setting in three parts:

    db_password   =   "hunter2"
    name        joint   value
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .patterns import compiled, one_of


class Joint(NamedTuple):
    """One way of joining a name to its value."""

    example: str
    """Its value is `hunter2`."""
    pattern: str
    """For the text from the end of the name to the start of the value."""
    before: str = ""
    """For the text up to the end of the name."""
    is_setting: bool = True
    """False if what follows is more often the next word of a sentence."""


COLOUR = r"\x1b\[[\d;]*m"
_NAME = r"[\w.-]+$"
_QUOTE = "[\"']"
_LAST_WORD = r"\S++\r?$"
_WORD_ON_ITS_LINE = r"(?![A-Z_\d]+=|[\[<#]|[\w./-]+\.[a-z]{1,4}\r?$)[^\s:=]++=*\r?$"  # No setting or file.
_AFTER_NAME = rf"""(?:["'`*\]]|</\w+>|{COLOUR}){{0,4}}+[ \t]*+"""  # "password"  **password**  <b>password</b>
_AFTER_OPERATOR = rf"(?:\*\* |</\w+>|{COLOUR})?[ \t]*+"
_CSS_STATE = one_of(
    "hover focus active disabled checked placeholder autofill after before not nth first-child"
)
# Not that of `a::b`, of a URL, of a role in Sphinx, of a line's number or of a CSS selector.
_COLON = rf"[:\uff1a](?!:|//|\w+:`|\d+:[ \d]|{_CSS_STATE}\b)"
_TEXT_TYPE = r"(?:: *|As )?(?:Optional\[|&)?(?:Secret)?(?i:str|string)(?:[\]?]| \| None)?|\[\d*\]"
_EQUALS = rf"""(?:(?:{_TEXT_TYPE}) *|[:?])=|=(?!=[ ='"])"""  # With a type before it, but no comparison.
_ARROW = r"""[=-]>(?=[ '"])|(?:<-|\|\||\?\?)(?= ['"])"""  # The last two give a default.
_OPERATOR = rf"(?:{_ARROW}|{_EQUALS}|{_COLON}|\.{{4,}}+)"

# A record may have the name in one field and the value in another.
_NAME_FIELD = rf"(?:(?i:name|key|\bid){_QUOTE}? *[=:>]+ *|--name |\bset ){_QUOTE}?"
_VALUE_FIELD = (
    rf"(?:(?i:value|\bdefault(?!=.true)|<string){_QUOTE}? *(?:=>|[=:>])|--[\w-]*(?:value|body|string)[ =]) *"
)
_OPENS_RECORD = (
    rf"(?:{_QUOTE}? *[:=] *(?:\{{|\r?\n)|\" *\{{|\]\r?\n|>\s*+(?=<[Vv]alue>))"  # A mapping or the like.
)
_NEXT_RECORD = rf"{_NAME_FIELD}|/>|:\r?\n|\n\[|[{{}}]"
_UP_TO_VALUE = rf"(?:(?!{_NEXT_RECORD})(?s:.)){{0,120}}?(?<!</){_VALUE_FIELD}"
_VALUE_THEN_NAME = rf"{_VALUE_FIELD}(?=[^<>{{}}\n]+\n? *\W?{_NAME_FIELD}[\w.-]+\Z)"

_KEYWORD = one_of("ENV WITH ENCRYPTED LOGIN set setx setenv SetEnv fastcgi_param")
_NO_USER = one_of(r"and or [&+] name id whose with by to can may must should will")  # A sentence goes on.
_COMMAND = rf"\b(?:{_KEYWORD}|set -g?x|CONFIG SET|(?:login|user|username) (?!{_NO_USER}[ /])\S+)\s+"
_NO_HEADING = r"(?![A-Z][a-z]+$|pass$|password$|secret$)"  # As in "Password reset".
_PASSWORD = r"(?i)(?:passwd|password|passphrase|\wpass|pwd?)$"
# As a program announces a secret: "Key 1", "password generated for root", or "password for" and a new line.
_WHICH_ONE = r" (?:\d|(?:is |was )?generated for [\w@.-]+|for [^\n:]{1,120}+(?=:\r?\n))"
_TYPED_INTO = rf"{_QUOTE}\)\.(?:send_keys|sendKeys|fill|type)"  # A form's field, in a browser test.
_WHAT_FOR = r" to [\w ]{1,60}+"
_NEW_LINE = r"(?:\r?\n)++(?:```\w*\r?\n)?"
_HTML = one_of(r"a button div h\d label p span") + " "  # Its text is a caption, whatever its `id` or `class`.
_WHOSE_IS = r" (?:for|of) [\w@.' -]{1,40}?(?::| is)"
_IS_NOW = r" (?:is|was|(?:\w+ ){0,2}to)(?: now)?:?"

# The first row that fits decides.
JOINTS = (
    Joint(
        '<add key="password" value="hunter2"/>',
        rf"(?![=:])(?:</[\w:-]+>)?+{_UP_TO_VALUE}",
        before=rf"{_NAME_FIELD}[\w./:-]+$",
    ),
    Joint("password: {value: hunter2}", f"{_OPENS_RECORD}{_UP_TO_VALUE}"),
    Joint('form-data; name="password"\n\nhunter2', r'"\r?\n\r?\n(?!--)', before=rf'form-data; name="{_NAME}'),
    Joint("- --password\n- hunter2", r"\r?\n *- (?!--)", before=f"- --{_NAME}"),
    Joint(
        "Password for the elastic user:\n  hunter2", rf"{_WHICH_ONE}:(?=\s) *+(?=(?:\r?\n +)?{_LAST_WORD})"
    ),
    Joint(
        "Password to log in:\n\nhunter2",
        rf"(?:{_WHAT_FOR}:\s*\n *|(?:(?: is)?[*:=]+| =) *+{_NEW_LINE})(?={_WORD_ON_ITS_LINE})",
        is_setting=False,
    ),
    Joint(
        "Password\nhunter2-hunter2",
        rf"\**(?:\r?\n)++ *+(?![a-z_]+\d?\r?$)(?={_WORD_ON_ITS_LINE})",  # Not the next in a list of fields.
        before=r"(?:^|\n)[#* ]*(?:\w+ )?\w+$",
        is_setting=False,
    ),
    Joint('["password"]=>\n  string(7) "hunter2"', r'"\]=>\s+string\(\d+\) '),
    Joint("password = hunter2", f"{_AFTER_NAME}{_OPERATOR}{_AFTER_OPERATOR}"),
    Joint(
        "<password>hunter2</password>",
        rf"{_QUOTE}?(?:\s[^<>]{{0,200}})?(?<!/)>",
        before=rf"<(?:\w+:|(?!{_HTML})\w[^<>]*={_QUOTE})?{_NAME}",
    ),
    Joint(
        'define("PASSWORD", "hunter2")',
        rf"{_QUOTE},\s*(?={_QUOTE})",
        before=rf"(?:(?:\w|\[|\), )\( ?{_QUOTE}#?|{_QUOTE}--){_NAME}",  # A call, a pair or an option.
    ),
    Joint("login --password hunter2 -v", r"[ \t]++(?!--)", before=rf"(?:(?<![\w-])-|{_COMMAND}){_NAME}"),
    Joint(
        "requirepass hunter2",
        rf"[ \t]++(?={_QUOTE}|\S*[^\s.]\s*?$)",
        before=rf"(?:^|\n)\s*{_NO_HEADING}{_NAME}",
    ),
    Joint("password    hunter2", rf"(?: +\| | {{3,}}+)(?={_LAST_WORD})", before=r"(?:^|\n)password$"),
    Joint("Using password 'hunter2'", rf"(?: is)? (?=({_QUOTE})\S.{{,200}}\1)", before=_PASSWORD),
    Joint("<td>Password</td><td>hunter2</td>", r"</t[dh]>\s*(?=<td)", before=_PASSWORD),
    Joint('.setPassword("hunter2")', rf"\((?={_QUOTE})", before=r"\.(?:set|with)_?\w+$"),
    Joint('find("password").send_keys("hunter2")', rf"{_TYPED_INTO}\((?={_QUOTE})"),
    Joint('secrets set "Password" "hunter2"', rf"{_QUOTE} (?={_QUOTE})", before=rf"\bset {_QUOTE}[\w:.-]+$"),
    Joint('.password("hunter2")', rf"(?:{_QUOTE},|\() ?(?={_QUOTE})", is_setting=False),
    Joint("Your password is: hunter2", rf" (?:is|was): ++(?={_LAST_WORD})", before=_PASSWORD),
    Joint(
        "token refreshed: hunter2-x7Kq2mZp-x7Kq2mZp",
        r" [a-z]+ed: (?=[\w.-]{20})",
        before=r"(?i)token$",
        is_setting=False,
    ),
    Joint("The password for Bob is hunter2", rf"(?:{_WHOSE_IS}|{_IS_NOW})[ \t]++", is_setting=False),
    Joint(
        "Password - hunter2",
        rf"{_AFTER_NAME}(?:[^\w\s.,!?=]{{1,3}}[ \t]++|(?<=[ \t])|(?<=>)\s*)",
        is_setting=False,
    ),
)


def find_joint(text: str, start: int, end: int) -> tuple[int, bool] | None:
    """Where the value of the name at `start:end` begins, and whether the two are surely a setting."""
    before = text[max(start - 60, 0) : end]
    for joint in JOINTS:
        if (joined := compiled(joint.pattern).match(text, end)) and re.search(joint.before, before):
            return joined.end(), joint.is_setting
    # <param value="hunter2" name="password"/>
    joined = compiled(_VALUE_THEN_NAME).search(text, max(start - 300, 0), end)
    return (joined.end(), True) if joined else None
