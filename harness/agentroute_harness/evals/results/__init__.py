"""The result of an eval run. Every report shows this one model, and works out no figure of its own.

All text in it is scrubbed of secrets. A cost of None is unknown.
"""

from .cases import UNDECIDED, Attempt, Basis, CaseResult, Change, CheckChange, Decision, Status
from .run import EXIT_CODES, FORMAT, Against, Contestant, ContestResult, Drift, DriftedCase, RunResult, Shard
from .suites import Comparison, Figures, Finding, JudgeResult, Shift, Spending, SuiteResult, Totals

__all__ = [
    "EXIT_CODES",
    "FORMAT",
    "UNDECIDED",
    "Against",
    "Attempt",
    "Basis",
    "CaseResult",
    "Change",
    "CheckChange",
    "Comparison",
    "ContestResult",
    "Contestant",
    "Decision",
    "Drift",
    "DriftedCase",
    "Figures",
    "Finding",
    "JudgeResult",
    "RunResult",
    "Shard",
    "Shift",
    "Spending",
    "Status",
    "SuiteResult",
    "Totals",
]
