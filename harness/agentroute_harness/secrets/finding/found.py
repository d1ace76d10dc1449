"""A secret that a search has found, and its place in the text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

MARK = "<redacted:"
"""How every placeholder begins."""

_LINE_NUMBER = r"(?:\A|\n) *\d+[\t→]"


class Found(NamedTuple):
    """A secret, and where it stands in a text."""

    start: int
    end: int
    name: str
    """The name that it stands under, or that of its shape."""
    value: str
    """The secret itself. The text may have it escaped."""
    is_issued: bool = False
    """Whether it has the shape of a service's key, so that no person chose it."""
    is_number: bool = False
    """Whether it is digits with no quotes around them."""
    is_json_number: bool = False
    """Whether it is a number in a JSON text, where its placeholder needs quotes."""


def in_order(found: Iterable[Found]) -> tuple[Found, ...]:
    """Of secrets that overlap, the one that starts first, and then the longest."""
    kept: list[Found] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
        elif each.is_issued and each.value == kept[-1].value:
            kept[-1] = kept[-1]._replace(is_issued=True)
    return tuple(kept)


def spliced(text: str, places: Iterable[Found]) -> str:
    """`text` with the value of each of `places`, which are in order, instead of what stands there."""
    pieces: list[str] = []
    done = 0
    for place in places:
        pieces += text[done : place.start], place.value
        done = place.end
    return "".join(pieces) + text[done:]


def placed(found: Iterable[Found], written: str, start: int, escapes: str) -> Iterator[Found]:
    """Secrets found in a decoded string, at their places in the text that has it `written` at `start`.

    Each match of the pattern `escapes` stands for one character. The secrets must be in order.
    """
    remaining = re.finditer(escapes, written)
    escape, shift = next(remaining, None), 0

    def place(offset: int) -> int:
        nonlocal escape, shift
        while escape and escape.start() < offset + shift:
            shift += len(escape[0]) - 1
            escape = next(remaining, None)
        return start + offset + shift

    for each in found:
        yield each._replace(start=place(each.start), end=place(each.end), is_json_number=False)


def has_line_numbers(text: str) -> bool:
    """Whether `text` is a file as `cat -n` or a coding agent's tool shows it."""
    return bool(re.search(_LINE_NUMBER, text[:200]))


def past_line_numbers(find: Callable[[str], Iterable[Found]], text: str) -> Iterator[Found]:
    """What `find` gives for `text` without its line numbers, at its places in `text`."""
    return placed(in_order(find(re.sub(_LINE_NUMBER, "\n", text))), text, 0, _LINE_NUMBER)
