"""The result of an eval run. Every report shows this one model, and works out no figure of its own.

All text in it is scrubbed of secrets. A cost of None is unknown.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from agentroute.usage import Usage

from ..cassettes.causes import Cause
from ..transcript.view import TracedRun
from .outcome import CheckResult
from .suite import Gate

FORMAT = 1

Status = Literal["passed", "failed", "error", "ungraded", "stale", "outage", "capped"]
"""Of one attempt. An error is a target or check that raised, and counts as a failure.

An attempt is ungraded when no check failed, and one had no verdict.
"""
UNDECIDED = ("ungraded", "stale", "outage", "capped")
Change = Literal["same", "broken", "fixed", "new", "edited"]
Decision = Literal["passed", "failed", "undecided"]
EXIT_CODES: dict[Decision, int] = {"passed": 0, "failed": 1, "undecided": 3}


def is_majority(passes: int, repeats: int) -> bool:
    return 2 * passes > repeats


@dataclass(slots=True)
class Attempt:
    """One repeat of one case on one model."""

    status: Status
    output: str | None = None
    error: str | None = None
    checks: list[CheckResult] = field(default_factory=list)
    runs: list[TracedRun] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    """The target's, as recorded."""
    seconds: float = 0.0
    judge_usage: Usage = field(default_factory=Usage)
    spent: Usage = field(default_factory=Usage)
    """What was paid for in this run, for target and judge."""
    unplayed: int = 0
    cause: Cause | None = None
    """Why it is stale."""
    recording: str = ""
    """Identifies the paid replies in its cassette. Recording again changes it, even if no word differs."""
    cassette_format: int = 1
    case_texts: tuple[str, str | None] | None = field(default=None, compare=False, metadata={"exclude": True})
    """The case's input and expected value, less the secrets that this attempt met. For its `CaseResult`."""


@dataclass(slots=True)
class BaselineCase:
    fingerprint: str
    passes: int
    repeats: int
    turns: float
    cost: float | None
    tools: str
    """The tools called in the first repeat, in order, joined by commas."""
    output: str
    """The start of the first repeat's output or error."""

    @property
    def passed(self) -> bool:
        return is_majority(self.passes, self.repeats)


@dataclass(slots=True)
class CaseResult:
    id: str
    position: int
    fingerprint: str
    input: str
    expected: str | None
    tags: list[str]
    attempts: list[Attempt]
    # The rest is worked out from the above. Turns, cost and seconds are means over the repeats.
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

    @property
    def cost_change(self) -> float | None:
        """`cost_delta` as a share of the baseline's cost. None from zero."""
        before = self.baseline and self.baseline.cost
        return self.cost_delta / before if before and self.cost_delta is not None else None


@dataclass(slots=True)
class Spending:
    """One agent's share of a pass over the cases."""

    agent: str
    turns: float
    fresh_input_tokens: float
    cached_tokens: float
    output_tokens: float
    cost: float | None
    share: float | None
    """Of the total cost, from 0 to 1."""


@dataclass(slots=True)
class Figures:
    """Over the decided cases. Turns, cost and seconds are for one pass over them, whatever the repeats."""

    cases: int = 0
    passed: int = 0
    failed: int = 0
    undecided: int = 0
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    pass_at_k: list[float] = field(default_factory=list)
    """For k from 1 to the number of repeats."""
    pass_all_k: list[float] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    turns: float = 0.0
    cost: float | None = None
    cost_per_case: float | None = None
    cost_per_pass: float | None = None
    """None also when nothing passed."""
    seconds: float = 0.0
    judge_cost: float | None = 0.0
    by_agent: list[Spending] = field(default_factory=list)
    total: Spending | None = None
    unplayed: int = 0


@dataclass(slots=True)
class Totals:
    """Over every suite and model of a run. The costs are of all the repeats of the decided cases."""

    cases: int
    passed: int
    failed: int
    undecided: int
    cost: float | None
    judge_cost: float | None
    unplayed: int


@dataclass(slots=True)
class Shift:
    before: float | None
    after: float | None
    change: float | None
    """A difference for the pass rate. A ratio less one for turns and cost, and None from zero."""


@dataclass(slots=True)
class Comparison:
    """Against the baseline, over the decided cases that both have unchanged."""

    common: int
    pass_rate: Shift
    turns: Shift
    cost: Shift
    p_value: float
    broken: list[str]
    fixed: list[str]
    new: list[str]
    """Edited cases too."""
    missing: list[str]
    cost_movers: list[str]
    """The few cases that moved the cost most, in the direction that the total moved."""
    turn_movers: list[str]

    @property
    def cost_per_case_before(self) -> float | None:
        return self.cost.before / self.common if self.cost.before is not None and self.common else None


@dataclass(slots=True)
class Finding:
    """One reason that the gate did not pass."""

    rule: Literal[
        "failing",
        "broken",
        "new",
        "missing",
        "pass_rate",
        "cost",
        "turns",
        "stale",
        "outage",
        "capped",
        "unpriced",
    ]
    decision: Decision
    message: str
    cases: list[str] = field(default_factory=list)


@dataclass(slots=True)
class SuiteResult:
    """One suite on one model."""

    name: str
    model: str | None
    """None when the agents kept their own."""
    repeats: int
    gate: Gate
    baseline: dict[str, BaselineCase] | None
    size: int
    """How many cases the suite has, of which a filter or a shard may have left only some."""
    cases: list[CaseResult]
    # The rest is worked out from the above.
    decision: Decision = "undecided"
    findings: list[Finding] = field(default_factory=list)
    figures: Figures = field(default_factory=Figures)
    comparison: Comparison | None = None

    @property
    def is_partial(self) -> bool:
        return len(self.cases) < self.size

    @property
    def title(self) -> str:
        return f"{self.name} on {self.model}" if self.model else self.name


@dataclass(slots=True)
class Shard:
    index: int
    count: int
    plan: str
    """A digest of the whole run's suites, models and cases, which every shard must share."""


@dataclass(slots=True)
class RunResult:
    format: int
    suites: list[SuiteResult]
    record_command: str
    shard: Shard | None = None
    accepted: list[str] = field(default_factory=list)
    """The baseline files that --accept wrote."""
    # The rest is worked out from the above.
    decision: Decision = "undecided"
    exit_code: int = 3
    spent_calls: int = 0
    spent_cost: float | None = 0.0
    stale: list[Cause] = field(default_factory=list)
    forecast_calls: int = 0
    forecast_cost: float | None = None
