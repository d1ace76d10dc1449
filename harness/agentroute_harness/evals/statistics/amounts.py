"""The test of an amount, which is cost or turns: did it rise, and by more than chance explains?

If the agent is unchanged, a case's values could as well have been dealt to the old and new sides in any
other way. The variance of the rise over all such deals follows from the means and spreads alone, whatever
the distribution, and so does a bound on its skew.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

from .evidence import Spread

Amount = Literal["cost", "turns"]
AMOUNTS: tuple[Amount, ...] = ("cost", "turns")

_NORMAL = NormalDist()
_ROUNDING = 1e-9


class _CaseRise(NamedTuple):
    """How far one case's mean cost or turns rose, and how uncertain that is."""

    weight: float
    """Its weight in the typical rise. Old and new values count alike, so every deal gives the same."""
    before: float
    rise: float
    variance: float
    """The variance of the rise, if the agent is unchanged."""
    noise: float
    """The variance of the rise, going by the spread within each side. It holds for a changed agent too."""
    third_moment: float
    """The most that it can be, which is when one value stands far above the others."""


def _case_rise(old: Spread, new: Spread) -> _CaseRise:
    olds, news = old.weight, new.weight
    samples = olds + news
    rise = new.mean - old.mean
    size = old.mean + rise * news / samples
    if abs(rise) <= _ROUNDING * size:
        rise = 0.0
    within = (old.squares + new.squares) * samples / (olds * news)
    variance = (within + rise**2) / (samples - 1)
    noise = within / (samples - 2) if samples > 2 else variance
    skew = (olds - news) / math.sqrt(olds * news) if olds > news else 0.0
    # The inverse of the case's size, and less for a case that varies by as much as its size.
    weight = size / (size**2 + variance * olds * news / samples) if size > 0 else 0.0
    return _CaseRise(weight, old.mean, rise, variance, noise, skew * variance**1.5)


class Rise:
    """A weighted sum of the cases' rises. `change`, `sd` and `error` are shares of the sum before."""

    def __init__(self, cases: Sequence[_CaseRise], weights: Sequence[float], unchanged: float) -> None:
        before, rise, variance, noise, third_moment = unchanged, 0.0, 0.0, 0.0, 0.0
        for case, weight in zip(cases, weights, strict=True):
            before += weight * case.before
            rise += weight * case.rise
            variance += weight**2 * case.variance
            noise += weight**2 * case.noise
            third_moment += weight**3 * case.third_moment
        self.before, self.after = before, before + rise
        scale = before or _ROUNDING  # Any rise from nothing is past every tolerance.
        self.change = rise / scale
        self.sd = math.sqrt(variance) / scale
        """The standard deviation of `change` if the agent is unchanged."""
        self.error = math.sqrt(noise) / scale
        """The standard error of `change`."""
        self.z = rise / math.sqrt(variance) if variance else 0.0
        self._skew = third_moment / variance**1.5 if variance else 0.0

    @property
    def score(self) -> float:
        """`z` on the normal curve, by Cornish and Fisher's correction for skew."""
        if self.z <= 1:
            return self.z
        # This solves z = score + bend * (score² - 1).
        bend = self._skew / 6
        return 2 * (self.z + bend) / (1 + math.sqrt(1 + 4 * bend * (self.z + bend)))

    @property
    def p_value(self) -> float:
        """The chance of such a rise from an unchanged agent."""
        return _NORMAL.cdf(-self.score)

    def exceeds(self, tolerance: float, errors: float = 0.0) -> bool:
        """Whether the rise is past the tolerance, with this many standard errors to spare."""
        return self.change - errors * self.error > tolerance + _ROUNDING


class AmountTest:
    """Two views of one amount. `total` sees a rise in a few dear cases, and `typical` a rise in most cases.

    `typical` measures each case against its own size, and trusts the steady ones most, so that a dear case
    or a freak run cannot hide the rest.
    `pairs` has each case's old and new values. `unchanged` has the means of the cases that were not sampled.
    """

    def __init__(self, pairs: Mapping[str, tuple[Spread, Spread]], unchanged: Sequence[float]) -> None:
        cases = [_case_rise(old, new) for old, new in pairs.values()]
        self._cases = dict(zip(pairs, cases, strict=True))
        self.rises = {case_id: case.rise for case_id, case in self._cases.items()}
        self.total = Rise(cases, [1.0] * len(cases), sum(unchanged))
        weights = [case.weight for case in cases]
        self.typical = Rise(cases, weights, sum(mean > 0 for mean in unchanged))
        self.views = (self.total, self.typical)
        self.is_noiseless = not any(old.sd or new.sd for old, new in pairs.values())
        """Whether no case has been seen to vary, on either side."""

    @property
    def p_value(self) -> float:
        return min(2 * self.total.p_value, 2 * self.typical.p_value, 1.0)

    def rose(self, tolerance: float, level: float, errors: float) -> bool:
        """Whether the total is past the tolerance, and either view shows that this is not chance."""
        is_shown = any(view.exceeds(tolerance, errors) and view.p_value <= level / 2 for view in self.views)
        return is_shown and self.total.exceeds(tolerance)

    def cases_past(self, direction: int, tolerance: float) -> list[str]:
        """The cases that by themselves went up (1) or down (-1) by more than the tolerance."""
        share = tolerance + _ROUNDING
        return [key for key, case in self._cases.items() if direction * case.rise > share * case.before]

    def most_uncertain(self) -> list[str]:
        """The fewest cases that make up four fifths of the total's variance."""
        left = 0.8 * sum(case.variance for case in self._cases.values())
        ids = []
        for case_id, case in sorted(self._cases.items(), key=lambda item: -item[1].variance):
            if left <= 0:
                break
            ids.append(case_id)
            left -= case.variance
        return sorted(ids)

    def moved(self, direction: int, least_change: float, level: float) -> bool:
        """Whether the total went up (1) or down (-1) by this share, and by more than chance explains."""
        if direction * self.total.change <= least_change:
            return False
        if self.is_noiseless and all(direction * rise >= 0 for rise in self.rises.values()):
            return True
        return any(_NORMAL.cdf(-direction * view.z) <= level / 2 for view in self.views)
