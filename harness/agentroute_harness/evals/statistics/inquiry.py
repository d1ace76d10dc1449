"""The order in which the rules ask for samples and decide."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace

from .amounts import AMOUNTS, Amount, AmountTest
from .cases import CaseRule
from .evidence import Evidence, Sample, Samples, spread_of
from .looks import AMOUNT_LOOKS, RATE_LOOKS, Look
from .pass_rate import LEAST_DROP, RateTest
from .rules import Rules
from .verdict import CaseVerdict

Requests = Iterator[dict[str, int]]
"""Each item says how many more samples of which cases are needed before the next step."""

_CASES_LOST_IN_A_FALL = 5
"""Fewer could be a few broken cases, which are for `max_broken` to allow or not."""
_SHARD_CERTAINTY = 0.001
"""A shard stops on a failure only at this share of the level, so that the merge is sure to stop too."""
_SHARD_DROP = 0.3
"""A shard takes the suite to have fallen only if its own pass rate fell this far."""
_ROUNDS_TO_TRUST_A_RISE = 5
"""Before this round, a rise must be past the tolerance by two standard errors."""


class Inquiry:
    """One comparison of some cases' new samples with the baseline, from the first sample to the verdict.

    `Referee` makes one and feeds it through `advance`. It goes as far as the samples allow, and waits there.
    It reads only the samples that it asked for, so where it ends does not depend on how they arrived.
    """

    def __init__(
        self,
        baseline: Mapping[str, Evidence],
        rules: Rules,
        case_rule: CaseRule,
        ids: Iterable[str],
        partial: bool,
    ) -> None:
        self.baseline, self.rules, self.partial = baseline, rules, partial
        self.samples: dict[str, list[Sample]] = {case_id: [] for case_id in sorted(ids)}
        self.wanted: dict[str, int] = {}
        self.rounds = 0
        """How many samples of every case have been read."""
        self.cases: dict[str, CaseVerdict] = {}
        self.rate_failed = False
        self.amounts: dict[Amount, AmountTest] = {}
        """The last test that each rule made."""
        self.failed_amounts: set[Amount] = set()
        self._case_rule = case_rule
        self._suite_fell = False
        """Whether the first samples alone have proved that the pass rate fell."""
        self._part = len(self.samples) / len(baseline) if partial and baseline else 1.0
        """The share of the baseline's cases that this shard has. It is 1 for a whole run."""
        self._certainty = _SHARD_CERTAINTY if self._part < 1 else 1.0
        self._steps = self._walk()

    def is_continued_by(self, samples: Samples, partial: bool) -> bool:
        """Whether `samples` are those seen so far, perhaps with more after them."""
        if partial != self.partial or samples.keys() != self.samples.keys():
            return False
        return all(list(samples[case_id][: len(seen)]) == seen for case_id, seen in self.samples.items())

    def advance(self, samples: Samples) -> None:
        """Take in the new samples, go on as far as they allow, and set `wanted`."""
        for case_id, seen in self.samples.items():
            if len(samples[case_id]) > len(seen):
                seen += samples[case_id][len(seen) :]
        self.wanted = next(self._steps, {})

    def rate_test(self, ids: Iterable[str], rounds: int) -> RateTest:
        """The test of the first `rounds` samples of these cases."""
        cases = [
            (self.baseline[case_id].passed, sum([one.passed for one in self.samples[case_id][:rounds]]))
            for case_id in ids
        ]
        return RateTest(cases, rounds)

    def amount_test(self, amount: Amount, counts: Mapping[str, int]) -> AmountTest:
        """The test of the first `counts[id]` samples of each case. Unknown costs are left out."""
        pairs, unchanged = {}, []
        for case_id, evidence in self.baseline.items():
            if (before := getattr(evidence, amount)) is None:
                continue
            if count := counts.get(case_id):
                values = [getattr(sample, amount) for sample in self.samples[case_id][:count]]
                if None not in values:
                    pairs[case_id] = before, spread_of(values)
            elif not self.partial:
                unchanged.append(before.mean)
        return AmountTest(pairs, unchanged)

    def _walk(self) -> Requests:
        repeats = self.rules.repeats
        yield from self._collect(self.samples, repeats)
        if self.rules.alpha:
            self._suite_fell = self.rate_failed = self._fell_outright(self.rate_test(self.samples, repeats))
        yield from self._take_rounds(repeats)
        if self.rules.alpha and not self.rate_failed:
            yield from self._judge_rate()
        for amount in AMOUNTS:
            if (tolerance := self.rules.tolerance(amount)) is not None:
                yield from self._judge_amount(amount, tolerance)

    def _collect(self, ids: Iterable[str], count: int) -> Requests:
        while wanted := {
            key: count - len(self.samples[key]) for key in ids if len(self.samples[key]) < count
        }:
            yield wanted

    def _take_rounds(self, rounds: int) -> Requests:
        """Bring every case up to `rounds` samples, then follow the cases that those leave in doubt."""
        if rounds <= self.rounds:
            return
        yield from self._collect(self.samples, rounds)
        self.rounds = rounds
        in_doubt = list(self.samples)
        while wanted := {case_id: more for case_id in in_doubt if (more := self._read_case(case_id))}:
            in_doubt = list(wanted)
            yield wanted
        if not self._suite_fell:
            self._confirm_together()

    def _read_case(self, case_id: str) -> int:
        """Bring a case's verdict up to date, and return how many more samples it wants."""
        samples = self.samples[case_id]
        verdict, wanted = self._case_rule.read(case_id, samples, self.rounds, suite_fell=self._suite_fell)
        known = self.cases.get(case_id)
        if known and known.change == "broken" and verdict.change != "broken":
            # A break stays confirmed in later rounds, or a run that is cut short could not be certain of it.
            verdict, wanted = replace(known, rate=verdict.rate), 0
        self.cases[case_id] = verdict
        return wanted

    def _confirm_together(self) -> None:
        """Name the most cases, k, that are each broken at k times the level (Benjamini-Hochberg)."""
        broken = sum([case.change == "broken" for case in self.cases.values()])
        suspects = {
            key: case
            for key, case in self.cases.items()
            if case.change == "noise" and case.samples > self.rounds
        }
        while suspects:
            together = broken + len(suspects)
            confirmed = {}
            for case_id, case in suspects.items():
                samples = self.samples[case_id][: case.samples]
                verdict, _ = self._case_rule.read(case_id, samples, self.rounds, together=together)
                if verdict.change == "broken":
                    confirmed[case_id] = verdict
            if len(confirmed) == len(suspects):
                self.cases |= confirmed
                return
            suspects = {case_id: suspects[case_id] for case_id in confirmed}

    def _fell_outright(self, test: RateTest) -> bool:
        """Whether the first samples prove a fall, so that no case needs a long run of samples to prove it."""
        if test.cases_lost < _CASES_LOST_IN_A_FALL or (self._part < 1 and test.drop < _SHARD_DROP):
            return False
        return test.p_value <= RATE_LOOKS[0].share * self.rules.rate_level

    def _judge_rate(self) -> Requests:
        for look in RATE_LOOKS:
            rounds = self.rules.repeats + look.rounds - 1
            yield from self._take_rounds(rounds)
            # A broken case is no reason to sample the others again, and `max_broken` may allow it.
            test = self.rate_test(
                [key for key, case in self.cases.items() if case.change != "broken"], rounds
            )
            if test.z > 1 and test.p_value <= look.share * self.rules.rate_level * self._certainty:
                self.rate_failed = True
                return
            if not look.wants_more(test.z, test.drop, test.sd, LEAST_DROP, self._part):
                return

    def _judge_amount(self, amount: Amount, tolerance: float) -> Requests:
        counts: dict[str, int] = {}
        in_doubt, was_noiseless = list(self.samples), False
        for look in AMOUNT_LOOKS:
            rounds = self.rules.repeats + look.rounds - 1
            test = yield from self._sample_amount(amount, in_doubt, rounds, counts)
            if was_noiseless and not test.is_noiseless:
                # The cases were picked on the belief that nothing varies, and alone they would mislead.
                test = yield from self._sample_amount(amount, list(self.samples), rounds, counts)
            self.amounts[amount], was_noiseless = test, test.is_noiseless
            level = look.share * self.rules.amount_level * self._certainty
            errors = 2.0 if look.rounds < _ROUNDS_TO_TRUST_A_RISE else 0.0
            # A thin baseline or a strict level can put the test out of reach of a rise that never varies.
            is_constant = look is AMOUNT_LOOKS[-1] and test.is_noiseless and test.total.exceeds(tolerance)
            if is_constant or test.rose(tolerance, level, errors):
                self.failed_amounts.add(amount)
                return
            in_doubt = self._cases_in_doubt(test, look, tolerance)
            # Measuring a noisy amount can take many passes, and none of them could turn a red verdict green.
            if not in_doubt or (self._is_red() and not test.is_noiseless):
                return

    def _is_red(self) -> bool:
        broken = sum([case.change == "broken" for case in self.cases.values()])
        too_many_broken = self.rules.max_broken is not None and broken > self.rules.max_broken
        return too_many_broken or (not self.partial and (self.rate_failed or bool(self.failed_amounts)))

    def _sample_amount(
        self, amount: Amount, ids: list[str], rounds: int, counts: dict[str, int]
    ) -> Generator[dict[str, int], None, AmountTest]:
        """Bring these cases up to `rounds` samples, note that in `counts`, and test the amount."""
        if len(ids) == len(self.samples):
            yield from self._take_rounds(rounds)
        yield from self._collect(ids, rounds)
        counts |= dict.fromkeys(ids, rounds)
        return self.amount_test(amount, counts)

    def _cases_in_doubt(self, test: AmountTest, look: Look, tolerance: float) -> list[str]:
        """The cases to sample again for an amount: none, all, or the few that the doubt comes from."""
        is_shard = self._part < 1
        if test.is_noiseless:
            if not is_shard and not test.total.exceeds(tolerance):
                return []
            # A second sample of the cases that fell is enough to show whether they vary.
            fallen = test.cases_past(-1, tolerance) if look is AMOUNT_LOOKS[0] else []
            return sorted(test.cases_past(1, tolerance) + fallen)
        total, typical = (
            look.wants_more(view.score, view.change, view.sd, tolerance, self._part) for view in test.views
        )
        if typical or (total and is_shard):
            return list(self.samples)
        return test.most_uncertain() if total else []
