"""What a baseline holds after a run is accepted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .amounts import AMOUNTS
from .evidence import Evidence, Spread, Tally, evidence_from
from .inquiry import Inquiry
from .verdict import CaseVerdict, Verdict

MOST_EVIDENCE = 40
"""Evidence stops growing here. The oldest samples are the ones kept, so it cannot follow a slow decay."""

_IMPROVEMENT_LEVEL = 0.001


@dataclass(frozen=True)
class _CasePlan:
    keeps_tallies: bool
    keeps_spreads: bool
    least: int
    """How many of the new samples can be used in any event."""
    aim: int
    """How many would bring the evidence up to `Rules.samples`."""


class Acceptance:
    """Decides, for a run with a verdict, which old evidence still holds and which new samples join it.

    Only samples that were taken whatever their case did are added. Those that a failure drew would drag the
    baseline down.
    """

    def __init__(self, inquiry: Inquiry, verdict: Verdict) -> None:
        self._inquiry = inquiry
        self._rounds = verdict.rounds
        self._rate_changed = verdict.pass_rate.failed
        self._amounts_changed = verdict.turns.failed or bool(verdict.cost and verdict.cost.failed)
        if verdict.cases:
            counts = dict.fromkeys(verdict.cases, verdict.rounds)
            tests = [inquiry.amount_test(amount, counts) for amount in AMOUNTS]
            self._amounts_changed |= any(test.fell(_IMPROVEMENT_LEVEL) for test in tests)
        self._plans = self._plan(verdict.cases, self._rate_changed)
        if self._rate_rose(verdict):
            self._ideal = self._plan(verdict.cases, True)
        else:
            self._ideal = self._plans

    def wanted(self) -> dict[str, int]:
        """The further samples that bring each case's evidence up to `Rules.samples`."""
        held = self._inquiry.samples
        return {
            key: plan.aim - len(held[key]) for key, plan in self._ideal.items() if plan.aim > len(held[key])
        }

    def evidence(self) -> dict[str, Evidence]:
        # Without those further samples, a rise is pooled: firm evidence is not given up for a thin one.
        is_topped_up = not self.wanted()
        evidence = {}
        for case_id, plan in (self._ideal if is_topped_up else self._plans).items():
            samples = self._inquiry.samples[case_id][: plan.aim if is_topped_up else plan.least]
            evidence[case_id] = _join(self._inquiry.baseline[case_id], evidence_from(samples), plan)
        return evidence

    def _rate_rose(self, verdict: Verdict) -> bool:
        ids = [case_id for case_id, case in verdict.cases.items() if case.change != "fixed"]
        return self._inquiry.rate_test(ids, self._rounds).rose(_IMPROVEMENT_LEVEL)

    def _plan(self, cases: Mapping[str, CaseVerdict], rate_changed: bool) -> dict[str, _CasePlan]:
        plans = {}
        for case_id, case in cases.items():
            old = self._inquiry.baseline[case_id]
            is_changed = any(
                one.change in ("broken", "fixed") for one in (case.passed, *case.checks.values())
            )
            keeps_tallies = not (is_changed or rate_changed)
            keeps_spreads = keeps_tallies and not self._amounts_changed
            kept = min(old.passed.samples, old.turns.weight) if keeps_spreads else 0
            least = max(self._rounds, case.samples) if is_changed else self._rounds
            aim = max(least, self._inquiry.rules.samples - kept)
            plans[case_id] = _CasePlan(keeps_tallies, keeps_spreads, least, aim)
        return plans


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
