"""Checks that take another check, and change how it counts."""

from __future__ import annotations

from dataclasses import dataclass

from ..cases import Case, check_list
from ..checking import check_name, scored, verdict_of
from ..errors import ErrorSuite
from ..outcome import Check, Outcome, Verdict


class _Wrapper:
    """Has the name of the check that it wraps, and the attributes that `Check` lists."""

    @property
    def _wrapped(self) -> Check:
        raise NotImplementedError

    @property
    def __name__(self) -> str:
        return check_name(self._wrapped)

    @property
    def reads_calls(self) -> bool:
        return getattr(self._wrapped, "reads_calls", False)

    @property
    def is_prohibition(self) -> bool:
        return getattr(self._wrapped, "is_prohibition", False)

    @property
    def is_critical(self) -> bool:
        return getattr(self._wrapped, "is_critical", False)

    def check_case(self, case: Case) -> None:
        if check_case := getattr(self._wrapped, "check_case", None):
            check_case(case)


@dataclass(frozen=True)
class Critical(_Wrapper):
    """One failure of `check`, in any sample, fails the gate. No statistics apply, and it cannot be accepted.

    Example:
        Suite("support", target=agent, cases="cases.csv", checks=[Critical(NeverCalled("delete_account"))])
    """

    check: Check

    def __post_init__(self) -> None:
        check_list([self.check])

    @property
    def _wrapped(self) -> Check:
        return self.check

    @property
    def is_critical(self) -> bool:
        return True

    async def __call__(self, outcome: Outcome) -> Verdict:
        return await verdict_of(self.check, outcome)


@dataclass(frozen=True)
class AtLeast(_Wrapper):
    """A scoring function gives at least `mark`, in place of the usual 0.5.

    Example:
        checks.AtLeast(0.8, lambda outcome: min(1, 400 / len(outcome.text)))
    """

    mark: float
    score: Check

    def __post_init__(self) -> None:
        if not (isinstance(self.mark, int | float) and 0 <= self.mark <= 1):
            raise ErrorSuite(f"AtLeast takes a mark from 0 to 1, and then a function. Got {self.mark!r:.80}.")
        check_list([self.score])

    @property
    def _wrapped(self) -> Check:
        return self.score

    async def __call__(self, outcome: Outcome) -> Verdict:
        verdict = await verdict_of(self.score, outcome)
        return verdict if verdict.score is None else scored(verdict.score, self.mark)


def unwrapped(check: Check) -> Check:
    """The check inside any `Critical` and `AtLeast`."""
    return unwrapped(check._wrapped) if isinstance(check, _Wrapper) else check
