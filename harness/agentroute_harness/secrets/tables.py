"""Secrets in a column of a table: CSV, Markdown, or what a database's shell prints."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .found import Found
from .names import Kind, kind_of
from .values import is_expression, is_secret

# A comma with a space after it is in a sentence or in code.
_HEADINGS = r"""(?m)^[ |]*+"?\w[\w -]*+"? *+([,;](?! )|[|\t])(?:[\w "-]++\1?)++ *+\r?\n(?:[-+|: ]++\r?\n)?"""


def find_in_tables(text: str) -> Iterator[Found]:
    """The cells under a heading such as `password`, for as long as the rows have as many as the headings."""
    position = 0
    while headings := re.compile(_HEADINGS).search(text, position):
        position, separator = headings.end(), headings[1]
        names = [name.strip(' "') for name in headings[0].splitlines()[0].split(separator)]
        if max(map(kind_of, names)) < Kind.MAYBE or any(name.count(" ") > 2 for name in names):
            continue
        cell = rf' *+((?>"(?:[^"\n]|"")*+"|(?:[^{separator}\r\n]*[^{separator}\s])?)) *+'
        row = re.compile(re.escape(separator).join([cell] * len(names)) + r"\r?(?:\n|\Z)")
        while cells := row.match(text, position):
            position = cells.end()
            for column, name in enumerate(names, 1):
                value = cells[column].removeprefix('"').removesuffix('"')
                if kind_of(name) >= Kind.MAYBE and is_secret(name, value) and not is_expression(value):
                    start = cells.start(column) + cells[column].startswith('"')
                    yield Found(start, start + len(value), name, value.replace('""', '"'))
