"""The ways in which a secret is escaped inside JSON, a URL or XML."""

from __future__ import annotations

import base64
import html
import json
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote, unquote_plus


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


def escape_used(written: str, value: str) -> str | None:
    """The name of the escape that writes `value` as `written`: empty for none, and None if unknown."""
    return next((how for how in ("", *ESCAPES) if unescape(written, how) == value), None)


@lru_cache(maxsize=256)
def spellings(value: str) -> dict[str, str]:
    """Each common way of writing `value`, with the name of its escape."""
    in_ascii = json.dumps(value)[1:-1]
    found = {value: ""}
    variants = (
        (in_ascii, "json"),
        (in_ascii.replace("/", "\\/"), "json"),
        (_to_json(in_ascii), "json2"),
        (quote(value, errors="replace"), "url"),
        (html.escape(value, quote=False), "xml"),
    )
    for written, how in (*((escape(value, how), how) for how in ESCAPES), *variants):
        found.setdefault(written, how)
    return found
