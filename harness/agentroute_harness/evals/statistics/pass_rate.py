"""The test of the pass rate: did the cases, taken together, pass less often than chance explains?

If the agent is unchanged, each case's passes are as likely to be among its old samples as its new ones.
The test adds up those chances over the cases: the exact form of the Cochran-Mantel-Haenszel test.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from statistics import NormalDist

from .evidence import Tally
from .looks import RATE_LOOKS

LEAST_DROP = 0.03
"""A smaller fall in the pass rate is not worth another round of samples."""

_NORMAL = NormalDist()
_NEGLIGIBLE = 1e-15
_MOST_EXACT_VARIANCE = 16
"""Past this variance of the number of passes, the exact sum is slow and the normal curve is close to it."""
_POWER_Z = 1.1
"""Each of two hurdles is cleared with this many standard deviations to spare, so both are 4 times in 5."""


class RateTest:
    """Compares each case's baseline tally with its passes in the same number of new samples, `rounds`."""

    def __init__(self, cases: Iterable[tuple[Tally, int]], rounds: int) -> None:
        counts = Counter([(old.passes, old.samples, passes) for old, passes in cases])
        self._rounds = rounds
        self._groups: list[tuple[Tally, int, int]] = []
        shortfall = variance = lost = weights = 0.0
        for (old_passes, old_samples, passes), times in sorted(counts.items()):
            both = Tally(old_passes + passes, old_samples + rounds)
            weights += times * old_samples * rounds / both.samples
            if 0 < both.passes < both.samples:
                self._groups.append((both, passes, times))
                shortfall += times * (rounds * both.rate - passes)
                variance += times * old_samples * rounds * both.rate * (1 - both.rate) / (both.samples - 1)
                lost += times * (old_passes / old_samples - passes / rounds)
        self._variance = variance
        self.cases_lost = lost
        """The fall in the number of cases that one run can be expected to pass."""
        self.drop = shortfall / weights if weights else 0.0
        """The fall in the pass rate. A case counts for more the more samples it has."""
        self.sd = math.sqrt(variance) / weights if weights else 0.0
        """The standard deviation of `drop` for an unchanged agent."""
        self.z = self.drop / self.sd if self.sd else 0.0

    def moved(self, direction: int, least_change: float, level: float) -> bool:
        """Whether the pass rate went up (1) or down (-1) by this much, and by more than chance explains."""
        return -direction * self.drop > least_change and _NORMAL.cdf(direction * self.z) <= level

    @cached_property
    def p_value(self) -> float:
        """The chance of so few new passes from an unchanged agent."""
        if not self._groups:
            return 1.0
        if self._variance > _MOST_EXACT_VARIANCE:
            return self._approximate_p_value()
        # chances[i] is the chance of `least + i` new passes in the cases added so far.
        seen, least, chances = 0, 0, [1.0]
        for both, passes, times in self._groups:
            seen += times * passes
            of_one_case = _chances_of_passes(both, self._rounds)
            for _ in range(times):
                chances = _convolve(chances, of_one_case)
                while chances[0] < _NEGLIGIBLE:
                    del chances[0]
                    least += 1
                while chances[-1] < _NEGLIGIBLE:
                    del chances[-1]
        return min(sum(chances[: max(seen - least + 1, 0)]), 1.0)

    def _approximate_p_value(self) -> float:
        """The normal curve, corrected for whole numbers of passes and for skew."""
        third_moment = 0.0
        for both, _, times in self._groups:
            chances = _chances_of_passes(both, self._rounds)
            mean = self._rounds * both.rate
            third_moment += times * sum(
                chance * (mean - passes) ** 3 for passes, chance in enumerate(chances)
            )
        skew = third_moment / self._variance**1.5
        z = self.z - 0.5 / math.sqrt(self._variance)
        # The correction is for the near tail, and is held still beyond it.
        return _NORMAL.cdf(skew * (min(z**2, 25) - 1) / 6 - z)


def _chances_of_passes(both: Tally, drawn: int) -> list[float]:
    """The chance of 0, 1, 2... passes among `drawn` of a case's samples."""
    ways = math.comb(both.samples, drawn)
    return [
        math.comb(both.passes, passes) * math.comb(both.failures, drawn - passes) / ways
        for passes in range(drawn + 1)
    ]


def _convolve(first: list[float], second: list[float]) -> list[float]:
    total = [0.0] * (len(first) + len(second) - 1)
    for start, weight in enumerate(second):
        if weight:
            place = slice(start, start + len(first))
            total[place] = [so_far + weight * own for so_far, own in zip(total[place], first, strict=True)]
    return total


def sign_p_value(broken: int, fixed: int) -> float:
    """The chance that so many of the confirmed changes are breaks, if a fix is as likely as a break."""
    changed = broken + fixed
    return sum(math.comb(changed, fixes) for fixes in range(fixed + 1)) / (1 << changed)


def noticeable_drop(tallies: list[Tally], old_samples: float, repeats: int, level: float) -> float | None:
    """The least fall in these cases' pass rate that the looks catch about four times in five.

    It supposes that every passing run is equally likely to turn into a failure. `tallies` hold old and new
    samples together, and `old_samples` is how many of those are a typical case's baseline.
    """
    size = len(tallies)
    rate = sum([tally.passes / tally.samples for tally in tallies]) / size
    noise = sum([one.passes * one.failures / (one.samples * (one.samples - 1)) for one in tallies]) / size
    first, last = RATE_LOOKS[0], RATE_LOOKS[-1]

    def clears(drop: float, rounds: int, z: float, least_drop: float) -> bool:
        lost = drop / rate
        new_noise = (1 - lost) * (noise + lost * (rate - noise))
        # The test takes the old and new samples as one lot, in which the fall itself looks like noise.
        new_part = rounds / (old_samples + rounds)
        pooled_noise = (1 - lost * new_part) * (noise + lost * new_part * (rate - noise))
        chance_sd = math.sqrt(pooled_noise * (1 / old_samples + 1 / rounds) / size)
        real_sd = math.sqrt((noise / old_samples + new_noise / rounds) / size)
        return drop - _POWER_Z * real_sd >= max(z * chance_sd, least_drop)

    final_z = -_NORMAL.inv_cdf(last.share * level)
    outright_z = -_NORMAL.inv_cdf(first.share * level)
    for step in range(1, math.floor(200 * rate) + 1):
        drop = min(step / 200, rate)
        is_pursued = clears(drop, repeats, first.least_z, LEAST_DROP)
        if is_pursued and clears(drop, repeats + last.rounds - 1, final_z, 0.0):
            return drop
        if clears(drop, repeats, outright_z, 0.0):
            return drop
    return None
