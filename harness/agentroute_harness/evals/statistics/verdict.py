"""What the samples show, for each case and for the suite."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .evidence import Tally

Change = Literal["broken", "fixed", "noise", "same"]
"""`broken` and `fixed` are confirmed. `noise` is a difference that chance can explain."""


@dataclass(frozen=True, slots=True)
class TallyChange:
    """A case or one of its checks, in the baseline and in all of its new samples."""

    change: Change
    before: Tally
    after: Tally


@dataclass(frozen=True, slots=True)
class CaseVerdict:
    """One case. It is broken if it, or any one of its checks, is."""

    change: Change
    passed: TallyChange
    checks: Mapping[str, TallyChange]
    """The checks that both the baseline and the new samples have."""
    rate: float
    """The pass rate in the samples that every case got. `passed.after` is biased, as failures draw more."""
    samples: int
    """How many of the case's samples the verdict rests on."""


@dataclass(frozen=True, slots=True)
class TotalVerdict:
    """A figure of the whole suite: its pass rate, or the cost or turns of one run of every case."""

    failed: bool
    before: float
    after: float
    p_value: float
    """How often an unchanged agent gives a change for the worse as large as this."""
    movers: list[str]
    """The cases that changed for the worse, largest change first."""
    is_noise: bool
    """Whether chance can explain the change, up or down."""


@dataclass(frozen=True, slots=True)
class SuiteVerdict:
    """How new samples compare with the baseline."""

    cases: Mapping[str, CaseVerdict]
    too_many_broken: bool
    pass_rate: TotalVerdict
    turns: TotalVerdict
    cost: TotalVerdict | None
    """None when no case has a known cost on both sides."""
    rounds: int
    """How many samples of every case the suite's figures rest on."""
    is_complete: bool
    """False while samples are wanted. A failure is then already certain, but a pass is no verdict."""
    noticeable_drop: float | None
    """The fall in the pass rate that is caught at least four times in five. None if no fall would be."""
    solid_cases: int
    """How many of the sampled cases would be called broken if they stopped passing."""

    @property
    def failed(self) -> bool:
        totals = (self.pass_rate, self.turns, self.cost)
        return self.too_many_broken or any(total and total.failed for total in totals)

    @property
    def broken(self) -> list[str]:
        return [case_id for case_id, case in self.cases.items() if case.change == "broken"]

    @property
    def fixed(self) -> list[str]:
        return [case_id for case_id, case in self.cases.items() if case.change == "fixed"]
