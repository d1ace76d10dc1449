"""The rule for single cases: sample one again while it may have broken, and say whether it did.

A case's own result and each of its checks are followed alike, by Fisher's exact test of the new samples
against the baseline's tally.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .evidence import Evidence, Sample, Tally
from .verdict import CaseVerdict, Change, TallyChange

MOST_SAMPLES = 40
"""No case is sampled more often than this. A suite of under 30 cases stops at 10 more than its size."""

_FEW_SAMPLES = 5
"""The limit where a mistake cannot turn the gate red: naming a fix, or the cases of a suite that fell."""
_FEW_SAMPLES_LEVEL = 0.005
_BROKEN_RATE = 0.2
"""A case stays in doubt while this pass rate explains its samples better than its baseline does."""
_LOWEST_FOLLOWED_RATE = 0.75
_FOLLOWED_FAILURES = 0.1
"""The share of an unchanged suite's cases that may be expected to need a second sample."""


class Reading(NamedTuple):
    """What the samples so far say about one tally."""

    change: Change
    after: Tally
    p_value: float
    needed: int
    """How many outcomes there have to be. More than there are, while the tally is in doubt."""


@dataclass(frozen=True, slots=True)
class CaseReading:
    """What the samples so far say about one case."""

    verdict: CaseVerdict
    wanted: int
    p_value: float
    """The least of its tallies' p-values, multiplied by how many tallies it has."""


class CaseRule:
    """Reads one case's samples at a time.

    Its thresholds come from the whole baseline and from nothing else, so that every shard has the same ones.
    """

    def __init__(self, baseline: Mapping[str, Evidence], level: float) -> None:
        self._baseline = baseline
        self._level = level / max(len(baseline), 1)
        self._limit = min(MOST_SAMPLES, 10 + len(baseline))
        self._lowest_rate = _lowest_followed_rate(baseline)

    def read(self, case_id: str, samples: Sequence[Sample], rounds: int, suite_fell: bool) -> CaseReading:
        """Read the first `rounds` samples, and then as many as the doubt called for."""
        before = self._baseline[case_id]
        used = min(rounds, len(samples))
        while True:
            passed, checks = self._read_tallies(before, samples[:used], suite_fell)
            readings = [passed, *checks.values()]
            more = max(reading.needed - reading.after.samples for reading in readings)
            more = min(more, self._limit - used)  # A check that seldom runs must not be waited for forever.
            if more <= 0 or used + more > len(samples):
                break
            used += more
        first = samples[:rounds]
        verdict = CaseVerdict(
            change=_case_change(passed.change, [reading.change for reading in readings]),
            passed=TallyChange(passed.change, before.passed, passed.after),
            checks={
                name: TallyChange(reading.change, before.checks[name], reading.after)
                for name, reading in checks.items()
            },
            rate=sum([sample.passed for sample in first]) / len(first),
            samples=used,
        )
        wanted = max(used + max(more, 0), rounds) - len(samples)
        p_value = min(reading.p_value for reading in readings) * _tallies(before)
        return CaseReading(verdict, max(wanted, 0), p_value)

    def is_solid(self, case_id: str) -> bool:
        """Whether the case would be called broken if it never passed again."""
        before = self._baseline[case_id]
        return self._read(before.passed, 0, self._limit, _tallies(before), False).change == "broken"

    def _read_tallies(
        self, before: Evidence, samples: Sequence[Sample], suite_fell: bool
    ) -> tuple[Reading, dict[str, Reading]]:
        tallies = _tallies(before)
        passes = sum([sample.passed for sample in samples])
        checks = {}
        for name, tally in before.checks.items():
            if outcomes := [sample.checks[name] for sample in samples if name in sample.checks]:
                checks[name] = self._read(tally, sum(outcomes), len(outcomes), tallies, suite_fell)
        return self._read(before.passed, passes, len(samples), tallies, suite_fell), checks

    def _read(self, before: Tally, passes: int, samples: int, tallies: int, suite_fell: bool) -> Reading:
        level, limit = self._level / tallies, self._limit
        if suite_fell:
            level, limit = max(level, _FEW_SAMPLES_LEVEL), _FEW_SAMPLES
        return _read_tally(before.passes, before.samples, passes, samples, level, limit, self._lowest_rate)


