"""How one candidate, such as another model, compares with what the suite runs today."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from .amounts import AmountTest
from .evidence import Samples, Spread, Tally, spread_of, tally_of

Standing = Literal["better", "worse", "within", "unknown"]
"""`within` is no worse than the margin allows. `unknown` needs more samples or more cases."""

MOST_ROUNDS = 8

_DIFFERENT_Z = 2.3
_CLEAR_LOSER_Z = 2.6
"""Asked of a candidate that has been run on only some of the cases."""
_WITHIN_Z = {1: 2.4, 2: 2.1, 3: 1.8, 4: 1.6}
_LAST_WITHIN_Z = 1.3
"""An early look has to be surer than this, because there are several."""
_SAVING_LEVEL = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Score:
    """How one candidate, or what the suite runs today, did on the cases that it was run on."""

    tallies: dict[str, Tally]
    pass_rate: float
    cost: float | None
    """The mean cost of a case. None if that of any sample is unknown."""

    @property
    def cost_per_pass(self) -> float | None:
        return self.cost / self.pass_rate if self.cost is not None and self.pass_rate else None


@dataclass(frozen=True, slots=True)
class Candidate:
    """One candidate beside what the suite runs today, on the same cases."""

    standing: Standing
    score: Score
    difference: float
    """Its pass rate, less today's."""
    error: float
    """The standard error of `difference`. It allows for chance on these cases, not for other cases."""
    confidence: float
    """How sure it is, from 0 to 1, that the candidate is within the margin."""
    saving: float | None
    """The share of today's cost that it saves, which is negative if it is dearer. None if unknown."""
    is_cheaper: bool
    """Whether the saving is more than chance."""
    lost: list[str]
    """The cases whose pass rate is lower by more than a half, largest loss first."""
    gained: list[str]


class Runs:
    """The samples of one side that a comparison reads: the same number of each case, `rounds`."""

    def __init__(self, samples: Samples, ids: list[str], rounds: int) -> None:
        self.rounds = rounds
        self.costs: dict[str, Spread] = {}
        tallies = {}
        for case_id in sorted(ids):
            own = samples[case_id][:rounds]
            tallies[case_id] = tally_of([sample.passed for sample in own])
            costs = [sample.cost for sample in own if sample.cost is not None]
            if len(costs) == rounds:
                self.costs[case_id] = spread_of(costs)
        cost = sum(spread.mean for spread in self.costs.values()) / len(ids)
        rate = sum(tally.rate for tally in tallies.values()) / len(ids)
        self.score = Score(tallies, rate, cost if len(self.costs) == len(ids) else None)


def compare_runs(today: Runs, other: Runs, margin: float, has_all_cases: bool) -> Candidate:
    """Compare on the cases of `other`. On only some of the cases, it is a clear loser or still unknown."""
    pairs = [(today.score.tallies[case_id], tally) for case_id, tally in other.score.tallies.items()]
    gaps = {key: new.rate - old.rate for key, (old, new) in zip(other.score.tallies, pairs, strict=True)}
    rounds = min(today.rounds, other.rounds)
    if rounds == 1:
        # One sample cannot tell noise from a real difference, so all of it is taken for noise.
        noise = sum(gap**2 for gap in gaps.values())
    else:
        noise = sum(side.rate * (1 - side.rate) / (side.samples - 1) for pair in pairs for side in pair)
    difference = sum(gaps.values()) / len(gaps)
    # One more sample that disagrees is allowed for, or a few samples that agree would seem certain.
    error = math.sqrt(noise + 1 / rounds**2) / len(gaps)
    within_z = (difference + margin) / error
    is_past_margin = difference < -margin - _ROUNDING
    standing: Standing = "unknown"
    if is_past_margin and difference / error < -(_DIFFERENT_Z if has_all_cases else _CLEAR_LOSER_Z):
        standing = "worse"
    elif has_all_cases and difference / error > _DIFFERENT_Z:
        standing = "better"
    elif has_all_cases and within_z > _WITHIN_Z.get(rounds, _LAST_WITHIN_Z):
        standing = "within"
    elif has_all_cases and rounds >= MOST_ROUNDS and not noise:
        standing = "worse" if is_past_margin else "within"
    saving, is_cheaper = _saving(today, other)
    return Candidate(
        standing=standing,
        score=other.score,
        difference=difference,
        error=error,
        confidence=NormalDist().cdf(within_z),
        saving=saving,
        is_cheaper=is_cheaper,
        lost=sorted((key for key, gap in gaps.items() if gap < -0.5), key=lambda key: gaps[key]),
        gained=sorted((key for key, gap in gaps.items() if gap > 0.5), key=lambda key: -gaps[key]),
    )


def _saving(today: Runs, other: Runs) -> tuple[float | None, bool]:
    if not all(case_id in today.costs and case_id in other.costs for case_id in other.score.tallies):
        return None, False
    test = AmountTest({case_id: (today.costs[case_id], cost) for case_id, cost in other.costs.items()}, [])
    if test.total.after and not test.total.before:
        return None, False
    return 0.0 - test.total.change, test.moved(-1, 0.0, _SAVING_LEVEL)
