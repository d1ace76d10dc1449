"""The rule for the pass rate: an exact test, case by case, of whether the whole suite fell.

If the agent is unchanged, each case's passes are as likely to be among its old samples as its new ones.
The test adds up those chances over the cases (the exact form of the Cochran-Mantel-Haenszel test).
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from statistics import NormalDist

from .evidence import Tally

_NORMAL = NormalDist()
_NEGLIGIBLE = 1e-15
_EXACT_BETWEEN = (1.0, 6.0)
"""Outside these z-scores no decision is close, and the normal curve stands in for the exact sum."""


class RateTest:
    """The old and new tallies of some cases, and how surprising the new ones are."""

    def __init__(self, pairs: Iterable[tuple[Tally, Tally]]) -> None:
        counts = Counter((old.passes, old.samples, new.passes, new.samples) for old, new in pairs)
        self._groups: list[tuple[Tally, Tally, int]] = []
        shortfall = variance = drop = 0.0
        for key, times in sorted(counts.items()):
            old, new = Tally(*key[:2]), Tally(*key[2:])
            both = old + new
            if 0 < both.passes < both.samples:
                self._groups.append((both, new, times))
                shortfall += times * (new.samples * both.rate - new.passes)
                variance += (
                    times * old.samples * new.samples * both.rate * (1 - both.rate) / (both.samples - 1)
                )
                drop += times * (old.rate - new.rate)
        self.z = shortfall / math.sqrt(variance) if variance else 0.0
        """How many standard deviations the new passes are below what chance would give."""
        self.drop = drop / max(counts.total(), 1)
        """How far the mean pass rate of these cases fell."""

    def p_value(self) -> float:
        """The chance of so few new passes from an unchanged agent."""
        if not self._groups:
            return 1.0
        if (
            not _EXACT_BETWEEN[0] < self.z < _EXACT_BETWEEN[1]
            and sum(group[2] for group in self._groups) > 50
        ):
            return _NORMAL.cdf(-self.z)
        seen, least, chances = 0, 0, [1.0]
        for both, new, times in self._groups:
            seen += times * new.passes
            of_one = _chances_of_passes(both, new.samples)
            for _ in range(times):
                chances = _convolve(chances, of_one)
                while chances[0] < _NEGLIGIBLE:
                    del chances[0]
                    least += 1
                while chances[-1] < _NEGLIGIBLE:
                    del chances[-1]
        return min(sum(chances[: max(seen - least + 1, 0)]), 1.0)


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
            end = start + len(first)
            total[start:end] = [
                so_far + weight * chance for so_far, chance in zip(total[start:end], first, strict=True)
            ]
    return total


def sign_p_value(broken: int, fixed: int) -> float:
    """The chance that so many of the confirmed changes are breaks, if a fix is as likely as a break."""
    changed = broken + fixed
    return sum(math.comb(changed, fixes) for fixes in range(fixed + 1)) / (1 << changed)
