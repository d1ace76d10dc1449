"""Working out which of a file's headings is the input, the expected value, a check, and so on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from ..errors import ErrorSuite
from ..row_data import heading_key, is_empty
from .row_checks import CHECK_COLUMNS
from .rows import BadLine, Table, list_in

Columns = Mapping[str, str | Sequence[str] | None]
"""`Suite(columns=...)`: for one of our columns, the file's own heading, or None for "there is none"."""

_BASIC = ("id", "input", "expected", "tags")
_OURS = {heading_key(name): name for name in (*_BASIC, *CHECK_COLUMNS)}

# What public datasets and other eval tools call our columns. They count only where ours is absent.
_OTHER_NAMES = {
    "id": ("case_id", "test_id", "test_case_id", "task_id", "question_id", "unique_id", "sample_id", "uid"),
    "input": ("question", "prompt", "problem", "query", "messages", "turns", "user_input", "inputs"),
    "expected": (
        *("answer", "answers", "target", "ideal", "ground_truth", "reference_answer", "answer_key"),
        *("final_answer", "correct_answer", "best_answer", "gold_answer"),
        *("expected_output", "expected_answer", "expected_response", "expected_result"),
    ),
    "contains": ("contain", "must_contain", "should_contain"),
    "not_contains": ("not_contain", "must_not_contain", "should_not_contain", "does_not_contain"),
    "never_call": ("never_calls", "never_called", "must_not_call", "should_not_call"),
}
# These are too common to mean the expected value, except beside that name for the input.
_PAIRS = (
    *(("input", "output"), ("instruction", "output"), ("instruction", "response"), ("inputs", "outputs")),
    *(("prompt", "completion"), ("prompt", "canonical_solution"), ("problem", "solution")),
    *(("user_input", "reference"), ("text", "label")),
)
# A question cannot be answered without these, so they go into the input with it.
_PARTS_OF_A_QUESTION = ("instruction", "passage", "choices", "options")
_KEYS_OF_A_SCHEMA = {"function", "parameters", "input_schema"}

_OTHER_KEYS = {heading_key(name) for names in (*_OTHER_NAMES.values(), *_PAIRS) for name in names}


def check_columns(columns: Columns) -> None:
    if not isinstance(columns, Mapping):
        raise ErrorSuite(f'columns is a dict, as in columns={{"input": "scenario"}}. Got {columns!r:.80}.')
    for name, given in columns.items():
        if name not in _OURS.values():
            raise ErrorSuite(
                f"columns has the key {name!r}. Each key is one of {', '.join(_OURS.values())}, "
                "and its value is the heading in the file."
            )
        if not _is_heading(given, may_be_several=name == "input"):
            raise ErrorSuite(f"columns[{name!r}] is the heading of a column in the file. Got {given!r:.80}.")


def likeness_to_headings(cells: Iterable[str], columns: Columns) -> tuple[int, int]:
    """A score for a row of a table, which is highest for the row that holds the headings."""
    keys = {heading_key(cell) for cell in cells if len(cell) < 200}
    named = {heading_key(heading) for given in columns.values() for heading in _listed(given)}
    return len(keys & {*_BASIC, *named}), len(keys & {*_OURS, *_OTHER_KEYS})


@dataclass(frozen=True, slots=True)
class _Place:
    """A column, or a field inside it, as in "vars.question"."""

    name: str
    key: str
    inner: tuple[str, ...] = ()


