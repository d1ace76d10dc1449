"""The gate's statistics behind one object."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .accepting import Acceptance
from .amounts import Amount
from .cases import CaseRule
from .evidence import Evidence, Sample, Samples, Tally
from .inquiry import Inquiry
from .pass_rate import noticeable_drop, sign_p_value
from .rules import Rules
from .verdict import CaseVerdict, SuiteVerdict, TotalVerdict

_NOISE_LEVEL = 0.01
"""A change that fails no rule is still more than noise if it is as unlikely as this."""


class Referee:
    """Says which samples a comparison with one baseline needs, and what they show.

    Its methods take the samples so far of the cases whose recordings are new. Those must be cases of the
    baseline, and the baseline's other cases count as unchanged. An answer depends on the arguments alone.
    A referee remembers how far it got only to save work, so keep one for a whole run, on one thread.

        referee = Referee(baseline, Rules())
        samples = {case_id: [] for case_id in baseline}
        while wanted := referee.wanted(samples):
            for case_id, more in wanted.items():
                samples[case_id] += [run(case_id) for _ in range(more)]
        if referee.verdict(samples).failed: ...
    """

    def __init__(self, baseline: Mapping[str, Evidence], rules: Rules) -> None:
        self._baseline = {case_id: baseline[case_id] for case_id in sorted(baseline)}
        self._rules = rules
        self._case_rule = CaseRule(self._baseline, rules.case_level)
        self._inquiry: Inquiry | None = None

    def wanted_by_case(self, case_id: str, samples: Sequence[Sample]) -> int:
        """How many more samples one case needs to decide alone. `wanted` asks for fewer if the suite fell."""
        if len(samples) < self._rules.repeats:
            return self._rules.repeats - len(samples)
        return self._case_rule.read(case_id, samples, self._rules.repeats).wanted

    def wanted(self, samples: Samples, *, partial: bool = False) -> dict[str, int]:
        """How many more samples of which cases to take next. Empty when the verdict is complete.

        A shard passes `partial`, and then also takes the rounds that the merge may well ask for.
        """
        return dict(self._inquire(samples, partial).wanted)

    def verdict(self, samples: Samples, *, partial: bool = False) -> SuiteVerdict:
        """What the samples show. With `partial` it goes case by case, and no rule of the suite fails."""
        inquiry = self._inquire(samples, partial)
        cases, rounds = dict(inquiry.cases), inquiry.rounds
        if not rounds:
            # Some case lacks its first samples. The others can still be judged, each alone.
            rounds = self._rules.repeats
            cases = {
                case_id: self._case_rule.read(case_id, own, rounds).verdict
                for case_id, own in inquiry.samples.items()
                if len(own) >= rounds
            }
        broken = sum([case.change == "broken" for case in cases.values()])
        counts = dict.fromkeys(cases, rounds)
        return SuiteVerdict(
            cases=cases,
            too_many_broken=self._rules.max_broken is not None and broken > self._rules.max_broken,
            pass_rate=self._rate_verdict(inquiry, cases, rounds),
            turns=_amount_verdict(inquiry, "turns", counts) or TotalVerdict(False, 0.0, 0.0, 1.0, [], False),
            cost=_amount_verdict(inquiry, "cost", counts),
            rounds=rounds,
            is_complete=not inquiry.wanted,
            noticeable_drop=self._noticeable_drop(cases, rounds),
            solid_cases=sum(map(self._case_rule.is_solid, cases)),
        )

    def wanted_to_accept(self, samples: Samples, *, partial: bool = False) -> dict[str, int]:
        """The further samples that bring each case's evidence up to `Rules.samples` once it is accepted."""
        return self._acceptance(samples, partial).wanted()

    def absorb(self, samples: Samples, *, partial: bool = False) -> dict[str, Evidence]:
        """The evidence of the sampled cases once this run is accepted, with or without those samples."""
        return self._acceptance(samples, partial).evidence()

    def _acceptance(self, samples: Samples, partial: bool) -> Acceptance:
        return Acceptance(self._inquire(samples, partial), self.verdict(samples, partial=partial))

    def _inquire(self, samples: Samples, partial: bool) -> Inquiry:
        if self._inquiry is None or not self._inquiry.is_continued_by(samples, partial):
            self._inquiry = Inquiry(self._baseline, self._rules, self._case_rule, samples, partial)
        self._inquiry.advance(samples)
        return self._inquiry

    def _rate_verdict(self, inquiry: Inquiry, cases: Mapping[str, CaseVerdict], rounds: int) -> TotalVerdict:
        drops = {case_id: case.passed.before.rate - case.rate for case_id, case in cases.items()}
        size = max(len(self._baseline), 1)
        before = sum([old.passed.rate for old in self._baseline.values()]) / size
        after = max(before - sum(drops.values()) / size, 0.0)
        # Many broken cases are a fall of the pass rate too, whatever `max_broken` allows.
        changes = [case.change for case in cases.values()]
        by_sign = sign_p_value(changes.count("broken"), changes.count("fixed"))
        many_broke = not inquiry.wanted and after < before and by_sign < (self._rules.alpha or 0)
        failed = (inquiry.rate_failed or many_broke) and not inquiry.partial
        test = inquiry.rate_test(cases, rounds)
        # Where no case differs by chance, the change is that of the confirmed cases.
        has_noise = any(case.passed.change == "noise" for case in cases.values())
        has_moved = failed or any(test.moved(direction, 0.0, _NOISE_LEVEL) for direction in (-1, 1))
        p_value = min(by_sign, test.p_value)
        return TotalVerdict(
            failed, before, after, p_value, _largest_first(drops), has_noise and not has_moved
        )

    def _noticeable_drop(self, cases: Mapping[str, CaseVerdict], rounds: int) -> float | None:
        if not cases or not self._rules.alpha:
            return None
        olds = [case.passed.before for case in cases.values()]
        tallies = [
            Tally(old.passes + round(case.rate * rounds), old.samples + rounds)
            for old, case in zip(olds, cases.values(), strict=True)
        ]
        old_samples = len(olds) / sum([1 / old.samples for old in olds])
        drop = noticeable_drop(tallies, old_samples, self._rules.repeats, self._rules.rate_level)
        return None if drop is None else drop * len(cases) / len(self._baseline)


def _amount_verdict(inquiry: Inquiry, amount: Amount, counts: Mapping[str, int]) -> TotalVerdict | None:
    test = inquiry.amounts.get(amount) or inquiry.amount_test(amount, counts)
    if not test.rises and not test.total.before:
        return None
    failed = amount in inquiry.failed_amounts and not inquiry.partial
    has_moved = failed or any(test.moved(direction, 0.0, _NOISE_LEVEL) for direction in (-1, 1))
    is_noise = any(test.rises.values()) and not has_moved
    return TotalVerdict(
        failed, test.total.before, test.total.after, test.p_value, _largest_first(test.rises), is_noise
    )


def _largest_first(changes: Mapping[str, float]) -> list[str]:
    return sorted((key for key, change in changes.items() if change > 0), key=lambda key: -changes[key])
