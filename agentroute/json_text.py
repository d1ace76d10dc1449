"""Parsing JSON that a server, a model or a file supplied, and writing it for people to read.

Python's parser accepts nesting that is deep enough to overflow the stack of any code that then walks the
result. So the depth is limited once, here, and no later step needs to look out for a `RecursionError`.
"""

from __future__ import annotations

import json
from typing import Any

from .limits import PastLimit

MAX_DEPTH = 100

_DECODER = json.JSONDecoder()


def load_json(text: str | bytes, *, limit: int = MAX_DEPTH, **options: Any) -> Any:
    """Like `json.loads`, but every fault of `text` is a ValueError, too deep a nesting included."""
    try:
        value = json.loads(text, **options)
    except RecursionError:
        raise _too_deep(limit) from None
    if len(text) > 2 * limit:  # Each level takes two brackets.
        check_depth(value, limit)
    return value


def json_at(text: str, start: int = 0) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends. It raises as `load_json` does."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise _too_deep(MAX_DEPTH) from None
    check_depth(value)
    return value, end


def readable_json(value: Any, **options: Any) -> str:
    """Like `json.dumps`, but only half a surrogate pair, which UTF-8 cannot hold, is written as an escape."""
    return json.dumps(value, ensure_ascii=False, **options).encode(errors="backslashreplace").decode()


def check_depth(value: Any, limit: int = MAX_DEPTH) -> None:
    """Raise ValueError if the lists and dicts in `value` nest more than `limit` deep."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        if not level:
            return
        members = [holder.values() if isinstance(holder, dict) else holder for holder in level]
        level = [item for items in members for item in items if isinstance(item, (dict, list))]
    if level:
        raise _too_deep(limit)


def _too_deep(limit: int) -> ValueError:
    return PastLimit(f"it nests deeper than the limit of {limit} levels")