class Layout:
    """Where each of our columns is in one file. It is worked out once, from all of the file's headings."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self._first_line = min(table.headings.values())
        self._keys = {
            heading: heading_key(heading)
            for headings in table.headings
            for heading in headings
            if heading.strip() and not heading.strip().startswith(("#", "_"))
        }
        self._headings = {key: heading.strip() for heading, key in reversed(self._keys.items())}
        self._named = {name: _listed(given) for name, given in columns.items()}
        self._places: dict[str, list[_Place]] = {}
        for name, headings in self._named.items():
            self._places[name] = [self._named_place(name, heading, table) for heading in headings]
        if "tools" not in self._places and _lists_tool_schemas(table):
            self._places["tools"] = []
        for key, name in _OURS.items():
            self._take(name, [key])
        self._take_other_names()
        for headings, line in table.headings.items():
            self._check(headings, line)
        if "input" not in self._places:
            raise BadLine(self._first_line, f"there is no 'input'. {self._advice('input')}")
        self.has_whole_chats = "expected" not in self._places and self._places["input"][0].key == "messages"
        """Whether a last message from the assistant is the expected reply, as in files for fine-tuning."""
        self._whole = {place.key for places in self._places.values() for place in places if not place.inner}

    def heading_of(self, name: str) -> str | None:
        """What the file calls our column `name`, if it has that column."""
        return next((place.name for place in self._places.get(name, [])), None)

    def split(self, row: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The row's values for those of our columns that it has, and its other cells by heading."""
        cells = {self._keys[heading]: cell for heading, cell in row.items() if heading in self._keys}
        ours = {}
        for name, places in self._places.items():
            found = {
                place.name: _inside(cells[place.key], place.inner) for place in places if place.key in cells
            }
            if len(places) > 1:
                ours[name] = {heading: cell for heading, cell in found.items() if not is_empty(cell)} or None
            elif found:
                ours[name] = found[places[0].name]
        others = {
            heading.strip(): cell
            for heading, cell in row.items()
            if heading in self._keys and self._keys[heading] not in self._whole
        }
        return ours, others

    def _named_place(self, name: str, heading: str, table: Table) -> _Place:
        for typed in (typed for headings in table.headings for typed in headings):
            if typed.strip() == heading.strip():  # It may be one that is otherwise skipped, such as "_id".
                self._keys.setdefault(typed, typed)
                return _Place(heading, self._keys[typed])
        first, *inner = heading.split(".")
        if heading_key(heading) in self._headings:
            return _Place(heading, heading_key(heading))
        if heading_key(first) in self._headings:
            place = _Place(heading, heading_key(first), tuple(inner))
            cells = (
                cell
                for _, row in table.rows
                for typed, cell in row.items()
                if self._keys.get(typed) == place.key
            )
            if any(_inside(cell, place.inner) is not None for cell in cells):
                return place
        raise BadLine(self._first_line, f"there is no column {heading!r}. {self._advice(name)}")

    def _free(self, names: Iterable[str]) -> list[str]:
        """The keys of those of `names` that the file has, and that have no meaning yet."""
        taken = {place.key for places in self._places.values() for place in places}
        return [key for key in map(heading_key, names) if key in self._headings and key not in taken]

    def _take(self, name: str, candidates: Iterable[str]) -> None:
        """Give the column `name`, if it has no place yet, the one of `candidates` that the file has."""
        found = [] if name in self._places else self._free(candidates)
        if len(found) > 1:
            either = " or ".join(repr(self._headings[key]) for key in found)
            example = f'columns={{"{name}": "{self._headings[found[0]]}"}}'
            raise BadLine(self._first_line, f"the {name} could be {either}. Say which, as in {example}")
        if found:
            self._places[name] = [_Place(self._headings[found[0]], found[0])]

    def _take_other_names(self) -> None:
        is_in_our_words = "input" in self._named or {"input", "expected"} <= self._places.keys()
        for name, candidates in _OTHER_NAMES.items():
            self._take(name, candidates)
        for question, answer in _PAIRS:
            if self._free([answer]) and "expected" not in self._places:
                self._take("input", [question])
                if [place.key for place in self._places.get("input", [])] == [heading_key(question)]:
                    self._take("expected", [answer])
        if "input" in self._places and not is_in_our_words:
            self._places["input"] += [
                _Place(self._headings[key], key) for key in self._free(_PARTS_OF_A_QUESTION)
            ]

    def _check(self, headings: Sequence[str], line: int) -> None:
        """Refuse a column of ours that stands twice, and a heading that is surely a slip for one."""
        by_key = defaultdict(list)
        for heading in filter(self._keys.__contains__, headings):
            by_key[self._keys[heading]].append(heading.strip())
        present = set()
        for name, places in self._places.items():
            for place in places:
                if len(by_key.get(place.key, ())) > 1:
                    raise BadLine(line, f"the column {place.name!r} stands twice")
                if by_key.pop(place.key, None) or place.inner:
                    present.add(name)
        for key, (heading, *_) in by_key.items():
            close = _resembled(key)
            if key in ("checks", "deps"):
                advice = f"A row's checks go in the columns {', '.join(CHECK_COLUMNS)}, and deps in the suite"
            elif close and close not in present:
                advice = f"Did you mean {close!r}? If not, give the column another name"
            else:
                continue
            raise BadLine(line, f"unknown column {heading!r}. {advice}")

    def _advice(self, name: str) -> str:
        headings = ", ".join(list(self._headings.values())[::-1])
        return f'The file has: {headings:.300}. Say which it is, with Suite(columns={{"{name}": "..."}})'


def _lists_tool_schemas(table: Table) -> bool:
    """Whether the column `tools` describes the tools on offer, as in files for fine-tuning."""
    entries = (entry for _, row in table.rows for entry in list_in(row.get("tools")) or ())
    return any(isinstance(entry, dict) and entry.keys() & _KEYS_OF_A_SCHEMA for entry in entries)


def _is_heading(given: object, *, may_be_several: bool) -> bool:
    if may_be_several and isinstance(given, list | tuple):
        return bool(given) and all(isinstance(heading, str) for heading in given)
    return isinstance(given, str) or (given is None and not may_be_several)


def _listed(given: str | Sequence[str] | None) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or []


def _inside(cell: Any, path: Sequence[str]) -> Any:
    for step in path:
        cell = cell.get(step) if isinstance(cell, dict) else None
    return cell


@lru_cache(maxsize=256)
def _resembled(key: str) -> str | None:
    # Only a slip of a letter or so. "id" is left out, since "bid" and "idx" would resemble it.
    names = [name for name in _BASIC[1:] if abs(len(name) - len(key)) <= 1 and name[0] == key[:1]]
    return next(iter(get_close_matches(key, names, 1, 0.8)), None)
