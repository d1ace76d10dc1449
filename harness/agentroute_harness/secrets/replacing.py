"""Writing placeholders into a text so that it keeps its form: JSON stays JSON."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from .found import Found
from .placeholders import PLACEHOLDER, Placeholder
from .search import JSON_STRING_OR_NUMBER, in_order, parse_json
from .spellings import escape_used


def with_placeholders(text: str, secrets: Iterable[Found], placeholders: Mapping[str, Placeholder]) -> str:
    """`text` with each of `secrets` replaced by the placeholder of its value."""
    # A placeholder that is there already stays whole, even if a secret reads like its label.
    present = [Found(*kept.span(), "", "") for kept in PLACEHOLDER.finditer(text)]
    places = [found for found in in_order([*present, *secrets]) if found.value]
    numbers = _json_numbers(text) if any(found.value.isdecimal() for found in places) else {}
    pieces: list[str] = []
    done = 0
    for found in places:
        number = numbers.get(found.start)
        if number and number != (found.start, found.end):
            continue  # Only some digits of another number.
        how = escape_used(text[found.start : found.end], found.value) or ""
        written = str(
            replace(placeholders[found.value], escape=how, is_number=found.is_number or bool(number))
        )
        pieces += text[done : found.start], f'"{written}"' if number else written
        done = found.end
    return "".join(pieces) + text[done:]


def _json_numbers(text: str) -> dict[int, tuple[int, int]]:
    """If `text` is JSON: for each position in a number, the span of that number."""
    if parse_json(text) is None:
        return {}
    spans = (token.span() for token in re.finditer(JSON_STRING_OR_NUMBER, text) if token[0][0] != '"')
    return {position: span for span in spans for position in range(*span)}
