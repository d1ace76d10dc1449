"""Finding the secrets in a text, by what the text alone shows. JSON is read as structure."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .found import Found, in_order, placed
from .labelled import find_cookies, find_labelled, find_names
from .names import Kind, is_cookie_name, kind_of, singular
from .shapes import find_by_place, find_by_shape
from .spellings import JSON_ESCAPE
from .tables import find_in_tables
from .values import SCHEME, is_random, is_secret, is_secret_item

KEY = "\0key"
"""The name that `map_fields` gives a mapping's key."""

_SHORTEST_TEXT = 7  # As in `pw=1234`.
_MOST_REMEMBERED = 10_000
_ATTACHMENT = r"data:[\w.+/-]+;base64,[A-Za-z0-9+/=]*+"
_NO_NAME_OF_ITS_OWN = r"[Kk]ey|[\w.-]+\.(?:com|org|io|net)"  # {"Jwt": {"Key": x}}, {"oauth": {"a.com": x}}
_STRING_OR_NUMBER = r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+'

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


def _search(text: str) -> tuple[Found, ...]:
    if re.fullmatch(_ATTACHMENT, text):
        return ()
    ascii_text = text.encode("ascii", "replace")
    lowered = ascii_text.lower()
    unlabelled = [*find_by_place(text, lowered), *find_by_shape(text, ascii_text)]
    # Most text ends here, JSON included, without being parsed. Its escapes may hide a URL or a command.
    if not (unlabelled or any(find_names(text, lowered))):
        unescaped = text.replace('\\"', '"').replace("\\/", "/")
        if unescaped == text or not any(find_by_place(unescaped, lowered.replace(b"\\", b""))):
            return ()
    in_json = find_in_json(text, find_in_field)
    return in_order(
        [*find_labelled(text), *find_in_tables(text), *unlabelled] if in_json is None else in_json
    )


def find_in_field(name: str, value: str | float, is_item: bool = False) -> tuple[Found, ...]:
    """The secrets in the value of a field, or in an item of the list that is its value."""
    if not isinstance(value, str):
        digits = str(value)
        is_pin = kind_of(name) >= Kind.KEY and digits.isdecimal() and is_secret(name, digits)
        return (Found(0, len(digits), name, digits, is_number=True),) if is_pin else ()
    if is_item:
        if is_secret_item(name, value):
            return (Found(0, len(value), singular(name), value),)
    elif kind_of(name) >= Kind.MAYBE and not _holds_fields(name, value):
        start = scheme.end() if (scheme := re.match(rf"{SCHEME}(?=\S+$)", value)) else 0
        if kind_of(name) < Kind.PASSWORD and " " in value[start:]:  # Words about a credential, which stay.
            words = (word for word in re.finditer(r"[\w+/=-]{16,}", value) if is_random(word[0]))
            return in_order([*(Found(*word.span(), name, word[0]) for word in words), *find_secrets(value)])
        if is_secret(name, value[start:]):
            return (Found(start, len(value), name, value[start:]),)
    return tuple(find_cookies(value)) if is_cookie_name(name) else find_secrets(value)


def _holds_fields(name: str, value: str) -> bool:
    """Whether this is AWS's `SecretString` with a JSON object in it, which its reader will parse."""
    return name == "SecretString" and isinstance(parse_json(value), dict)


def find_in_json(text: str, find: Callable[[str, Any, bool], Iterable[Found]]) -> list[Found] | None:
    """What `find(name, leaf, is_item)` gives for each leaf, at its place in `text`. None if that is no JSON.

    Nothing is found across two fields or inside an escape, so JSON stays JSON once its secrets are replaced.
    """
    tokens = re.finditer(_STRING_OR_NUMBER, text)
    secrets: list[Found] = []

    def visit(name: str, leaf: str | float, is_item: bool) -> Any:
        token = next(tokens)
        found = find(name, leaf, is_item)
        if found and isinstance(leaf, str):
            secrets.extend(placed(in_order(found), token[0][1:], token.start() + 1, JSON_ESCAPE))
        elif found:
            secrets.extend(
                each._replace(start=token.start(), end=token.end(), is_json_number=True) for each in found
            )
        return leaf

    try:
        if (parsed := parse_json(text)) is not None:
            map_fields(parsed, visit)
            return secrets
    except RecursionError:
        pass  # Too deep to walk, so it is searched as text.
    return None


def map_fields(
    value: Any, change: Callable[[str, Any, bool], Any], name: str = "", is_item: bool = False
) -> Any:
    """A copy of JSON-like data, with `change(name, leaf, is_item)` in place of each key, string and number.

    Leaves are visited in the order in which JSON writes them.
    """
    if isinstance(value, dict):
        return {
            change(KEY, key, False): map_fields(item, change, _name_of(str(key), value, name))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [
            map_fields(item, change, *_name_of_item(value, at, name, is_item))
            for at, item in enumerate(value)
        ]
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return change(name, value, is_item)
    return value


def parse_json(text: str) -> Any:
    """The object, list or string that `text` holds, or None if it is no JSON."""
    if not re.match(r'\s*[\[{"]', text):
        return None
    try:
        return json.loads(text, object_pairs_hook=_JsonObject, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None


class _JsonObject(dict[str, Any]):
    """An object whose `items` are all that its text has, even where a key is repeated."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        self._pairs = pairs

    def items(self) -> Any:
        return self._pairs


def _name_of_item(items: Sequence[Any], at: int, name: str, is_in_a_list: bool) -> tuple[str, bool]:
    """The name that an item goes by, and whether it is that of a list: `["--password", x]`, `[[name, x]]`."""
    before = items[at - 1] if at else None
    if isinstance(before, str) and before.startswith("--") and not str(items[at]).startswith("-"):
        return before, False
    return before if isinstance(before, str) and is_in_a_list and len(items) == 2 else name, True


def _name_of(key: str, fields: dict[Any, Any], outer_name: str) -> str:
    """The name that a field's value goes by. That of `value` is in the `name` beside it, or further out."""
    if kind_of(outer_name) >= Kind.MAYBE and re.fullmatch(_NO_NAME_OF_ITS_OWN, key):
        return outer_name
    if not key.lower().endswith("value"):
        return key
    names = (item for field, item in fields.items() if str(field).lower().endswith(("name", "key")))
    return next((name for name in names if isinstance(name, str)), outer_name if len(key) == 5 else key)