@lru_cache(maxsize=20_000)
def _read_tally(
    old_passes: int, old_samples: int, passes: int, samples: int, level: float, limit: int, lowest_rate: float
) -> Reading:
    before, after = Tally(old_passes, old_samples), Tally(passes, samples)
    if after.rate == before.rate:
        return Reading("same", after, 1.0, samples)
    if after.rate > before.rate:
        # A fix is a break with passes and failures exchanged. One failure ends the inquiry.
        more = _failures_to_confirm(_mirror(before), _mirror(after), _FEW_SAMPLES_LEVEL, _FEW_SAMPLES)
        if more == 0:
            return Reading("fixed", after, 1.0, samples)
        is_in_doubt = more is not None and after.failures == 0
        return Reading("noise", after, 1.0, samples + 1 if is_in_doubt else samples)
    p_value = fisher_p_value(before, after)
    more = _failures_to_confirm(before, after, level, limit)
    if more == 0:
        return Reading("broken", after, p_value, samples)
    if more is None or before.rate < lowest_rate or not _looks_broken(before, after):
        return Reading("noise", after, p_value, samples)
    # The longer a case has been failing, the more samples are asked for at once.
    return Reading("noise", after, p_value, samples + min(more, max(1, samples // 3)))


def _failures_to_confirm(before: Tally, after: Tally, level: float, limit: int) -> int | None:
    """How many more failures in a row would confirm a break. None if the limit comes first."""
    room = max(limit - after.samples, 0)
    for more in range(room + 1):
        if fisher_p_value(before, after + Tally(0, more)) <= level:
            return more
    # A thin baseline can never reach the level. Always passing before and never now has to be enough.
    if before.failures == 0 and after.passes == 0:
        return room
    return None


def _looks_broken(before: Tally, after: Tally) -> bool:
    """Whether a broken case gives `after` more readily than one whose rate is known only from `before`."""
    if_broken = after.passes * math.log(_BROKEN_RATE) + after.failures * math.log(1 - _BROKEN_RATE)
    return if_broken > _log_beta(before + after) - _log_beta(before)


def _log_beta(tally: Tally) -> float:
    return math.lgamma(tally.passes + 1) + math.lgamma(tally.failures + 1) - math.lgamma(tally.samples + 2)


def fisher_p_value(before: Tally, after: Tally) -> float:
    """The chance that `after` gets so few of all the passes, if they are dealt to the samples at random."""
    both = before + after
    ways = sum(
        math.comb(both.passes, passes) * math.comb(both.failures, after.samples - passes)
        for passes in range(after.passes + 1)
    )
    return ways / math.comb(both.samples, after.samples)


def _mirror(tally: Tally) -> Tally:
    return Tally(tally.failures, tally.samples)


def _tallies(evidence: Evidence) -> int:
    """How many separate chances the case has of a false alarm. A lone check is the case's own result."""
    return len(evidence.checks) + 1 if len(evidence.checks) > 1 else 1


def _case_change(own: Change, all_changes: Sequence[Change]) -> Change:
    if "broken" in all_changes:
        return "broken"
    if own == "same" and "noise" in all_changes:
        return "noise"
    return own


def _lowest_followed_rate(baseline: Mapping[str, Evidence]) -> float:
    """The lowest baseline pass rate at which a failure earns more samples.

    Following flaky cases is dear, so the steadiest are taken first, for as long as the failures to be
    expected of them stay few. What never failed is always followed.
    """
    counts: Counter[tuple[int, int]] = Counter()
    for evidence in baseline.values():
        tallies = evidence.checks.values() if len(evidence.checks) > 1 else [evidence.passed]
        counts.update((tally.passes, tally.samples) for tally in tallies)
    expected: dict[float, float] = {}
    for (passes, samples), times in sorted(counts.items()):
        rate = passes / samples
        expected[rate] = expected.get(rate, 0.0) + times * (samples - passes + 0.25) / (samples + 0.5)
    lowest, failures = 1.0, 0.0
    for rate in sorted(expected, reverse=True):
        failures += expected[rate]
        if rate < _LOWEST_FOLLOWED_RATE or failures > max(_FOLLOWED_FAILURES * len(baseline), 2):
            break
        lowest = rate
    return lowest
