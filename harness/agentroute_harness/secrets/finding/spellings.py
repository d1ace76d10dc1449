"""The ways in which a secret is escaped inside JSON, a URL or XML."""

from __future__ import annotations

import base64
import html
import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote, unquote_plus

JSON_ESCAPE = (
    r"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]"""
)
STRING_ESCAPE = (
    rf"""{JSON_ESCAPE}|\\x[0-9a-fA-F]{{2}}|&(?:amp|lt|gt|quot|apos|#x2[2-7]|#3[4-9]);|'"'"'|'\\''|\\'"""
)
"""One character of a quoted string, as JSON, YAML, Python, XML or a shell may write it."""


def decode_string(written: str) -> str:
    """What a quoted string stands for, in whichever of those languages it is."""

    def character(escape: re.Match[str]) -> str:
        if escape[0].endswith("'"):
            return "'"
        return html.unescape(escape[0]) if escape[0][0] == "&" else _from_json(escape[0].replace("x", "u00"))

    return re.sub(STRING_ESCAPE, character, written)


class Encoding(NamedTuple):
    """One way of escaping a whole text, which hides what joins its names to their values."""

    example: str
    """Its value is `hunter2`."""
    sign: str
    """A pattern for what a text has, if it may hold a setting that was escaped in this way."""
    escape: str
    """A pattern for one escaped character."""
    decode: Callable[[str], str]


ENCODINGS = (
    Encoding(r"{\"password\":\"hunter2\"}", r'\\"', STRING_ESCAPE, decode_string),
    Encoding(
        "{&quot;password&quot;:&quot;hunter2&quot;}", "&(?:quot|#34|#x22);", STRING_ESCAPE, decode_string
    ),
    Encoding(
        "next=%2Flogin%3Fpassword%3Dhunter2%26page%3D1",
        "%3[ADad]",
        "%[0-9A-Fa-f]{2}",
        lambda text: unquote(text, "latin-1"),  # So that each escape gives one character.
    ),
)


def _to_json(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _from_json(written: str) -> str:
    return str(json.loads(f'"{written}"'))


def _to_base64(value: str) -> str:
    return base64.b64encode(value.encode(errors="replace")).decode()


_Convert = Callable[[str], str]
ESCAPES: dict[str, tuple[_Convert, _Convert]] = {
    "json": (_to_json, _from_json),
    "json2": (lambda value: _to_json(_to_json(value)), lambda written: _from_json(_from_json(written))),
    "url": (lambda value: quote(value, safe="", errors="replace"), unquote),
    "form": (lambda value: quote_plus(value, errors="replace"), unquote_plus),
    "xml": (html.escape, html.unescape),
    "base64": (_to_base64, lambda written: base64.b64decode(written).decode()),
    "other": (str, decode_string),
}
"""By name: how to write a value, and how to read it back. `json2` is JSON inside a JSON string."""


def escape(value: str, how: str) -> str:
    """`value` as the escape named `how` writes it. With no name, as it is."""
    return ESCAPES[how][0](value) if how else value


def unescape(written: str, how: str) -> str:
    """The reverse of `escape`. What that could not have written stays as it is."""
    try:
        return ESCAPES[how][1](written) if how else written
    except ValueError:
        return written


def escape_used(written: str, value: str) -> str:
    """The name of the escape that writes `value` as `written`, which is empty for none."""
    return next((how for how in ("", *ESCAPES) if unescape(written, how) == value), "other")


@lru_cache(maxsize=256)
def spellings(value: str) -> dict[str, str]:
    """Each common way of writing `value`, with the name of its escape."""
    in_ascii = json.dumps(value)[1:-1]
    found = {value: ""}
    variants = (
        (in_ascii, "json"),
        (in_ascii.replace("/", "\\/"), "json"),
        (_to_json(in_ascii), "json2"),
        (_to_json(_to_json(in_ascii)), "other"),
        (quote(value, errors="replace"), "url"),
        (html.escape(value, quote=False), "xml"),
    )
    for written, how in (*((escape(value, how), how) for how in ESCAPES), *variants):
        found.setdefault(written, how)
    return found
