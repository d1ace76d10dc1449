"""The result of an eval run. Every report shows this one model, and works out no figure of its own.

All text in it is scrubbed of secrets. A cost of None is unknown.
"""

from .cases import (
    UNDECIDED,
    WORST_FIRST,
    Attempt,
    Basis,
    CaseResult,
    Change,
    CheckChange,
    Decision,
    ListedCost,
    Status,
)
from .run import (
    EXIT_CODES,
    FORMAT,
    AcceptedBreak,
    Against,
    BaselineDiff,
    Contestant,
    ContestResult,
    RunResult,
    Shard,
)
from .suites import Comparison, Figures, Finding, JudgeResult, Shift, Spending, SuiteResult, Totals

__all__ = [
    "EXIT_CODES",
    "FORMAT",
    "UNDECIDED",
    "WORST_FIRST",
    "AcceptedBreak",
    "Against",
    "Attempt",
    "BaselineDiff",
    "Basis",
    "CaseResult",
    "Change",
    "CheckChange",
    "Comparison",
    "ContestResult",
    "Contestant",
    "Decision",
    "Figures",
    "Finding",
    "JudgeResult",
    "ListedCost",
    "RunResult",
    "Shard",
    "Shift",
    "Spending",
    "Status",
    "SuiteResult",
    "Totals",
]
