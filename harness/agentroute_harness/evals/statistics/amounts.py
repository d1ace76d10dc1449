"""The rule for cost and turns: did the amount rise past its tolerance, and by more than chance?

If the agent is unchanged, a case's old and new values could as well have been dealt the other way round.
The variance of the rise over all such deals follows from the means and spreads alone, whatever the
distribution, and so does a bound on its skew.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

from .evidence import Spread

_NORMAL = NormalDist()


@dataclass(slots=True)
class Rise:
    """A weighted sum, over cases, of the old means and of how far the new ones are above them."""

    before: float = 0.0
    rise: float = 0.0
    variance: float = 0.0
    """Of `rise`, if nothing changed."""
    noise: float = 0.0
    """The variance of `rise` that the spread within each side explains, whether or not anything changed."""
    third_moment: float = 0.0
    """The most that it can be, which is when one value of each case stands far above its others."""

    def add(
        self, weight: float, before: float, rise: float, variance: float, noise: float, skew: float
    ) -> None:
        self.before += weight * before
        self.rise += weight * rise
        self.variance += weight**2 * variance
        self.noise += weight**2 * noise
        self.third_moment += weight**3 * variance**1.5 * skew

    @property
    def z(self) -> float:
        return self.rise / math.sqrt(self.variance) if self.variance else 0.0

    @property
    def p_value(self) -> float:
        """The chance of such a rise, by the Cornish-Fisher correction of the normal curve for skew."""
        if self.z <= 1:
            return _NORMAL.cdf(-self.z)
        bend = self.third_moment / self.variance**1.5 / 6
        return _NORMAL.cdf(-2 * (self.z + bend) / (1 + math.sqrt(1 + 4 * bend * (self.z + bend))))

    def exceeds(self, tolerance: float, errors: float = 0.0) -> bool:
        """Whether the rise is past the tolerance, with this many standard errors to spare."""
        # A rise of exactly the tolerance is allowed, however the sums were rounded.
        return self.rise - errors * math.sqrt(self.noise) > (tolerance + 1e-9) * self.before


class AmountTest:
    """Two views of one amount. `total` sees a rise in a few dear cases, and `typical` a rise in most cases.

    `typical` measures each case against its own size, so that one dear and noisy case cannot hide the rest.
    `unchanged` has the means of the cases that were not sampled, which count as they were.
    """

    def __init__(self, pairs: Iterable[tuple[Spread, Spread]], unchanged: Iterable[float] = ()) -> None:
        self.total, self.typical = Rise(), Rise()
        for mean in unchanged:
            self.total.before += mean
            self.typical.before += 1 if mean else 0
        for old, new in pairs:
            olds, news = old.weight, new.weight
            samples = olds + news
            rise = new.mean - old.mean
            size = old.mean + rise * news / samples
            if abs(rise) <= 1e-9 * size:
                rise = 0.0
            within = (old.squares + new.squares) * samples / (olds * news)
            variance = (within + rise**2) / (samples - 1)
            noise = within / (samples - 2) if samples > 2 else variance
            skew = max(olds - news, 0) / math.sqrt(olds * news)
            self.total.add(1.0, old.mean, rise, variance, noise, skew)
            if size > 0:
                self.typical.add(1 / size, old.mean, rise, variance, noise, skew)

    @property
    def p_value(self) -> float:
        return min(2 * self.total.p_value, 2 * self.typical.p_value, 1.0)

    def rose(self, tolerance: float, level: float, errors: float) -> bool:
        """Whether the total is past the tolerance, and either view shows that this is not chance."""
        return self.total.exceeds(tolerance) and any(
            view.exceeds(tolerance, errors) and view.p_value <= level / 2
            for view in (self.total, self.typical)
        )

    def may_have_risen(self, tolerance: float, least_z: float) -> bool:
        return any(view.exceeds(tolerance) and view.z > least_z for view in (self.total, self.typical))
