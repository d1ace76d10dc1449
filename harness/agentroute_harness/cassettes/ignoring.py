"""Following a name that `ignore` covers, such as a temporary path, from a request into the model's reply."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from ..secrets import MARK
from ..secrets.finding.spellings import escape

_NAME = r"[\w./\\:~-]*\w"
_REACH = 300
_LAST_PATH = re.compile(r"""(?s:.*)(?<![^\s"'`(=,:<>[])((?:/|[A-Z]:\\)[^\n"']*)""")
# A model computes with a date or a number, so to change only its copies would spoil the reply.
_QUANTITY = r"[\d:./TZ_-]+|[^\W\d]+|\d+[^\W\d]{1,3}"
_SHORTEST_NAME = 6


def renamed(recorded: str, live: str, ignore: Sequence[re.Pattern[str]]) -> Iterator[tuple[str, str]]:
    """Each path or id that `ignore` covers in `recorded`, with the one that `live` has in its place."""
    for pattern in ignore:
        # A secret on one side is a placeholder on the other, and the pattern may match inside either.
        olds, news = list(pattern.finditer(recorded)), list(pattern.finditer(live))
        if len(olds) != len(news):
            continue
        for old, new in zip(olds, news, strict=True):
            if old[0] == new[0]:
                continue
            was, now = _names_at(old), _names_at(new)
            if len(was) == len(now):
                for pair in zip(was, now, strict=True):
                    yield from _differences(*pair)
            # A path may hold spaces and other characters at which a name ends.
            if (old_path := _path_to(old)) and (new_path := _path_to(new)):
                yield old_path, new_path


def rename(text: str, names: Mapping[str, str]) -> str:
    """`text` with each of the keys of `names` that stands as a whole word replaced by its value."""
    present = {
        written: written_anew
        for old, new in names.items()
        if not old.startswith(MARK)
        for written, written_anew in zip(_spellings(old), _spellings(new), strict=True)
        if written in text
    }
    if not present:
        return text
    any_name = "|".join(map(re.escape, sorted(present, key=len, reverse=True)))
    return re.sub(rf"(?:(?<![^\W_])|(?<=\\n))(?:{any_name})(?![^\W_])", lambda old: present[old[0]], text)


def _spellings(name: str) -> tuple[str, ...]:
    return json.dumps(name)[1:-1], name, escape(name, "json")


def _path_to(ignored: re.Match[str]) -> str | None:
    """The absolute path that an ignored text is in, from its root to the end of that text's word."""
    text, start, end = ignored.string, ignored.start(), ignored.end()
    after = re.split(r"\W", text[end : end + _REACH], maxsplit=1)[0]
    path = _LAST_PATH.fullmatch(text[max(start - _REACH, 0) : end] + after)
    return path[1] if path and _is_name(path[1]) else None


def _names_at(ignored: re.Match[str]) -> list[str]:
    """The names that an ignored text is made of, or is a part of, as `pytest-7` is of a path."""
    text, start, end = ignored.string, ignored.start(), ignored.end()
    before = re.split(r"[^\w./\\:~-]|\\n(?=/)", text[max(start - _REACH, 0) : start])[-1]
    after = re.split(r"[^\w.-]", text[end : end + _REACH], maxsplit=1)[0]
    # In JSON, a path's backslashes are doubled.
    return [name.replace("\\\\", "\\") for name in re.findall(_NAME, before + ignored[0] + after)]


def _differences(old: str, new: str) -> Iterator[tuple[str, str]]:
    """What differs of two names. Of a path, the model may also pass on the last part alone."""
    if old != new:
        old, new = _without_common_end(old, new)
        last_parts = re.split(r"[/\\]", old)[-1], re.split(r"[/\\]", new)[-1]
        yield from (pair for pair in ((old, new), last_parts) if _is_name(pair[0]))
        if old.count("/") == new.count("/") > 0:  # The folder may have a new name, as well as its file.
            yield from _differences(old.rpartition("/")[0], new.rpartition("/")[0])


def _without_common_end(old: str, new: str) -> tuple[str, str]:
    """The folders that differ, so that the model may name another file in them."""
    old_parts, new_parts = re.split(r"(?=[/\\])", old), re.split(r"(?=[/\\])", new)
    while len(old_parts) > 1 and len(new_parts) > 1 and old_parts[-1] == new_parts[-1]:
        del old_parts[-1], new_parts[-1]
    return "".join(old_parts), "".join(new_parts)


def _is_name(text: str) -> bool:
    return len(text) >= _SHORTEST_NAME and "redacted:" not in text and not re.fullmatch(_QUANTITY, text)
