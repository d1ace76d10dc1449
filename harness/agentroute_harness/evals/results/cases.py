"""One attempt, and one case."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from agentroute.models.base import ListPrice
from agentroute.usage import LARGEST_TALLY, Usage

from ...cassettes.causes import Cause
from ...transcript.view import TracedRun
from ..baseline.entry import BaselineCase
from ..checking import numbered
from ..outcome import CheckResult
from .history import EarlierSample

Status = Literal["passed", "failed", "error", "ungraded", "stale", "outage", "capped"]
"""Of one attempt. An error is a target or check that raised, and counts as a failure.

An attempt is ungraded when no check failed and one had no verdict, or when its simulated user failed.
"""
UNDECIDED = ("ungraded", "stale", "outage", "capped")
Change = Literal["same", "noise", "broken", "fixed", "new", "edited"]
"""`broken` and `fixed` are confirmed. `noise` is a difference that chance can explain."""
Basis = Literal["exact", "sampled", "format_1"]
"""How a case is compared: on the recordings that the baseline saw, or by statistics on new ones.

Where both baseline and cassette have format 1, neither says which it is, and they are compared as they stand.
"""
Decision = Literal["passed", "failed", "undecided"]
WORST_FIRST: tuple[Decision, ...] = ("failed", "undecided", "passed")


@dataclass(slots=True)
class ListedCost:
    """The calls to one model whose cost came from the price table, at one price."""

    model: str
    price: ListPrice
    usage: Usage = field(default_factory=Usage)


@dataclass(slots=True)
class Attempt:
    """One sample: one run of one case on one model, graded."""

    status: Status
    output: str | None = None
    error: str | None = None
    checks: list[CheckResult] = field(default_factory=list)
    runs: list[TracedRun] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    """The target's, as recorded."""
    seconds: float = 0.0
    judge_usage: Usage = field(default_factory=Usage)
    user_usage: Usage = field(default_factory=Usage)
    """The simulated user's."""
    out_of_turns: bool = False
    spent: Usage = field(default_factory=Usage)
    """What was paid for in this run, for target, judge and simulated user."""
    has_lost_reply: bool = False
    """Whether a reply that it paid for could be written nowhere, as on a full disk."""
    unplayed: int = 0
    cause: Cause | None = None
    """Why it is stale."""
    recording: str = ""
    """Identifies the paid replies in its cassette. Recording again changes it, even if no word differs."""
    cassette_format: int = 1
    listed: list[ListedCost] = field(default_factory=list)
    """The part of `usage` that the price table priced."""
    case_texts: tuple[str, str | None] | None = field(default=None, compare=False, metadata={"exclude": True})
    """The case's input and expected value, less the secrets that this attempt met. For its `CaseResult`."""
    columns_read: list[str] = field(default_factory=list, compare=False, metadata={"exclude": True})
    """The columns of the case's data that a worker process looked at. For its `CaseResult`."""

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def has_verdict(self) -> bool:
        """False for an attempt that says nothing for or against the agent, such as a stale one."""
        return self.status not in UNDECIDED

    @property
    def tools(self) -> str:
        """The tools that were called, in order, joined by commas."""
        return ", ".join(call.name for run in self.runs for call in run.tool_calls)

    @property
    def verdicts(self) -> dict[str, bool]:
        """Whether each check that has a verdict passed. The second check of one name is "Name #2"."""
        named = zip(numbered(check.name for check in self.checks), self.checks, strict=True)
        return {name: check.passed for name, check in named if check.has_verdict}

    @property
    def whole_usage(self) -> Usage:
        """Of the target, the judges and the simulated user together."""
        return Usage.total([self.usage, self.judge_usage, self.user_usage])

    @property
    def is_possible(self) -> bool:
        """False for figures that no run can give, as in a report that has been damaged."""
        steps = [step for run in self.runs for step in run.steps]
        usages = [self.usage, self.judge_usage, self.user_usage, self.spent, *(step.usage for step in steps)]
        seconds = [self.seconds, *(step.seconds for step in steps)]
        return all(usage.is_possible for usage in usages) and all(
            0 <= each < LARGEST_TALLY for each in seconds
        )

    @property
    def calls_a_model(self) -> bool:
        return bool(self.whole_usage.model_calls)


@dataclass(slots=True)
class CheckChange:
    """How often one check passed, and of how many samples, in the baseline and now."""

    name: str
    before: tuple[int, int]
    after: tuple[int, int]


@dataclass(slots=True)
class CaseResult:
    """One case on one model."""

    id: str
    position: int
    fingerprint: str
    input: str
    expected: str | None
    tags: list[str]
    attempts: list[Attempt]
    """One for each repeat, and then the further samples."""
    columns: dict[str, bool] = field(default_factory=dict)
    """The row's own columns, and whether anything read each."""
    earlier: EarlierSample | None = None
    """Only for a changed case, and only when an HTML or JSON report was asked for."""
    # The rest is worked out from the above. Turns, cost and seconds are means over the attempts.
    decision: Decision = "undecided"
    passes: int = 0
    is_flaky: bool = False
    reason: str = ""
    """Why it did not pass."""
    turns: float = 0.0
    cost: float | None = None
    seconds: float = 0.0
    tools: str = ""
    change: Change | None = None
    """None when there is no baseline, or no decision."""
    baseline: BaselineCase | None = None
    turns_delta: float | None = None
    cost_delta: float | None = None
    rate_delta: float | None = None
    basis: Basis | None = None
    changed_checks: list[CheckChange] = field(default_factory=list)
    """The checks that broke, in a broken case, or that were fixed, in a fixed one."""
    wanted: int = 0
    """How many more samples the verdict needs than there are."""

    @property
    def is_cut_short(self) -> bool:
        """Whether one of its attempts has no verdict."""
        return not all(attempt.has_verdict for attempt in self.attempts)

    @property
    def critical_failure(self) -> CheckResult | None:
        judged = (attempt for attempt in self.attempts if attempt.status in ("failed", "error"))
        return next(
            (check for attempt in judged for check in attempt.checks if check.is_critical and check.failed),
            None,
        )

    def price_of(self, samples: int) -> tuple[int, float | None]:
        """The calls and USD that so many more samples should take, with judges and simulated user."""
        usage = Usage.total(attempt.whole_usage for attempt in self.attempts)
        share = samples / len(self.attempts)
        return round(usage.model_calls * share), None if usage.cost is None else usage.cost * share

    @property
    def cost_change(self) -> float | None:
        """`cost_delta` as a share of the baseline's cost. None from zero."""
        before = self.baseline and self.baseline.cost
        return self.cost_delta / before if before and self.cost_delta is not None else None
