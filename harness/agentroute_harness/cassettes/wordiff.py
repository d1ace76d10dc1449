"""A one-line diff, word by word, of the first place where two texts differ."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from ..text import one_line

_WORD = re.compile(r"<redacted:[\w.-]+>|\w+(?:[-:.]\w+)*|\s+|.", re.DOTALL)
_CONTEXT = 8
_COMPARED = 400
_MOST_CHANGES = 3
_LONGEST = 60


class WordDiff(NamedTuple):
    line: str
    removed: str
    added: str


def word_diff(old: str, new: str) -> WordDiff:
    shared = _shared_start(old, new)
    start, stop = max(0, shared - 2000), shared + 20_000
    return _diff_of_excerpts(old[start:stop], new[start:stop], has_lead_in=start > 0)


@lru_cache(maxsize=64)  # After an edit of the prompt, every test and case has the same difference.
def _diff_of_excerpts(old: str, new: str, *, has_lead_in: bool) -> WordDiff:
    before, after = _WORD.findall(old), _WORD.findall(new)
    first = next(
        (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b),
        min(len(before), len(after)),
    )
    skipped = max(0, first - _CONTEXT)
    before, after = before[skipped:], after[skipped:]
    is_cut = max(len(before), len(after)) > _COMPARED
    before, after = before[:_COMPARED], after[:_COMPARED]

    changes: list[list[int]] = []
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag == "equal" or (is_cut and changes and (i2 == _COMPARED or j2 == _COMPARED)):
            continue
        if changes and not "".join(before[changes[-1][1] : i1]).strip():
            changes[-1][1], changes[-1][3] = i2, j2  # A space in common does not part two changes.
        else:
            changes.append([i1, i2, j1, j2])

    line, at = "…" if skipped or has_lead_in else "", 0
    for i1, i2, j1, j2 in changes[:_MOST_CHANGES]:
        between = before[at:i1]
        if len(between) > 2 * _CONTEXT:
            between = [*between[:_CONTEXT], " … ", *between[-_CONTEXT:]]
        line += "".join(one_line(word, _LONGEST) for word in between)
        line += _marked("[-", before[i1:i2], "-]") + _marked("{+", after[j1:j2], "+}")
        at = i2
    following = before[
        at : min(at + _CONTEXT, changes[_MOST_CHANGES][0] if changes[_MOST_CHANGES:] else _COMPARED)
    ]
    line += one_line("".join(following), _LONGEST) + ("…" if at + len(following) < len(before) else "")
    i1, i2, j1, j2 = changes[0] if changes else (0, 0, 0, 0)
    return WordDiff(line, "".join(before[i1:i2]), "".join(after[j1:j2]))


def _shared_start(old: str, new: str) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _marked(opening: str, words: list[str], closing: str) -> str:
    return f"{opening}{one_line(''.join(words), _LONGEST)}{closing}" if words else ""
