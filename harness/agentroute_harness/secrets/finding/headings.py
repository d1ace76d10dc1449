"""Secrets under a heading that names them: that of a table's column, or of a section in TOML or INI."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from .code import is_expression, is_in_code
from .found import Found
from .names import Kind, kind_of, singular
from .patterns import compiled
from .values import SHORTEST_PIN, is_secret, is_secret_entry

_SEPARATOR = r"[,;](?! )|[|\t]"  # A comma with a space after it is in a sentence or in code.
_RULED_LINE = r"[-+|: ]++\r?\n"
_HEADINGS = rf'^[ |,]*+"?\w[\w -]*+"? *+({_SEPARATOR})(?:[\w "-]++\1?)++ *+\r?\n(?:{_RULED_LINE})?'
# A data frame may have a line for the name of its index.
_SPACED_HEADINGS = (
    r"^( *+[A-Za-z_][\w.-]*+(?: ++[A-Za-z_][\w.-]*+)*+)[ \\]*+\r?\n(?:(-[- ]++)\r?\n|\w++ ++\r?\n)?"
)
_LONGEST_ROW = 1000
_ACCOUNT_HEADING = r"(?i)user|login|e-?mail|account|host"

_SECTION_LINE = r"""[ \t]*+(?:[\w.@"'-]++ *+=.*+|[#;].*+|\r?$)\n?"""  # An entry, a comment or nothing.
_SECTION = rf"\[([\w.-]++)\]\r?\n((?:{_SECTION_LINE})*)"
_ENTRY = r"""^[ \t]*+["']?([\w.@-]++)["']? *+= *+["']?([^\s"']++)"""

_INSERT = r"""(?i)\(([\w`"\[\], \t\r\n]{1,2000}+)\)\s*+VALUES(?=\s*+\()"""
_SQL_VALUE = r"\s*+(?:N?'((?:[^'\\]|''|\\.)*+)'[\w:]*+|(?:[^,'()]|\([^()]*+\))++)\s*+"


def find_under_headings(text: str) -> Iterator[Found]:
    """The secrets in the tables, the SQL `INSERT` statements and the sections of `text`."""
    for cell in chain(_separated_cells(text), _aligned_cells(text), _inserted_cells(text)):
        is_count = cell.value.isdecimal() and len(cell.value) < SHORTEST_PIN
        if kind_of(cell.name) < Kind.MAYBE or is_count or cell.name == "SECRET":  # As kubectl names one.
            continue
        if is_secret(cell.name, cell.value) and not is_expression(cell.value):
            yield cell
    # A section such as `[pypi-token]` or `[passwords]` has entries that name their owners.
    for section in compiled(_SECTION).finditer(text):
        for entry in compiled(_ENTRY).finditer(text, *section.span(2)):
            if is_secret_entry(section[1], owner=entry[1], value=entry[2]):
                yield Found(*entry.span(2), singular(section[1]), entry[2])


def _separated_cells(text: str) -> Iterator[Found]:
    """The cells of CSV, Markdown or what a database's shell prints."""
    position = 0
    while headings := compiled(_HEADINGS).search(text, position):
        position, separator = headings.end(), headings[1]
        names = [name.strip(' "') for name in headings[0].splitlines()[0].split(separator)]
        if max(map(kind_of, names)) < Kind.MAYBE or any(name.count(" ") > 2 for name in names):
            continue
        if names[0].isdecimal():  # The number of a line, as `cat -n` writes it.
            continue
        cell = rf' *+((?>"(?:[^"\n]|"")*+"|(?:[^{separator}\r\n]*[^{separator}\s])?)) *+'
        row = re.compile(re.escape(separator).join([cell] * len(names)) + r"\r?(?:\n|\Z)")
        # The table goes on for as long as its rows have a cell for each heading.
        while cells := row.match(text, position):
            position = cells.end()
            for column, name in enumerate(names, 1):
                value = cells[column].removeprefix('"').removesuffix('"')
                start = cells.start(column) + cells[column].startswith('"')
                yield Found(start, start + len(value), name, value.replace('""', '"'))


def _aligned_cells(text: str) -> Iterator[Found]:
    """The cells of a table that only spaces lay out. Each ends under its heading, or begins under it."""
    position = 0
    while headings := compiled(_SPACED_HEADINGS).search(text, position):
        position, names = headings.end(), list(re.finditer(r"\w\S*", headings[1]))
        if not _has_secret_column([name[0] for name in names]) or is_in_code(text, position):
            continue
        if _is_under_another_row(text, headings.start(), names):
            continue
        if "  " in headings[1].strip():  # Then one space is inside a heading.
            names = [
                name for name in names if kind_of(name[0]) or not re.match(r" \w", headings[1][name.end() :])
            ]
        # A list of settings begins in columns too, so such a table needs capitals or a ruled line.
        may_begin_under = headings[1].isupper() or headings[2]
        # Elsewhere, words may line up by chance.
        is_surely_a_table = may_begin_under or headings[1].startswith(" ")
        while row := compiled(r"([^\r\n]++)\r?\n?").match(text, position):
            words = list(re.finditer(r"\S+", row[1]))
            by_end = {word.end(): word for word in words}
            by_start = {word.start(): word for word in words if may_begin_under}
            cells = [(name[0], by_end.get(name.end()) or by_start.get(name.start())) for name in names]
            if len(words) < 2 or not all(cell for _, cell in cells):
                break
            for name, cell in cells:
                if cell and (is_surely_a_table or is_secret(name, cell[0], is_setting=False)):
                    yield Found(position + cell.start(), position + cell.end(), name, cell[0])
            position = row.end()


def _has_secret_column(names: list[str]) -> bool:
    """A column called `pass` is more often a score or a ticket, unless another names an account."""
    has_account = any(re.search(_ACCOUNT_HEADING, name) for name in names)
    return any(kind_of(name) >= Kind.MAYBE and (has_account or name.lower() != "pass") for name in names)


def _is_under_another_row(text: str, line_start: int, words: list[re.Match[str]]) -> bool:
    """Whether the `words` of a line stand in the columns of the line before, and so are no headings."""
    before = text[max(line_start - _LONGEST_ROW, 0) : line_start].removesuffix("\n").rpartition("\n")[2]
    ends = {word.end() for word in re.finditer(r"\S+", before)}
    return len(words) > 1 and all(word.end() in ends for word in words)


def _inserted_cells(text: str) -> Iterator[Found]:
    """The quoted values of an SQL `INSERT`."""
    for columns in compiled(_INSERT).finditer(text):
        names = [name.strip().strip('`"[]') for name in columns[1].split(",")]
        if max(map(kind_of, names)) < Kind.MAYBE:
            continue
        row, position = re.compile(rf",?\s*+\({','.join([_SQL_VALUE] * len(names))}\)"), columns.end()
        while cells := row.match(text, position):
            position = cells.end()
            for column, name in enumerate(names, 1):
                if cells[column]:
                    yield Found(*cells.span(column), name, cells[column].replace("''", "'"))
