"""Reading JSON as structure: each string and number in it, with the name that it goes by."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from .argument_lists import command_before
from .found import Found, in_order, placed
from .names import Kind, kind_of, singular
from .spellings import JSON_ESCAPE
from .values import is_random, is_secret_entry

KEY = "\0key"
"""The name of a mapping's key."""
AFTER_COMMAND = "\0command "
"""How the name of a command's argument begins. The rest is the command line before that argument."""

WEB_KEY_TYPE = "kty"
"""The field by which a JSON Web Key is known."""
KEYS_BY_THEIR_RECORD = {
    **dict.fromkeys(("primaryKey", "secondaryKey"), ("keyName", "secondaryKey")),  # Azure's
    **dict.fromkeys(("d", "p", "q", "dp", "dq", "qi", "k"), (WEB_KEY_TYPE,)),
}
"""Fields that hold a key, each with the other fields that show it."""

_MOST_FIELDS = 100
_STORED_TUPLE = "builtins:tuple"  # The `$type` under which a recorded function's tuple is stored.
_STRING_OR_NUMBER = r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+'
# {"Jwt": {"Key": x}}, {"password": {"default": x}}, a data frame's {"password": {"0": x}},
# {"oauth": {"a.com": x}}
_NO_NAME_OF_ITS_OWN = r"[Kk]ey|default|const|examples?|\d+|[\w.-]+\.(?:com|org|io|net)"
_COLUMN_OR_ORDER = r"(?i)(?:\w+_)?(?:id|name|user|username|email|role|at|asc|desc|password\d?)"


def find_in_json(text: str, find: Callable[[str, Any, int], Iterable[Found]]) -> list[Found] | None:
    """What `find(name, leaf, list_length)` gives for each leaf, at its place in `text`. None if no JSON.

    Nothing is found across two fields or inside an escape, so JSON stays JSON once its secrets are replaced.
    """
    tokens = re.finditer(_STRING_OR_NUMBER, text)
    secrets: list[Found] = []

    def visit(name: str, leaf: str | float, list_length: int) -> Any:
        token = next(tokens)
        found = find(name, leaf, list_length)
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
    value: Any, change: Callable[[str, Any, int], Any], name: str = "", list_length: int = 0
) -> Any:
    """A copy of JSON-like data, with `change(name, leaf, list_length)` for each key, string and number.

    `list_length` is 0 unless the leaf is an item of a list, and has that list's name. Leaves are visited in
    the order in which JSON writes them.
    """
    if isinstance(value, dict):
        return {
            change(KEY, key, 0): map_fields(item, change, _name_of(str(key), item, value, name, list_length))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        is_nested = list_length > 0 or name == _STORED_TUPLE
        return [
            map_fields(item, change, *_name_of_item(value, at, name, is_nested=is_nested))
            for at, item in enumerate(value)
        ]
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return change(name, value, list_length)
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


def _name_of_item(items: Sequence[Any], at: int, name: str, *, is_nested: bool) -> tuple[str, int]:
    """The name that an item of a list goes by, and its `list_length`."""
    before = items[at - 1] if at else None
    if isinstance(before, str):
        if before.startswith("--") and kind_of(before) and not str(items[at]).startswith("-"):
            return before, 0  # ["--password", x]
        if not kind_of(singular(name)) and not kind_of(before) and (command := command_before(items, at)):
            return AFTER_COMMAND + command, 0
        if is_nested and len(items) == 2:  # [["password", x]], unless that is a row of headings
            is_setting = kind_of(before) >= Kind.KEY and not re.fullmatch(_COLUMN_OR_ORDER, str(items[at]))
            return before, 0 if is_setting else len(items)
    return name, len(items)


def _name_of(key: str, item: Any, fields: dict[Any, Any], outer_name: str, list_length: int) -> str:
    """The name that `item` goes by. It is under `key` in `fields`, which is under `outer_name`."""
    if kind_of(outer_name) >= Kind.MAYBE and re.fullmatch(_NO_NAME_OF_ITS_OWN, key):
        return outer_name
    if (
        key == "value"
        and ("$type", _STORED_TUPLE) in islice(fields.items(), 1)
        and not kind_of(singular(outer_name))
    ):
        return _STORED_TUPLE
    if _is_key_by_its_record(key, item, fields):
        return "token"
    if key.lower() == "pass" and _has_field(fields, "fail", "FAIL", "Fail"):  # A count or a verdict.
        return ""
    one = singular(outer_name)
    is_in_secrets = isinstance(item, str) and one != outer_name and kind_of(one) >= Kind.KEY
    if key.lower().endswith("value"):  # {"name": "password", "value": x}
        names = _names_in(fields)
        if key.lower() == "value" and (is_in_secrets or not names):
            names.append(one if is_in_secrets else outer_name)
        return max(names, key=kind_of, default=key)
    # {"api_keys": {"weather": x}}. A record in a list has other random fields, such as a digest.
    is_entry = is_in_secrets and not list_length and kind_of(key) < Kind.MAYBE
    return one if is_entry and is_secret_entry(outer_name, key, item) else key


def _is_key_by_its_record(key: str, item: Any, fields: dict[Any, Any]) -> bool:
    """Whether the other fields show that `item` is a key. Any other `primaryKey`, say, is a table's."""
    is_possible = key in KEYS_BY_THEIR_RECORD and isinstance(item, str) and is_random(item)
    return is_possible and _has_field(fields, *KEYS_BY_THEIR_RECORD[key])


def _has_field(fields: dict[Any, Any], *names: str) -> bool:
    return any(field in names for field, _ in islice(fields.items(), _MOST_FIELDS))


def _names_in(fields: dict[Any, Any]) -> list[str]:
    """What a record's fields say that its value is."""
    return [
        item
        for key, item in islice(fields.items(), _MOST_FIELDS)
        if (isinstance(item, str) and str(key).lower().endswith(("name", "key")))
        or (key, item) == ("type", "password")
    ]
