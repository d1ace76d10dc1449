"""What a baseline holds after a run is accepted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .amounts import AMOUNTS, Amount
from .evidence import Evidence, Spread, Tally, evidence_from
from .inquiry import Inquiry
from .verdict import CaseVerdict, SuiteVerdict

MOST_EVIDENCE = 40
"""Evidence stops growing here. The oldest samples are the ones kept, so it cannot follow a slow decay."""

_LEAST_MOVE = 0.05
_MOVE_LEVEL = 0.001
"""A change of the whole suite that no rule fails, such as one for the better, is confirmed at this level."""
_FAR_RATIO = 1.25
_FAR_SDS = 4
_SAMPLES_TO_CONFIRM_A_MOVE = 3


@dataclass(frozen=True)
class _CasePlan:
    """What accepting does with one case: which old evidence it keeps, and how many new samples it adds."""

    keeps_tallies: bool
    keeps_spreads: bool
    least: int
    """How many of the new samples can be used in any event."""
    aim: int
    """How many would bring the evidence up to `Rules.samples`."""
    wanted: int


class Acceptance:
    """Decides, for a run with a verdict, which old evidence still holds and which new samples join it.

    Where old evidence is kept, only the samples that were taken whatever their case did are added to it.
    Those that a failure drew would drag the baseline down.
    """

    def __init__(self, inquiry: Inquiry, verdict: SuiteVerdict) -> None:
        self._inquiry, self._verdict = inquiry, verdict
        self._amounts_changed = any(map(self._amount_changed, AMOUNTS))
        self._plans = self._plan(rate_changed=verdict.pass_rate.failed or self._rate_moved())

    def wanted(self) -> dict[str, int]:
        """The further samples that fill a case's evidence up, or show whether its cost or turns moved."""
        return {case_id: plan.wanted for case_id, plan in self._plans.items() if plan.wanted}

    def evidence(self) -> dict[str, Evidence]:
        is_topped_up = not self.wanted()
        # Firm tallies are given up for thin ones only if keeping them would leave the gate red.
        plans = self._plans if is_topped_up else self._plan(rate_changed=self._verdict.pass_rate.failed)
        evidence = {}
        for case_id, plan in plans.items():
            samples = self._inquiry.samples[case_id][: plan.aim if is_topped_up else plan.least]
            evidence[case_id] = _join(self._inquiry.baseline[case_id], evidence_from(samples), plan)
        return evidence

    def _amount_changed(self, amount: Amount) -> bool:
        total = getattr(self._verdict, amount)
        if total and total.failed:
            return True
        test = self._inquiry.amount_test(amount, dict.fromkeys(self._verdict.cases, self._verdict.rounds))
        # A rise that its rule allows is pooled, or a run of such rises could add up unseen.
        directions = (-1, 1) if self._inquiry.rules.tolerance(amount) is None else (-1,)
        return any(test.moved(direction, _LEAST_MOVE, _MOVE_LEVEL) for direction in directions)

    def _rate_moved(self) -> bool:
        ids = [case_id for case_id, case in self._verdict.cases.items() if not _is_confirmed(case)]
        test = self._inquiry.rate_test(ids, self._verdict.rounds)
        directions = (1,) if self._inquiry.rules.alpha else (-1, 1)
        return any(test.moved(direction, _LEAST_MOVE, _MOVE_LEVEL) for direction in directions)

    def _plan(self, *, rate_changed: bool) -> dict[str, _CasePlan]:
        rounds, plans = self._verdict.rounds, {}
        for case_id, case in self._verdict.cases.items():
            old = self._inquiry.baseline[case_id]
            keeps_tallies = not (rate_changed or _is_confirmed(case))
            samples = self._inquiry.samples[case_id]
            is_far = _are_far(old.cost, [one.cost for one in samples]) or _are_far(
                old.turns, [one.turns for one in samples]
            )
            # One far value may be a freak run, unless the cost never varied or the case is accepted by name.
            is_sure = (
                len(samples) >= _SAMPLES_TO_CONFIRM_A_MOVE or self._inquiry.partial or _is_constant(old.cost)
            )
            keeps_spreads = keeps_tallies and not self._amounts_changed and not (is_far and is_sure)
            kept = min(old.passed.samples, old.turns.weight) if keeps_spreads else 0
            least = max(rounds, case.samples) if _is_confirmed(case) else rounds
            aim = max(least, self._inquiry.rules.samples - kept)
            wanted = max(aim - len(samples), 1 if is_far and not is_sure else 0)
            plans[case_id] = _CasePlan(keeps_tallies, keeps_spreads, least, aim, wanted)
        return plans


def _is_confirmed(case: CaseVerdict) -> bool:
    return any(one.change in ("broken", "fixed") for one in (case.passed, *case.checks.values()))


def _are_far(old: Spread | None, values: Sequence[float | None]) -> bool:
    """Whether all the values lie well outside the old spread, on one side of it."""
    known = [value for value in values if value is not None]
    if old is None or not known:
        return False
    reach = _FAR_SDS * (old.sd or 0.0)
    is_above = min(known) > max(old.mean * _FAR_RATIO, old.mean + reach)
    return is_above or max(known) < min(old.mean / _FAR_RATIO, old.mean - reach)


def _is_constant(spread: Spread | None) -> bool:
    """A free model's cost is constant too, which says nothing of how the agent varies."""
    return spread is not None and spread.sd == 0 and spread.mean > 0


def _join(old: Evidence, new: Evidence, plan: _CasePlan) -> Evidence:
    passed, checks, turns, cost = new.passed, dict(new.checks), new.turns, new.cost
    if plan.keeps_tallies:
        passed = _add_tallies(old.passed, passed)
        # Runs that all crashed say nothing of the checks. Otherwise a check that is gone has been removed.
        checks = {name: _add_tallies(old.checks.get(name), tally) for name, tally in checks.items()}
        if not checks and not new.passed.passes:
            checks = dict(old.checks)
    if plan.keeps_spreads:
        turns = _add_spreads(old.turns, turns)
        cost = _add_spreads(old.cost, cost) if cost else None
    return Evidence(passed, checks, turns, cost)


def _add_tallies(old: Tally | None, new: Tally) -> Tally:
    if old is None:
        return new
    return old if old.samples >= MOST_EVIDENCE else old + new


def _add_spreads(old: Spread | None, new: Spread) -> Spread:
    if old is None:
        return new
    return old if old.weight >= MOST_EVIDENCE else old + new
