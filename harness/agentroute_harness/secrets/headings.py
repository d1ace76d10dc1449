"""Secrets under a heading that names them: that of a table's column, or of a section in TOML or INI."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .code import is_expression
from .found import Found
from .names import Kind, kind_of, singular
from .patterns import compiled
from .values import is_secret, is_secret_entry

_SEPARATOR = r"[,;](?! )|[|\t]"  # A comma with a space after it is in a sentence or in code.
_RULED_LINE = r"[-+|: ]++\r?\n"
_HEADINGS = rf'^[ |]*+"?\w[\w -]*+"? *+({_SEPARATOR})(?:[\w "-]++\1?)++ *+\r?\n(?:{_RULED_LINE})?'

_SECTION_LINE = r"""[ \t]*+(?:[\w.@"'-]++ *+=.*+|[#;].*+|\r?$)\n?"""  # An entry, a comment or nothing.
_SECTION = rf"\[([\w.-]++)\]\r?\n((?:{_SECTION_LINE})*)"
_ENTRY = r"""^[ \t]*+["']?([\w.@-]++)["']? *+= *+["']?([^\s"']++)"""

_INSERT = r"""(?i)\(([\w`"\[\], \t\r\n]{1,2000}+)\)\s*+VALUES(?=\s*+\()"""
_SQL_VALUE = r"\s*+(?:N?'((?:[^'\\]|''|\\.)*+)'[\w:]*+|(?:[^,'()]|\([^()]*+\))++)\s*+"


def find_in_tables(text: str) -> Iterator[Found]:
    """The cells under a heading such as `password`, in CSV, Markdown or what a database's shell prints."""
    position = 0
    while headings := compiled(_HEADINGS).search(text, position):
        position, separator = headings.end(), headings[1]
        names = [name.strip(' "') for name in headings[0].splitlines()[0].split(separator)]
        if max(map(kind_of, names)) < Kind.MAYBE or any(name.count(" ") > 2 for name in names):
            continue
        cell = rf' *+((?>"(?:[^"\n]|"")*+"|(?:[^{separator}\r\n]*[^{separator}\s])?)) *+'
        row = re.compile(re.escape(separator).join([cell] * len(names)) + r"\r?(?:\n|\Z)")
        # The table goes on for as long as its rows have a cell for each heading.
        while cells := row.match(text, position):
            position = cells.end()
            for column, name in enumerate(names, 1):
                value = cells[column].removeprefix('"').removesuffix('"')
                if kind_of(name) >= Kind.MAYBE and is_secret(name, value) and not is_expression(value):
                    start = cells.start(column) + cells[column].startswith('"')
                    yield Found(start, start + len(value), name, value.replace('""', '"'))


def find_in_inserts(text: str) -> Iterator[Found]:
    """The quoted values that an SQL `INSERT` gives a column such as `password`."""
    for columns in compiled(_INSERT).finditer(text):
        names = [name.strip().strip('`"[]') for name in columns[1].split(",")]
        if max(map(kind_of, names)) < Kind.MAYBE:
            continue
        row, position = re.compile(rf",?\s*+\({','.join([_SQL_VALUE] * len(names))}\)"), columns.end()
        while cells := row.match(text, position):
            position = cells.end()
            for column, name in enumerate(names, 1):
                if cells[column] and kind_of(name) >= Kind.MAYBE and is_secret(name, cells[column]):
                    yield Found(*cells.span(column), name, cells[column].replace("''", "'"))


def find_in_sections(text: str) -> Iterator[Found]:
    """The values in a section such as `[pypi-token]` or `[passwords]`, whose entries name their owners."""
    for section in compiled(_SECTION).finditer(text):
        for entry in compiled(_ENTRY).finditer(text, *section.span(2)):
            if is_secret_entry(section[1], owner=entry[1], value=entry[2]):
                yield Found(*entry.span(2), singular(section[1]), entry[2])
