"""Checks on what the target answered."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..errors import ErrorSuite
from ..outcome import Check, Outcome, Verdict, check_name, scored, verdict_of
from ..values import as_text, plain
from .comparing import ABSENT, PASSED, failed, mismatches, or_expected, parsed, plain_spaces, same_value, show


@dataclass(frozen=True)
class Equals:
    """The output is `value`. Space around a text does not count, and "4" from a CSV file equals 4."""

    value: Any = None

    def __call__(self, outcome: Outcome) -> Verdict:
        wanted, got = plain(or_expected(self.value, outcome, self)), plain(outcome.output)
        return PASSED if same_value(wanted, got) else failed(outcome, show(outcome, wanted), got)


@dataclass(frozen=True)
class Contains:
    """The output's text holds `text`, or each of a list. A number is not found inside a longer one."""

    text: str | Sequence[str] | None = None
    _: KW_ONLY
    case_sensitive: bool = False

    def __call__(self, outcome: Outcome) -> Verdict:
        for part, is_there in _search(self, outcome):
            if not is_there:
                return failed(outcome, f"to find {show(outcome, part)}", outcome.text)
        return PASSED


@dataclass(frozen=True)
class NotContains:
    """The output's text does not hold `text`, nor any of a list."""

    text: str | Sequence[str] | None = None
    _: KW_ONLY
    case_sensitive: bool = False

    def __call__(self, outcome: Outcome) -> Verdict:
        for part, is_there in _search(self, outcome):
            if is_there:
                return failed(outcome, f"not to find {show(outcome, part)}", outcome.text)
        return PASSED


@dataclass(frozen=True)
class Matches:
    """A regular expression is found in the output's text."""

    pattern: str | re.Pattern[str] | None = None

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ErrorSuite(f"Matches({self.pattern!r}) is not a regular expression: {error}.") from None

    def __call__(self, outcome: Outcome) -> Verdict:
        given = or_expected(self.pattern, outcome, self)
        pattern = re.compile(given if isinstance(given, re.Pattern) else as_text(given))
        found = pattern.search(outcome.text)
        return PASSED if found else failed(outcome, f"a match for /{pattern.pattern}/", outcome.text)


@dataclass(frozen=True, init=False)
class Fields:
    """Some fields of a typed output have these values. A name may be a path, such as "items.0.sku"."""

    values: Mapping[str, Any] | None

    def __init__(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        object.__setattr__(self, "values", {**(values or {}), **named} or None)

    def __call__(self, outcome: Outcome) -> Verdict:
        wanted, got = parsed(plain(or_expected(self.values, outcome, self))), parsed(plain(outcome.output))
        if not isinstance(wanted, dict) or not wanted:
            raise ValueError(f"Fields needs a JSON object of fields and values, not {show(outcome, wanted)}")
        wrong = [
            f"{path} to be {show(outcome, value)}, "
            f"got {'no such field' if found is ABSENT else show(outcome, found)}"
            for path, value, found in mismatches(wanted, got)
        ]
        return Verdict(False, f"expected {'; '.join(wrong)}") if wrong else PASSED


@dataclass(frozen=True)
class AtLeast:
    """A scoring function gives at least `mark`, in place of the usual 0.5."""

    mark: float
    score: Check

    @property
    def __name__(self) -> str:
        return check_name(self.score)

    async def __call__(self, outcome: Outcome) -> Verdict:
        verdict = await verdict_of(self.score, outcome)
        return verdict if verdict.score is None else scored(verdict.score, self.mark)


def _search(check: Contains | NotContains, outcome: Outcome) -> list[tuple[str, bool]]:
    given = or_expected(check.text, outcome, check)
    parts = [as_text(part) for part in (given if isinstance(given, list | tuple) else [given])]
    if not parts or not all(parts):
        raise ValueError(f"{check_name(check)} was given nothing to look for")
    fold = str if check.case_sensitive else str.casefold
    text = fold(plain_spaces(outcome.text))
    return [(part, _occurs(fold(plain_spaces(part)), text)) for part in parts]


def _occurs(part: str, text: str) -> bool:
    if part not in text or not (part[0].isdecimal() or part[-1].isdecimal()):
        return part in text
    before = r"(?<!\d)(?<!\d\.)" if part[0].isdecimal() else ""
    after = r"(?!\d)(?!\.0*[1-9])(?!,\d{3}\b)" if part[-1].isdecimal() else ""
    if part[-1].isdecimal() and re.search(r"\d\.\d+$", part):
        after = r"0*(?!\d)"
    return re.search(before + re.escape(part) + after, text) is not None
