"""The result of an eval run. Every report shows this one model, and works out no figure of its own.

All text in it is scrubbed of secrets. A cost of None is unknown.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from agentroute.usage import Usage

from ..cassettes.causes import Cause
from ..transcript.view import TracedRun
from .baseline.entry import BaselineCase
from .outcome import CheckResult, numbered
from .past import EarlierSample, History
from .statistics import Standing
from .statistics.agreement import Agreement, CorrectedRate
from .suite import Gate

FORMAT = 2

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
EXIT_CODES: dict[Decision, int] = {"passed": 0, "failed": 1, "undecided": 3}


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
    unplayed: int = 0
    cause: Cause | None = None
    """Why it is stale."""
    recording: str = ""
    """Identifies the paid replies in its cassette. Recording again changes it, even if no word differs."""
    cassette_format: int = 1
    case_texts: tuple[str, str | None] | None = field(default=None, compare=False, metadata={"exclude": True})
    """The case's input and expected value, less the secrets that this attempt met. For its `CaseResult`."""
    columns_read: list[str] = field(default_factory=list, compare=False, metadata={"exclude": True})
    """The columns of the case's data that a worker process looked at. For its `CaseResult`."""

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
    def critical_failure(self) -> CheckResult | None:
        judged = (made for made in self.attempts if made.status in ("failed", "error"))
        return next(
            (check for made in judged for check in made.checks if check.is_critical and check.failed), None
        )

    def price_of(self, samples: int) -> tuple[int, float | None]:
        """The calls and USD that so many more samples should take, with judges and simulated user."""
        usage = Usage.total(made.whole_usage for made in self.attempts)
        share = samples / len(self.attempts)
        return round(usage.model_calls * share), None if usage.cost is None else usage.cost * share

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
    """Over the decided cases. Turns, cost and seconds are for one pass over them.

    Further samples go to the cases that fail, so the rate, turns and cost use only the `rounds` samples that
    every case has.
    """

    cases: int = 0
    passed: int = 0
    failed: int = 0
    undecided: int = 0
    rounds: int = 1
    passes: int = 0
    """Among the `rounds` samples of each decided case."""
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    pass_at_k: list[float] = field(default_factory=list)
    """For k from 1 to `rounds`."""
    pass_all_k: list[float] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    turns: float = 0.0
    cost: float | None = None
    cost_per_case: float | None = None
    cost_per_pass: float | None = None
    """None also when nothing passed."""
    seconds: float = 0.0
    judge_cost: float | None = 0.0
    judge_turns: float = 0.0
    user_cost: float | None = 0.0
    user_turns: float = 0.0
    by_agent: list[Spending] = field(default_factory=list)
    total: Spending | None = None
    unplayed: int = 0


@dataclass(slots=True)
class Totals:
    """Over every suite and model of a run. The costs are of all the samples of the decided cases."""

    cases: int
    passed: int
    failed: int
    undecided: int
    cost: float | None
    judge_cost: float | None
    judge_turns: int
    user_cost: float | None
    user_turns: int
    unplayed: int


@dataclass(slots=True)
class JudgeResult:
    """How far one of a suite's judges can be trusted. With no labels in `agreement`, it is unchecked."""

    name: str
    agreement: Agreement
    unchecked_labels: int = 0
    """How many labels the judge, as it is now, has no ruling on."""
    model_labels: int = 0
    """How many of the labels in `agreement` are model-labelled."""
    corrected: CorrectedRate | None = None
    """The suite's pass rate without this judge's errors. It is worked out from the above and the attempts."""


@dataclass(slots=True)
class Shift:
    """A figure of the whole suite, in the baseline and now."""

    before: float | None
    after: float | None
    change: float | None
    """A difference for the pass rate. A ratio less one for turns and cost, and None from zero."""
    is_noise: bool = False
    """Whether chance can explain the change."""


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
    noise: list[str] = field(default_factory=list)
    exact_p_value: float = 1.0
    """Of a drop among the cases that are compared exactly."""
    sampled: int = 0
    """How many cases have new recordings."""
    exact: int = 0
    """How many have the recordings that the baseline saw."""
    thin: int = 0
    """How many have fewer samples in the baseline than the gate aims for."""
    noticeable_drop: float | None = None
    """The fall in the pass rate that these samples would show about four times in five."""
    solid_cases: int = 0
    """How many of the sampled cases would be found broken if they stopped passing."""
    answered_by: list[str] = field(default_factory=list)
    """The models and providers that answered now, and never did in the baseline."""
    was_answered_by: list[str] = field(default_factory=list)

    @property
    def cost_per_case_before(self) -> float | None:
        return self.cost.before / self.common if self.cost.before is not None and self.common else None


@dataclass(slots=True)
class Finding:
    """One reason that the gate did not pass."""

    rule: Literal[
        "critical",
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
        "ungraded",
        "doubt",
        "unpriced",
        "unseen",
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
    judges: list[JudgeResult] = field(default_factory=list)
    has_spend_cap: bool = False
    """Whether --max-spend was given."""
    candidate: str | None = None
    """In `agentroute compare`, the candidate that ran. None is what the suite runs today."""
    history: History | None = None
    """Only with a baseline, and only when an HTML or JSON report was asked for."""
    # The rest is worked out from the above.
    is_unseen: bool = False
    """Whether the harness saw no model call in it, and so cannot vouch for its tools, turns or cost."""
    decision: Decision = "undecided"
    findings: list[Finding] = field(default_factory=list)
    figures: Figures = field(default_factory=Figures)
    comparison: Comparison | None = None
    unused_columns: list[str] = field(default_factory=list)
    """The dataset's own columns that nothing read, for any case."""

    @property
    def is_partial(self) -> bool:
        return len(self.cases) < self.size

    def is_thin(self, line: BaselineCase) -> bool:
        """Whether `line` holds fewer samples than the gate aims for. With no model call, one is enough."""
        return line.repeats < self.gate.samples and line.turns > 0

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
class DriftedCase:
    """A case that the baseline has accepted as broken. A `check` with no name is the case as a whole."""

    id: str
    check: CheckChange
    line: BaselineCase | None = field(default=None, compare=False, metadata={"exclude": True})
    """Its line at the revision, by which its earlier recording is found."""


@dataclass(slots=True)
class Drift:
    """One suite's baseline now, against what it was at a git revision."""

    title: str
    common: int
    pass_rate: Shift
    turns: Shift
    cost: Shift
    broken: list[DriftedCase]
    removed: list[str]
    new_failures: list[str]
    reasons: list[str] = field(default_factory=list)
    """Each way in which it is worse than the gate allows. Empty when it is not."""


@dataclass(slots=True)
class Against:
    """What `--against` found. It informs the reviewer, and never changes the exit code."""

    revision: str
    suites: list[Drift]
    problem: str | None = None
    """Why the revision could not be read."""

    @property
    def is_worse(self) -> bool:
        return any(drift.reasons for drift in self.suites)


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
