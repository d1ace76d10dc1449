"""Finding the secrets in a text, by what the text alone shows. JSON is read as structure."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .forms import find_forms, hints_at_form
from .found import Found
from .labelled import find_cookies, find_labelled, find_names, is_secret_item
from .names import Kind, is_cookie_name, kind_of, singular
from .shapes import find_key_shapes
from .values import SCHEME, is_random, is_secret

_SHORTEST_TEXT = 7  # As in `pw=1234`.
_MOST_REMEMBERED = 10_000
_ATTACHMENT = r"data:[\w.+/-]+;base64,[A-Za-z0-9+/=]*+"
JSON_STRING_OR_NUMBER = r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+'
_JSON_ESCAPE = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\."

_searched: dict[tuple[int, int], tuple[Found, ...]] = {}


def find_secrets(text: str) -> tuple[Found, ...]:
    """The secrets in `text`, in order. A prompt that many tests share is searched once a process."""
    if len(text) < _SHORTEST_TEXT:
        return ()
    key = len(text), hash(text)  # Not the text itself, which may be megabytes that are needed no more.
    found = _searched.get(key)
    if found is None:
        if len(_searched) >= _MOST_REMEMBERED:
            _searched.clear()
        found = _searched[key] = _search(text)
    return found


def find_in_field(name: str, value: str | float, is_item: bool = False) -> tuple[Found, ...]:
    """The secrets in the value of a field, or in an item of the list that is its value."""
    if not isinstance(value, str):
        digits = str(value)
        is_pin = kind_of(name) >= Kind.KEY and digits.isdecimal() and is_secret(name, digits)
        return (Found(0, len(digits), name, digits, is_number=True),) if is_pin else ()
    if is_item:
        if is_secret_item(name, value):
            return (Found(0, len(value), singular(name), value),)
    elif kind_of(name) >= Kind.MAYBE:
        start = scheme.end() if (scheme := SCHEME.match(value)) else 0
        if kind_of(name) < Kind.PASSWORD and " " in value[start:]:  # Words about a credential, which stay.
            words = (word for word in re.finditer(r"[\w+/=-]{16,}", value) if is_random(word[0]))
            return in_order([*(Found(*word.span(), name, word[0]) for word in words), *find_secrets(value)])
        if is_secret(name, value[start:]):
            return (Found(start, len(value), name, value[start:]),)
    if is_cookie_name(name):
        return tuple(find_cookies(value))
    return find_secrets(value)


def map_fields(
    value: Any, change: Callable[[str, Any, bool], Any], name: str = "", is_item: bool = False
) -> Any:
    """A copy of JSON-like data, with `change(name, leaf, is_item)` in place of each key, string and number.

    Leaves are visited in the order in which JSON writes them. A key has no name.
    """
    if isinstance(value, dict):
        return {
            change("", key, False): map_fields(item, change, _name_of(str(key), value, name))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [map_fields(item, change, name, is_item=True) for item in value]
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return change(name, value, is_item)
    return value


def parse_json(text: str) -> Any:
    """The object, list or string that `text` holds, or None if it is no JSON or repeats a key."""
    if not re.match(r'\s*[\[{"]', text):
        return None
    try:
        return json.loads(text, object_pairs_hook=_unique_keys, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None


def in_order(found: Iterable[Found]) -> tuple[Found, ...]:
    """Of secrets that overlap, the one that starts first, and then the longest."""
    kept: list[Found] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
        elif each.is_issued and each.value == kept[-1].value:
            kept[-1] = kept[-1]._replace(is_issued=True)
    return tuple(kept)


def _search(text: str) -> tuple[Found, ...]:
    if re.fullmatch(_ATTACHMENT, text):
        return ()
    ascii_text = text.encode("ascii", "replace")
    lowered = ascii_text.lower()
    unlabelled = [*find_forms(text, lowered), *find_key_shapes(text, ascii_text)]
    # Most text ends here, JSON included, without being parsed. Escapes may hide a form from the search above.
    may_hide_form = (b"\\/" in lowered or b'\\"' in lowered) and hints_at_form(lowered)
    if not (unlabelled or may_hide_form or any(find_names(text, lowered))):
        return ()
    if (parsed := parse_json(text)) is not None:
        try:
            return tuple(_find_in_json(text, parsed))
        except RecursionError:
            pass  # Too deep to walk, so it is searched as text.
    return in_order([*find_labelled(text, lowered), *unlabelled])


def _find_in_json(text: str, parsed: Any) -> list[Found]:
    """Walks the data and its text in step, so that a secret is cut out and all else stays byte for byte."""
    tokens = re.finditer(JSON_STRING_OR_NUMBER, text)
    secrets: list[Found] = []

    def visit(name: str, leaf: str | float, is_item: bool) -> Any:
        token = next(tokens)
        if found := find_in_field(name, leaf, is_item):
            secrets.extend(_placed_in(token, found))
        return leaf

    map_fields(parsed, visit)
    return secrets


def _placed_in(token: re.Match[str], secrets: tuple[Found, ...]) -> Iterator[Found]:
    """Secrets found in a JSON string or number, at their places in the text around it."""
    shift = token.start() + (1 if token[0].startswith('"') else 0)
    escapes = re.compile(_JSON_ESCAPE).finditer(token.string, *token.span())
    escape = next(escapes, None)

    def place(offset: int) -> int:
        nonlocal shift, escape
        while escape and escape.start() < offset + shift:  # Each escape stands for one character.
            shift += len(escape[0]) - 1
            escape = next(escapes, None)
        return offset + shift

    for found in secrets:
        yield found._replace(start=place(found.start), end=place(found.end))


def _name_of(key: str, fields: dict[Any, Any], outer_name: str) -> str:
    """The name that a field's value goes by. That of `value` is in the `name` beside it, or further out."""
    if key.lower() not in ("value", "parametervalue"):
        return key
    names = (item for field, item in fields.items() if str(field).lower() in ("name", "key", "parameterkey"))
    return next((name for name in names if isinstance(name, str)), outer_name)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("A key is repeated.")
    return fields
