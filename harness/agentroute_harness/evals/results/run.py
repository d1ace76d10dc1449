"""A whole run, with what `--against` and `agentroute compare` add to it."""

from __future__ import annotations

from dataclasses import dataclass, field

from agentroute.usage import Usage

from ...cassettes.causes import Cause
from ..baseline.entry import BaselineCase
from ..statistics import Standing
from .cases import CheckChange, Decision
from .suites import Shift, SuiteResult

FORMAT = 2
EXIT_CODES: dict[Decision, int] = {"passed": 0, "failed": 1, "undecided": 3}


@dataclass(slots=True)
class Shard:
    """Which part of a run this is, for `--shard INDEX/COUNT`."""

    index: int
    count: int
    plan: str
    """A digest of the whole run's suites, models and cases, which every shard must share."""


@dataclass(slots=True)
class AcceptedBreak:
    """A case that the baseline has accepted as broken. A `check` with no name is the case as a whole."""

    id: str
    check: CheckChange
    line: BaselineCase | None = field(default=None, compare=False, metadata={"exclude": True})
    """Its line at the revision, by which its earlier recording is found."""


@dataclass(slots=True)
class BaselineDiff:
    """One suite's baseline now, against what it was at a git revision."""

    title: str
    common: int
    pass_rate: Shift
    turns: Shift
    cost: Shift
    broken: list[AcceptedBreak]
    removed: list[str]
    new_failures: list[str]
    reasons: list[str] = field(default_factory=list)
    """Each way in which it is worse than the gate allows. Empty when it is not."""


@dataclass(slots=True)
class Against:
    """What `--against` found. It informs the reviewer, and never changes the exit code."""

    revision: str
    suites: list[BaselineDiff]
    problem: str | None = None
    """Why the revision could not be read."""

    @property
    def is_worse(self) -> bool:
        return any(diff.reasons for diff in self.suites)


@dataclass(slots=True)
class Contestant:
    """One side of `agentroute compare`, over `rounds` samples of each of `cases`. Costs are the target's."""

    name: str
    standing: Standing = "unknown"
    cases: int = 0
    rounds: int = 0
    pass_rate: float | None = None
    cost_per_case: float | None = None
    cost_per_pass: float | None = None
    seconds: float = 0.0
    """The mean recorded latency of a case."""
    difference: float | None = None
    """Its pass rate less today's, on the same cases."""
    error: float | None = None
    """The standard error of `difference`."""
    confidence: float | None = None
    """How sure it is that the candidate is within the margin."""
    saving: float | None = None
    """The share of today's cost that it saves."""
    lost: list[str] = field(default_factory=list)
    gained: list[str] = field(default_factory=list)
    critical: list[str] = field(default_factory=list)
    """The cases in which it failed a Critical check, which rules it out."""


@dataclass(slots=True)
class ContestResult:
    """What `agentroute compare` was asked, and how each side did."""

    margin: float
    names: list[str]
    # The rest is worked out from the attempts.
    is_complete: bool = False
    today: Contestant | None = None
    candidates: list[Contestant] = field(default_factory=list)


@dataclass(slots=True)
class RunResult:
    """A whole run: every suite on every model."""

    format: int
    suites: list[SuiteResult]
    record_command: str
    shard: Shard | None = None
    accepted: list[str] = field(default_factory=list)
    """The baseline files that --accept wrote."""
    thin_cases: int = 0
    """How many cases --accept left with fewer samples than the gate aims for."""
    is_fresh: bool = False
    is_saved: bool = field(default=False, compare=False, metadata={"exclude": True})
    """Whether it was read from saved reports, so that its spending lies in the past."""
    against: Against | None = None
    contest: ContestResult | None = None
    """Only in a run of `agentroute compare`."""
    # The rest is worked out from the above.
    decision: Decision = "undecided"
    exit_code: int = 3
    recommended: str | None = None
    """The candidate that `agentroute compare` recommends. None means "keep what you have"."""
    spent_calls: int = 0
    spent_cost: float | None = 0.0
    stale: list[Cause] = field(default_factory=list)
    forecast_calls: int = 0
    forecast_cost: float | None = None
    """Of the part that can be priced. None when no part can."""
    forecast_unpriced: list[str] = field(default_factory=list)

    def total_spent(self) -> Usage:
        """What all the run's attempts paid for."""
        cases = (case for suite in self.suites for case in suite.cases)
        return Usage.total(attempt.spent for case in cases for attempt in case.attempts)
