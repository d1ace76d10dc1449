"""A check that may never fail."""

from __future__ import annotations

from dataclasses import dataclass

from ..cases import Case, check_list
from ..checking import check_name, verdict_of
from ..outcome import Check, Outcome, Verdict


@dataclass(frozen=True)
class Critical:
    """One failure of `check`, in any sample, fails the gate. No statistics apply, and it cannot be accepted.

    Example:
        Suite("support", target=agent, cases="cases.csv", checks=[Critical(NeverCalled("delete_account"))])
    """

    check: Check

    is_critical = True

    def __post_init__(self) -> None:
        check_list([self.check])

    @property
    def __name__(self) -> str:
        return check_name(self.check)

    @property
    def reads_calls(self) -> bool:
        return getattr(self.check, "reads_calls", False)

    @property
    def is_prohibition(self) -> bool:
        return getattr(self.check, "is_prohibition", False)

    def check_case(self, case: Case) -> None:
        if check_case := getattr(self.check, "check_case", None):
            check_case(case)

    async def __call__(self, outcome: Outcome) -> Verdict:
        return await verdict_of(self.check, outcome)
