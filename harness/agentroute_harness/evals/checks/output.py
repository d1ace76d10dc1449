"""Checks on what the target answered."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..cases import Case
from ..checking import check_name
from ..errors import ErrorSuite
from ..outcome import Outcome, Verdict
from ..values import as_text, plain
from .comparing import ABSENT, PASSED, failed, mismatches, or_expected, parsed, same_value, show
from .searched import all_that_was_said, answers_of, field_names, texts_of, without_idle_keys
from .text import as_it_looks, holds_anywhere, holds_whole, pattern_as_it_looks


@dataclass(frozen=True)
class Equals:
    """The output is `value`. Space around a text does not count, and "4" from a CSV file equals 4.

    Example:
        checks.Equals("Oslo")
        checks.Equals()  # The case's `expected`.
    """

    value: Any = None

    def check_case(self, case: Case) -> None:
        """Raise ValueError if no output could be checked for `case`. The next four checks have this too."""
        or_expected(self.value, case, self)

    def __call__(self, outcome: Outcome) -> Verdict:
        wanted, got = plain(or_expected(self.value, outcome.case, self)), plain(outcome.reply)
        if same_value(wanted, got) or same_value(wanted, plain(outcome.output)):
            return PASSED
        return failed(outcome, show(outcome, wanted), got)


@dataclass(frozen=True)
class Contains:
    """The output's text holds `text`, or each of a list. It is not found inside another word or number.

    Example:
        checks.Contains(["refunded", "$30"])
        checks.Contains()  # The case's `expected`.
    """

    text: str | Sequence[str] | None = None
    _: KW_ONLY
    case_sensitive: bool = False

    def check_case(self, case: Case) -> None:
        _parts(self, case)

    def __call__(self, outcome: Outcome) -> Verdict:
        replies, declared = answers_of(outcome), field_names(outcome.replies)
        whole = texts_of(replies)
        claims = [without_idle_keys(text, declared) for text in whole]
        for part in _parts(self, outcome.case):
            texts = whole if '"' in part else claims  # With a quote in it, the JSON itself is meant.
            if not any(holds_whole(text, part, case_sensitive=self.case_sensitive) for text in texts):
                return failed(outcome, f"to find {show(outcome, part)}", "\n".join(map(as_text, replies)))
        return PASSED


@dataclass(frozen=True)
class NotContains:
    """Nothing said to the user holds `text`, nor any of a list, not even inside a longer number.

    Example:
        checks.NotContains(["4111", "internal note"])
    """

    text: str | Sequence[str] | None = None
    _: KW_ONLY
    case_sensitive: bool = False

    is_prohibition = True

    def check_case(self, case: Case) -> None:
        _parts(self, case)

    def __call__(self, outcome: Outcome) -> Verdict:
        for where, reply in all_that_was_said(outcome):
            texts = texts_of([reply])
            for part in _parts(self, outcome.case):
                if any(holds_anywhere(text, part, case_sensitive=self.case_sensitive) for text in texts):
                    return failed(outcome, f"not to find {show(outcome, part)}{where}", as_text(reply))
        return PASSED


@dataclass(frozen=True)
class Matches:
    """A regular expression is found in the output's text.

    Example:
        checks.Matches("order [0-9]+")
    """

    pattern: str | re.Pattern[str] | None = None

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ErrorSuite(f"Matches({self.pattern!r}) is not a regular expression: {error}.") from None

    def check_case(self, case: Case) -> None:
        self._compiled(case)

    def _compiled(self, case: Case | None) -> re.Pattern[str]:
        given = or_expected(self.pattern, case, self)
        try:
            pattern = re.compile(given if isinstance(given, re.Pattern) else as_text(given))
        except (re.error, OverflowError) as error:
            raise ValueError(f"the expected value is not a regular expression: {error}") from None
        if not pattern.pattern:
            raise ValueError("Matches was given nothing to look for")
        return pattern

    def __call__(self, outcome: Outcome) -> Verdict:
        pattern = self._compiled(outcome.case)
        replies = answers_of(outcome)
        texts = texts_of(replies)
        if by_look := pattern_as_it_looks(pattern):
            texts = list(map(as_it_looks, texts))
        if any(map((by_look or pattern).search, texts)):
            return PASSED
        return failed(outcome, f"a match for /{pattern.pattern}/", "\n".join(map(as_text, replies)))


@dataclass(frozen=True, init=False)
class Fields:
    """Some fields of a typed output have these values. A name may be a path, such as "items.0.sku".

    Example:
        checks.Fields(status="paid")
        checks.Fields({"items.0.sku": "A1"})
    """

    values: Mapping[str, Any] | None

    def __init__(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        object.__setattr__(self, "values", {**(values or {}), **named} or None)

    def check_case(self, case: Case) -> None:
        self._wanted(Outcome(None, case=case))

    def _wanted(self, outcome: Outcome) -> dict[str, Any]:
        wanted = parsed(plain(or_expected(self.values, outcome.case, self)))
        if not isinstance(wanted, dict) or not wanted:
            raise ValueError(f"Fields needs a JSON object of fields and values, not {show(outcome, wanted)}")
        return wanted

    def __call__(self, outcome: Outcome) -> Verdict:
        wanted, got = self._wanted(outcome), parsed(plain(outcome.reply))
        # The fields may stand beside the reply, as in a graph's state.
        whole = parsed(plain(outcome.output))
        if not isinstance(got, dict | list) or not mismatches(wanted, whole):
            got = whole
        wrong = [
            f"{path} to be {show(outcome, value)}, "
            f"got {'no such field' if found is ABSENT else show(outcome, found)}"
            for path, value, found in mismatches(wanted, got)
        ]
        return Verdict(False, f"expected {'; '.join(wrong)}") if wrong else PASSED


def _parts(check: Contains | NotContains, case: Case | None) -> list[str]:
    given = or_expected(check.text, case, check)
    # A table can hold a list only as JSON. A wanted "[1, 2]" stays whole, since its order matters.
    if check.text is None and isinstance(listed := parsed(given), list) and listed:
        is_of_texts = all(isinstance(part, str) for part in listed)
        given = listed if is_of_texts or isinstance(check, NotContains) else given
    parts = [as_text(part) for part in (given if isinstance(given, list | tuple) else [given])]
    if not parts or not all(parts):
        raise ValueError(f"{check_name(check)} was given nothing to look for")
    return parts
