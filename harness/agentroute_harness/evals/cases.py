"""One input to evaluate."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from ..files import digest, without_secret
from ..secrets import MARK, Scrubber, only_check_digits
from .errors import ErrorSuite
from .values import as_text, plain

_Check = Callable[..., Any]
"""An `outcome.Check`. An outcome holds its case, so that name cannot be imported here."""


@dataclass(frozen=True)
class Case:
    """One input for a suite's target, and what is known about the right outcome.

    Args:
        input: A prompt, a list of user turns, a list of chat messages that ends with the user's turn, or
            anything that a function target takes.
        checks: Run for this case, after the suite's.
        data: Whatever else a check or `Suite(deps=...)` needs. From a dataset, the row's other columns.

    Example:
        Case("late", "Where is order 12?", expected="shipped", data={"order": 12})
    """

    id: str
    input: Any
    _: KW_ONLY
    expected: Any = None
    deps: Any = field(default=None, repr=False)
    checks: Sequence[_Check] = ()
    tags: Sequence[str] = ()
    data: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.id, str | int) or not str(self.id).strip():
            raise ErrorSuite(f"A case's id is a string that is not empty. Got {self.id!r}.")
        if not isinstance(self.data, dict):
            raise ErrorSuite(f"Case {self.id}: data is a dict. Got {self.data!r:.80}.")
        object.__setattr__(self, "id", without_secret(str(self.id)))
        object.__setattr__(self, "tags", (self.tags,) if isinstance(self.tags, str) else tuple(self.tags))
        object.__setattr__(self, "checks", check_list(self.checks))

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the input or the expected value does, which makes this a new case.

        It is stored, so it leaves out any password in them, which could be guessed from a digest.
        """
        texts = json.dumps(self.texts(Scrubber()))
        return digest(only_check_digits(texts)) if MARK in texts else self.whole_digest

    @cached_property
    def whole_digest(self) -> str:
        """A digest of the input and the expected value, passwords included. It must not be stored."""
        return digest(json.dumps(plain([self.input, self.expected]), sort_keys=True))

    def texts(self, scrubber: Scrubber) -> tuple[str, str | None]:
        """The input and the expected value for a report. The input goes first: it may label a secret."""
        given = scrubber.text(as_text(self.input))
        return given, None if self.expected is None else scrubber.text(as_text(self.expected))


def is_chat(given: Any) -> bool:
    """Whether a case's input is a list of chat messages."""
    if not isinstance(given, list | tuple) or not given:
        return False
    return all(isinstance(message, dict) and "role" in message for message in given)


def check_list(checks: Sequence[_Check]) -> tuple[_Check, ...]:
    if not isinstance(checks, list | tuple):
        raise ErrorSuite(f"checks is a list, as in checks=[checks.Contains()]. Got {checks!r:.80}.")
    for check in checks:
        if isinstance(check, type):
            raise ErrorSuite(
                f"{check.__name__} is a class. Write {check.__name__}(...) to make a check of it."
            )
        if not callable(check):
            raise ErrorSuite(f"A check is one of checks.*, or a function of the outcome. Got {check!r:.80}.")
    return tuple(checks)
