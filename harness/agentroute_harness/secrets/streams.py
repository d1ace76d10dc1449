"""Secrets that are split over the events of a stream: server-sent events, or lines of JSON."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

from .finding.found import Found, spliced
from .finding.structure import KEY, find_in_json

_EVENT = r"(?m)^(?:data: ?(?P<data>[^\r\n]+)|(?P<line>\{[^\r\n]*\}))"
# Fields that carry one text in pieces, and not a record each.
_RUNNING_TEXT = r"(?i)data|delta|text|content|token|chunk|response|completion|answer|output|arguments|partial"


def without_split_secrets(stream: str, placeholders: Callable[[str, bool], list[Found]]) -> str:
    """`stream` with a secret's placeholder in the event where the secret began, and with its rest taken out.

    The pieces that the events have in one field are joined. `placeholders(joined, is_running_text)` gives the
    place of each secret in that, with its placeholder for a value.
    """
    fields: defaultdict[str, list[Found]] = defaultdict(list)
    for piece in _pieces(stream):
        fields[piece.name].append(piece)
    changed: list[Found] = []
    for name, pieces in fields.items():
        texts = [piece.value for piece in pieces]
        is_running_text = bool(re.search(_RUNNING_TEXT, name)) or any(
            text != text.strip(" ") for text in texts
        )
        secrets = placeholders("".join(texts), is_running_text) if len(pieces) > 1 else []
        for piece, text in zip(pieces, _cut_again(texts, secrets), strict=True):
            if text != piece.value:
                changed.append(piece._replace(value=text if name == "data:" else json.dumps(text)[1:-1]))
    return spliced(stream, sorted(changed))


def _pieces(stream: str) -> Iterator[Found]:
    """Each string in each event, under the name of its field."""

    def whole(name: str, leaf: Any, list_length: int) -> list[Found]:
        return [Found(0, len(leaf), name, leaf)] if isinstance(leaf, str) and name != KEY else []

    for event in re.finditer(_EVENT, stream):
        start, data = event.start(event.lastindex or 0), event[event.lastindex or 0]
        strings = find_in_json(data, whole)
        if strings is None and event["data"] not in (None, "[DONE]"):
            yield Found(start, event.end(), "data:", data)
        for string in strings or ():
            yield string._replace(start=start + string.start, end=start + string.end)


def _cut_again(texts: list[str], secrets: list[Found]) -> Iterator[str]:
    """`texts` with the secrets replaced, whose places are those in all of them joined."""
    joined, position, remaining = "".join(texts), 0, secrets[::-1]
    for end in accumulate(map(len, texts)):
        text = ""
        while remaining and remaining[-1].start < end:
            secret = remaining.pop()
            text += joined[position : secret.start] + secret.value
            position = secret.end
        yield text + joined[position:end]
        position = max(position, end)
