"""Figures that describe one run, by methods that hold for small suites."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

_Z_95 = 1.959963984540054
_MOST_EXACT_STEPS = 2_000_000
_SAMPLES = 100_000


def wilson_interval(rate: float, cases: int) -> tuple[float, float]:
    """The 95% Wilson score interval. Repeats are averaged into `rate`, and are not more cases."""
    pull = _Z_95**2 / cases
    middle = rate + pull / 2
    spread = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (middle - spread) / (1 + pull), (middle + spread) / (1 + pull)
    return (low if rate > 0 else 0.0), (high if rate < 1 else 1.0)


def pass_at_k(repeats: int, passes: int, k: int) -> float:
    """The chance that at least one of k attempts, drawn from the repeats, passes."""
    return 1 - math.comb(repeats - passes, k) / math.comb(repeats, k)


def pass_all_k(repeats: int, passes: int, k: int) -> float:
    """pass^k: the chance that all of k attempts, drawn from the repeats, pass."""
    return math.comb(passes, k) / math.comb(repeats, k)


def paired_p_value(drops: Iterable[Fraction]) -> float:
    """A one-sided sign-flip test on each case's drop in pass rate. With one repeat: McNemar's exact test.

    p is the share of sign patterns whose sum is at least the one seen.
    """
    changed = [drop for drop in drops if drop]
    scale = math.lcm(*(drop.denominator for drop in changed))
    sizes = Counter(int(abs(drop) * scale) for drop in changed)
    # A pattern's sum grows with the total of the sizes that it makes positive, so that total decides.
    seen = sum(int(drop * scale) for drop in changed if drop > 0)
    if len(changed) * sum(size * times for size, times in sizes.items()) > _MOST_EXACT_STEPS:
        bits = random.Random(0).getrandbits
        hits = sum(
            sum(size * bits(times).bit_count() for size, times in sorted(sizes.items())) >= seen
            for _ in range(_SAMPLES)
        )
        return (hits + 1) / (_SAMPLES + 1)
    ways = [1]
    for size in sizes.elements():
        ways = [without + with_ for without, with_ in zip(ways + [0] * size, [0] * size + ways, strict=True)]
    return sum(ways[seen:]) / (1 << len(changed))
