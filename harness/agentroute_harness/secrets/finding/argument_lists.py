"""Commands that are written as a list of arguments, as in `["mysql", "-phunter2"]`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from .found import Found, placed
from .patterns import compiled
from .shapes import find_by_place
from .spellings import STRING_ESCAPE, decode_string

_MOST_ARGUMENTS = 40
_ARGUMENT = r"""(?:"(?:[^"\\\n]|\\.){0,500}+"|'(?:[^'\\\n]|\\.){0,500}+')"""
_LIST = rf"[\[(]\s*+{_ARGUMENT}(?:,\s*+{_ARGUMENT}){{1,{_MOST_ARGUMENTS}}}+"


def command_before(items: Sequence[Any], at: int) -> str:
    """The command line up to the item `at`. It is empty unless that item is an option, or follows one."""
    if not 0 < at < _MOST_ARGUMENTS or not all(isinstance(item, str) for item in items[: at + 1]):
        return ""
    is_near_an_option = items[at - 1].startswith("-") or items[at].startswith("-")
    return " ".join(item[:200] for item in items[:at]) if is_near_an_option else ""


def find_in_argument(command: str, argument: str) -> Iterator[Found]:
    """The secrets that `argument` shows when it comes next in `command`."""
    quote = _quote_for(argument)
    start = len(f"{command} {quote}")
    for found in find_by_place(f"{command} {quote}{argument}{quote}"):
        if start <= found.start and found.end <= start + len(argument):
            yield found._replace(start=found.start - start, end=found.end - start)


def find_in_argument_lists(text: str) -> Iterator[Found]:
    """The secrets in each such list that `text` has, in JSON, Python or the like."""
    if '"-' not in text and "'-" not in text:
        return
    for listed in compiled(_LIST).finditer(text):
        strings = list(re.finditer(_ARGUMENT, listed[0]))
        arguments = [decode_string(string[0][1:-1]) for string in strings]
        for at, string in enumerate(strings):
            if command := command_before(arguments, at):
                found = sorted(find_in_argument(command, arguments[at]))
                yield from placed(found, string[0][1:], listed.start() + string.start() + 1, STRING_ESCAPE)


def _quote_for(argument: str) -> str:
    """The quote that a command line needs around `argument`, or "" if it needs none."""
    if " " in argument or '"' in argument:
        return "'"
    return '"' if "'" in argument else ""
