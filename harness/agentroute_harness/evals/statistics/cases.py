"""The rule for single cases: sample one again while it may have broken, and say whether it did.

A case's own result and each of its checks are followed alike, by Fisher's exact test of the new samples
against the baseline's tally.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from .evidence import Evidence, Sample, Tally
from .verdict import CaseVerdict, Change, TallyChange

_MOST_SAMPLES = 40
_MOST_SAMPLES_IF_THIN = 200
_LOOSEST_LEVEL = 0.005
"""Also the level where a mistake cannot turn the gate red: a fix, or the cases of a suite that fell."""
_SAMPLES_TO_NAME_A_FIX = 5
_SAMPLES_TO_NAME_A_BREAK = 8
_FIRM_SAMPLES = 5
_BROKEN_RATE = 0.2
"""A case stays in doubt while this pass rate explains its samples better than its baseline does."""
_LOWEST_FOLLOWED_RATE = 0.75


class Reading(NamedTuple):
    """What the samples so far say about one tally, and how many more it wants."""

    result: TallyChange
    wanted: int


class CaseReading(NamedTuple):
    """What the samples so far say about one case, and how many more it wants."""

    verdict: CaseVerdict
    wanted: int


class CaseRule:
    """Reads one case's samples at a time.

    Its thresholds come from the whole baseline and from nothing else, so that every shard has the same ones.
    `level` is the chance of a false alarm that all the cases share.
    """

    def __init__(self, baseline: Mapping[str, Evidence], level: float) -> None:
        self._baseline = baseline
        self._level = level / (1 + sum(map(_share_of_level, baseline.values())))
        # Against a thin baseline, the false alarms come from a case that seldom passes and happened to.
        # The more cases failed there, the more such cases there can be, and the longer one has to fail.
        thin_failures = sum(_is_thin(one.passed) and one.passed.failures > 0 for one in baseline.values())
        self._thin_limit = min(_MOST_SAMPLES_IF_THIN, 10 + len(baseline), 20 + 2 * thin_failures)
        self._firm_limit = min(_MOST_SAMPLES, 10 + len(baseline))
        self._lowest_rate = _lowest_followed_rate(baseline)

    def read(
        self,
        case_id: str,
        samples: Sequence[Sample],
        rounds: int,
        *,
        suite_fell: bool = False,
        together: int = 1,
    ) -> CaseReading:
        """Read the first `rounds` samples, which must be there, and then as many as the doubt calls for.

        Less is asked of a case when the suite fell, or when it is one of several that broke `together`.
        """
        before = self._baseline[case_id]
        level = self._level * together
        check_level = level / max(len(before.checks), 1)
        limit = self._limit(before)
        if suite_fell:
            level, check_level, limit = _LOOSEST_LEVEL, _LOOSEST_LEVEL, _SAMPLES_TO_NAME_A_BREAK
        used = rounds
        while True:
            seen = samples[:used]
            room = max(limit - used, 0)
            passed, more = self._read(before.passed, [sample.passed for sample in seen], level, room)
            checks = {}
            for name, tally in before.checks.items():
                if outcomes := [sample.checks[name] for sample in seen if name in sample.checks]:
                    checks[name], wanted = self._read(tally, outcomes, check_level, room)
                    more = max(more, wanted)
            if used == rounds:
                rate = passed.after.rate
            if not more or used + more > len(samples):
                verdict = CaseVerdict(_case_change(passed, checks), passed, checks, rate, used)
                return CaseReading(verdict, max(used + more - len(samples), 0))
            used += more

    def is_solid(self, case_id: str) -> bool:
        """Whether the case would be called broken if it never passed again."""
        before = self._baseline[case_id]
        return self._read(before.passed, [False], self._level, self._limit(before) - 1).wanted > 0

    def _limit(self, before: Evidence) -> int:
        return self._thin_limit if _is_thin(before.passed) else self._firm_limit

    def _read(self, before: Tally, outcomes: list[bool], level: float, room: int) -> Reading:
        counts = before.passes, before.samples, sum(outcomes), len(outcomes)
        return _read_tally(*counts, min(level, _LOOSEST_LEVEL), room, self._lowest_rate)


@lru_cache(maxsize=20_000)
def _read_tally(
    old_passes: int, old_samples: int, passes: int, samples: int, level: float, room: int, lowest_rate: float
) -> Reading:
    """`room` is how many more samples the case may have. Cases share few tallies, so this is cached."""
    before, after = Tally(old_passes, old_samples), Tally(passes, samples)
    if after.rate == before.rate:
        return Reading(TallyChange("same", before, after), 0)
    if after.rate > before.rate:
        # A fix is a break with passes and failures exchanged. One failure ends the inquiry.
        confirmed: Change = "fixed"
        room_for_a_fix = max(_SAMPLES_TO_NAME_A_FIX - samples, 0)
        more = _failures_to_confirm(_mirror(before), _mirror(after), _LOOSEST_LEVEL, room_for_a_fix)
        is_followed = after.failures == 0 and before.rate <= _BROKEN_RATE
    else:
        confirmed = "broken"
        more = _failures_to_confirm(before, after, level, room)
        is_followed = before.rate >= lowest_rate and _looks_broken(before, after)
    if more == 0:
        return Reading(TallyChange(confirmed, before, after), 0)
    # The longer a case has been in doubt, the more samples are asked for at once.
    wanted = min(more, room, max(1, samples // 3)) if more and is_followed else 0
    return Reading(TallyChange("noise", before, after), wanted)


def _failures_to_confirm(before: Tally, after: Tally, level: float, room: int) -> int | None:
    """How many more failures in a row would confirm a break. None if there is no room for so many."""
    for more in range(room + 1):
        if fisher_p_value(before, after + Tally(0, more)) <= level:
            return more
    # A thin baseline can never reach the level. Always passing before and never now has to be enough.
    if before.failures == 0 and after.passes == 0 and after.samples + room >= _SAMPLES_TO_NAME_A_FIX:
        return room
    return None


def _looks_broken(before: Tally, after: Tally) -> bool:
    """Whether a broken case gives `after` more readily than one whose rate is known only from `before`."""
    if after.passes == 0:
        return True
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


def _is_thin(tally: Tally) -> bool:
    return tally.samples < _FIRM_SAMPLES


def _mirror(tally: Tally) -> Tally:
    return Tally(tally.failures, tally.samples)


def _share_of_level(evidence: Evidence) -> float:
    """How much of the chance of a false alarm is set aside for a case: up to 1, and 1 more for its checks.

    Only a flaky tally can raise a false alarm, and one flaky enough to do so nearly always has both passes
    and failures in a firm baseline. So it is enough to count those, plus one, as in Storey's adaptive form
    of Bonferroni's rule. A thin tally cannot show that it is flaky, and always counts.
    """

    def may_be_flaky(tally: Tally) -> bool:
        return 0 < tally.passes < tally.samples or _is_thin(tally)

    checks = list(evidence.checks.values())
    if not checks or checks == [evidence.passed]:
        return may_be_flaky(evidence.passed)
    return may_be_flaky(evidence.passed) + sum(map(may_be_flaky, checks)) / len(checks)


def _case_change(passed: TallyChange, checks: Mapping[str, TallyChange]) -> Change:
    changes = [check.change for check in checks.values()]
    if "broken" in changes:
        return "broken"
    if passed.change == "same" and "noise" in changes:
        return "noise"
    return passed.change


def _lowest_followed_rate(baseline: Mapping[str, Evidence]) -> float:
    """The lowest baseline pass rate at which a failure earns more samples.

    What never failed is always followed. Following flaky tallies is dear, so they join, steadiest first,
    only while the failures to be expected of them are few beside the suite and beside its steady part.
    """
    counts = Counter(
        (tally.passes, tally.samples)
        for evidence in baseline.values()
        for tally in evidence.checks.values() or [evidence.passed]
    )
    failures_by_rate: defaultdict[float, float] = defaultdict(float)
    for (passes, samples), times in sorted(counts.items()):
        failures_by_rate[passes / samples] += times * (samples - passes) / samples
    steady = sum(times for (passes, samples), times in counts.items() if passes == samples)
    allowed = max(1.0, min(0.04 * len(baseline), 0.12 * steady))
    lowest = 1.0
    for rate in sorted(failures_by_rate, reverse=True):
        allowed -= failures_by_rate[rate]
        if allowed < 0 or rate < _LOWEST_FOLLOWED_RATE:
            break
        lowest = rate
    return lowest
