"""One suite on one model: its figures, its comparison with the baseline, and its findings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..baseline.entry import BaselineCase
from ..statistics.agreement import Agreement, CorrectedRate
from ..suite import Gate
from .cases import CaseResult, Decision
from .history import History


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
    swapped_agent: str | None = None
    """The agent that `--model AGENT=NAME` gave another model."""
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
