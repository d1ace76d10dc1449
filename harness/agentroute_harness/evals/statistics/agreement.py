"""How well a judge agrees with labels, and what a pass rate would be if the judge made no errors."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


@dataclass(slots=True)
class Agreement:
    """A judge's rulings against the labels of the same outcomes. A rate is None when no label bears on it."""

    true_passes: int = 0
    false_failures: int = 0
    """Labelled as passing, and failed by the judge."""
    false_passes: int = 0
    """Labelled as failing, and passed by the judge."""
    true_failures: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Agreement:
        """Count pairs of a label and a ruling."""
        times = Counter(pairs)
        return cls(times[True, True], times[True, False], times[False, True], times[False, False])

    @property
    def good(self) -> int:
        """How many outcomes are labelled as passing."""
        return self.true_passes + self.false_failures

    @property
    def bad(self) -> int:
        """How many outcomes are labelled as failing."""
        return self.false_passes + self.true_failures

    @property
    def labels(self) -> int:
        return self.good + self.bad

    @property
    def sensitivity(self) -> float | None:
        """The share of good outcomes that the judge passes."""
        return self.true_passes / self.good if self.good else None

    @property
    def specificity(self) -> float | None:
        """The share of bad outcomes that the judge fails."""
        return self.true_failures / self.bad if self.bad else None

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa: 1 is full agreement, and 0 is what chance would give."""
        if not (self.good and self.bad):
            return None
        passed = self.true_passes + self.false_passes
        by_chance = (self.good * passed + self.bad * (self.labels - passed)) / self.labels**2
        observed = (self.true_passes + self.true_failures) / self.labels
        return (observed - by_chance) / (1 - by_chance)


@dataclass(slots=True)
class CorrectedRate:
    """An estimate of a pass rate without one judge's errors, and its 95% interval."""

    rate: float
    interval: tuple[float, float]


def corrected_rate(
    agreement: Agreement, cases: int, *, passed: float, failed: float, unjudged: float = 0.0
) -> CorrectedRate | None:
    """Correct a pass rate for a judge's errors. None unless the labels show that the judge beats chance.

    The estimate is Rogan and Gladen's, and the interval is that of Lee et al. (arXiv 2511.21140), which
    allows for the noise of both the cases and the labels. We extend it to cases that other checks decide:
    where `passed` and `failed` add up to 1, the method is theirs.

    Args:
        passed: The share of the cases that passed this judge and every other check.
        failed: The share that failed this judge and no other check.
        unjudged: The share that passed, and that this judge was not asked about.
    """
    sensitivity, specificity = agreement.sensitivity, agreement.specificity
    if sensitivity is None or specificity is None or sensitivity + specificity <= 1:
        return None
    rate = unjudged + _truly_good(passed, failed, sensitivity, specificity)
    low, high = _interval(agreement, cases, passed, failed, unjudged)
    return CorrectedRate(rate, (max(0.0, min(low, rate)), min(1.0, max(high, rate))))


def _truly_good(passed: float, failed: float, sensitivity: float, specificity: float) -> float:
    """The share of the cases that this judge decided, and that should have passed."""
    share = (passed * specificity - failed * (1 - specificity)) / (sensitivity + specificity - 1)
    return min(max(share, 0.0), passed + failed)


def _interval(
    agreement: Agreement, cases: int, passed: float, failed: float, unjudged: float
) -> tuple[float, float]:
    # A few made-up passes and failures keep a share of 0 or 1 from looking certain.
    size = cases + _Z**2
    passed, failed = ((cases * share + _Z**2 / 2) / size for share in (passed, failed))
    unjudged = cases * unjudged / size
    sensitivity = (agreement.true_passes + 1) / (agreement.good + 2)
    specificity = (agreement.true_failures + 1) / (agreement.bad + 2)
    skill = sensitivity + specificity - 1
    if skill <= 0:
        return 0.0, 1.0

    good = _truly_good(passed, failed, sensitivity, specificity)
    bad = passed + failed - good
    good_noise = sensitivity * (1 - sensitivity) / (agreement.good + 2)
    bad_noise = specificity * (1 - specificity) / (agreement.bad + 2)
    # The share of each kind of case, and what one such case adds to the estimate times `skill`.
    kinds = [(passed, specificity), (failed, specificity - 1), (unjudged, skill)]
    mean = sum(share * worth for share, worth in kinds)
    case_noise = (sum(share * worth**2 for share, worth in kinds) - mean**2) / size

    error = math.sqrt(case_noise + bad**2 * bad_noise + good**2 * good_noise) / skill
    middle = unjudged + good + 2 * _Z**2 * (good * good_noise - bad * bad_noise)
    return middle - _Z * error, middle + _Z * error
