"""One run of a case, and the summary of many runs that a baseline keeps."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sample:
    """One run of one case. A run that crashed did not pass and has no checks. A cost of None is unknown."""

    passed: bool
    checks: Mapping[str, bool]
    turns: float
    cost: float | None


Samples = Mapping[str, Sequence[Sample]]
"""By case id, each case's samples in the order in which they were asked for."""


@dataclass(frozen=True, slots=True)
class Tally:
    """How often a case or a check passed: `Tally(4, 5)` is four times of five."""

    passes: int
    samples: int

    @property
    def failures(self) -> int:
        return self.samples - self.passes

    @property
    def rate(self) -> float:
        return self.passes / self.samples

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.passes + other.passes, self.samples + other.samples)


@dataclass(frozen=True, slots=True)
class Spread:
    """The mean and standard deviation of a case's cost or turns. An `sd` of None is unknown."""

    mean: float
    sd: float | None
    samples: int

    @property
    def weight(self) -> int:
        """How many samples the mean counts for. With no known spread it counts for one."""
        return 1 if self.sd is None else self.samples

    @property
    def squares(self) -> float:
        """The sum of the samples' squared distances from their mean."""
        return 0.0 if self.sd is None else self.sd**2 * (self.samples - 1)

    def __add__(self, other: Spread) -> Spread:
        samples = self.weight + other.weight
        gap = other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * self.weight * other.weight / samples
        return Spread(self.mean + gap * other.weight / samples, math.sqrt(squares / (samples - 1)), samples)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a baseline knows about one case. A cost of None is unknown."""

    passed: Tally
    checks: Mapping[str, Tally]
    turns: Spread
    cost: Spread | None


def evidence_from(samples: Sequence[Sample]) -> Evidence:
    """Summarize one or more samples of a case. A check is counted over the samples in which it ran."""
    outcomes: dict[str, list[bool]] = {}
    for sample in samples:
        for name, passed in sample.checks.items():
            outcomes.setdefault(name, []).append(passed)
    costs = [sample.cost for sample in samples if sample.cost is not None]
    return Evidence(
        passed=tally_of([sample.passed for sample in samples]),
        checks={name: tally_of(passed) for name, passed in outcomes.items()},
        turns=spread_of([sample.turns for sample in samples]),
        cost=spread_of(costs) if len(costs) == len(samples) else None,
    )


def tally_of(outcomes: Sequence[bool]) -> Tally:
    return Tally(sum(outcomes), len(outcomes))


def spread_of(values: Sequence[float]) -> Spread:
    if len(values) == 1:
        return Spread(values[0], None, 1)
    if min(values) == max(values):  # Rounding must not make a constant look noisy.
        return Spread(values[0], 0.0, len(values))
    mean = sum(values) / len(values)
    squares = sum([(value - mean) ** 2 for value in values])
    return Spread(mean, math.sqrt(squares / (len(values) - 1)), len(values))
