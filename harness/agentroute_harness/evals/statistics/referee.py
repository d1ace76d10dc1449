"""The gate's statistics behind one object."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from .cases import CaseReading, CaseRule
from .evidence import Evidence, Sample, Samples, Tally, evidence_from
from .inquiry import Amount, Inquiry
from .pass_rate import sign_p_value
from .rules import Rules
from .verdict import Shift, Verdict


class Referee:
    """Says which samples a comparison with one baseline needs, and what they show."""

    def __init__(self, baseline: Mapping[str, Evidence], rules: Rules) -> None:
        self._baseline = dict(sorted(baseline.items()))
        self._rules = rules
        self._case_rule = CaseRule(self._baseline, rules.case_level)

    def wanted_by_case(self, case_id: str, samples: Sequence[Sample]) -> int:
        """How many more samples one case needs, whatever the other cases do."""
        if len(samples) < self._rules.repeats:
            return self._rules.repeats - len(samples)
        return self._case_rule.read(case_id, samples, self._rules.repeats, False).wanted

    def wanted(self, samples: Samples, *, partial: bool = False) -> dict[str, int]:
        """How many more samples of which cases to take next. Empty when the verdict is complete."""
        return self._inquire(samples, partial).wanted

    def verdict(self, samples: Samples, *, partial: bool = False) -> Verdict:
        """What the samples show. With `partial`, it goes case by case, and no rule of the suite fails."""
        inquiry = self._inquire({key: own for key, own in samples.items() if own}, partial)
        cases = {key: reading.verdict for key, reading in inquiry.cases.items()}
        changes = [case.change for case in cases.values()]
        drops = {key: self._baseline[key].passed.rate - case.rate for key, case in cases.items()}
        size = max(len(self._baseline), 1)
        before = sum(old.passed.rate for old in self._baseline.values()) / size
        after = before - sum(drops.values()) / size
        by_sign = sign_p_value(changes.count("broken"), changes.count("fixed"))
        fell = "pass_rate" in inquiry.failed or (after < before and by_sign < (self._rules.alpha or 0))
        p_value = min(by_sign, inquiry.rate_test(inquiry.rounds).p_value())
        noise = sum(old.passed.rate * (1 - old.passed.rate) for old in self._baseline.values())
        most_broken = self._rules.max_broken
        return Verdict(
            cases=cases,
            too_many_broken=most_broken is not None and changes.count("broken") > most_broken,
            pass_rate=Shift(fell and not partial, before, after, p_value, _largest_first(drops)),
            turns=_amount_shift(inquiry, "turns") or Shift(False, 0.0, 0.0, 1.0, []),
            cost=_amount_shift(inquiry, "cost"),
            rounds=inquiry.rounds,
            is_complete=not inquiry.wanted and all(samples.values()),
            noticeable_drop=min(1.0, (3 + 2.5 * math.sqrt(noise)) / size),
            solid_cases=sum(map(self._case_rule.is_solid, cases)),
        )

    def wanted_to_accept(self, samples: Samples) -> dict[str, int]:
        """The further samples that bring each case's evidence up to `Rules.samples`."""
        plan = self._plan(samples)
        return {
            key: count - len(samples[key]) for key, (_, count) in plan.items() if count > len(samples[key])
        }

    def absorb(self, samples: Samples) -> dict[str, Evidence]:
        """The evidence of the sampled cases once this run is accepted."""
        absorbed = {}
        for key, (is_afresh, count) in self._plan(samples).items():
            old, new = self._baseline[key], evidence_from(samples[key][:count])
            if not is_afresh:
                checks = {name: old.checks.get(name, Tally(0, 0)) + now for name, now in new.checks.items()}
                cost = old.cost + new.cost if old.cost and new.cost else new.cost
                new = Evidence(old.passed + new.passed, checks, old.turns + new.turns, cost)
            absorbed[key] = new
        return absorbed

    def _plan(self, samples: Samples) -> dict[str, tuple[bool, int]]:
        verdict = self.verdict(samples)
        suite_changed = any(
            shift and shift.failed for shift in (verdict.pass_rate, verdict.cost, verdict.turns)
        )
        plan = {}
        for key, case in verdict.cases.items():
            is_afresh = suite_changed or case.change in ("broken", "fixed")
            kept = 0 if is_afresh else self._baseline[key].passed.samples
            plan[key] = is_afresh, max(verdict.rounds, self._rules.samples - kept)
        return plan

    def _inquire(self, samples: Samples, partial: bool) -> Inquiry:
        def read_case(case_id: str, rounds: int, suite_fell: bool) -> CaseReading:
            return self._case_rule.read(case_id, samples[case_id], rounds, suite_fell)

        inquiry = Inquiry(self._baseline, self._rules, dict(sorted(samples.items())), partial, read_case)
        inquiry.walk()
        return inquiry


def _amount_shift(inquiry: Inquiry, amount: Amount) -> Shift | None:
    rises = {key: new.mean - old.mean for key, (old, new) in inquiry.spreads(amount, inquiry.rounds).items()}
    test = inquiry.amount_test(amount, inquiry.rounds)
    if not rises and not test.total.before:
        return None
    failed = amount in inquiry.failed and not inquiry.partial
    before = test.total.before
    return Shift(failed, before, before + test.total.rise, test.p_value, _largest_first(rises))


def _largest_first(changes: Mapping[str, float]) -> list[str]:
    return sorted((key for key, change in changes.items() if change > 0), key=lambda key: -changes[key])
