"""The media types of a multipart form's parts, as they are stored and compared.

Some clients guess a file's type from its name, by a table that differs between machines. So one guess matches
another.
"""

from __future__ import annotations

import mimetypes

from ..providers.content import FormPart
from ..transcript.model import Exchange

_GUESSED = " (by its name)"


def part_types(parts: list[FormPart]) -> list[str]:
    """In the order of the parts' names, since a form's own order plays no part in matching."""
    return [_described(part) for part in sorted(parts, key=lambda part: part.name)]


def changed_part_type(recorded: Exchange, live: Exchange) -> tuple[str, str] | None:
    """The first type that differs, as it was and as it is. An import or an older recording fits any."""
    for old, new in zip(recorded.get("part_types", ()), live.get("part_types", ()), strict=False):
        are_guesses = old.endswith(_GUESSED) and new.endswith(_GUESSED)
        if not are_guesses and old.removesuffix(_GUESSED) != new.removesuffix(_GUESSED):
            return old, new
    return None


def _described(part: FormPart) -> str:
    filename = part.stored.get("filename")
    if filename and part.media_type == (mimetypes.guess_type(filename)[0] or "application/octet-stream"):
        return part.media_type + _GUESSED
    return part.media_type or "none"
