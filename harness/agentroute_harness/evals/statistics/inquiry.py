"""One walk through the samples, round by round, until every rule has decided or a sample is missing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from .amounts import AmountTest
from .cases import CaseReading
from .evidence import Evidence, Samples, Spread, Tally, spread_of
from .pass_rate import RateTest
from .rules import Rules

Amount = Literal["cost", "turns"]
AMOUNTS: tuple[Amount, ...] = ("cost", "turns")


@dataclass(frozen=True)
class Look:
    """A point at which the suite's rules look at the samples, and either decide or take more."""

    rounds: int
    """How many samples every case has by then."""
    share: float
    """The share of a rule's level that a p-value has to be under."""
    least_z: float
    """A change of fewer standard deviations than this is not worth more samples."""


RATE_LOOKS = (Look(1, 0.1, 0.8), Look(2, 0.2, 1.2), Look(3, 0.3, 1.6), Look(5, 0.7, 0.0))
AMOUNT_LOOKS = (
    Look(1, 0.1, 0.9),
    Look(2, 0.2, 1.2),
    Look(3, 0.3, 1.5),
    Look(5, 0.7, 2.0),
    Look(10, 0.7, 0.0),
)
_LEAST_DROP = 0.02


@dataclass
class Inquiry:
    """The state of one walk. `Referee` makes it, and reads from it what is wanted and what was found."""

    baseline: Mapping[str, Evidence]
    rules: Rules
    samples: Samples
    partial: bool
    read_case: Callable[[str, int, bool], CaseReading]
    rounds: int = 0
    cases: dict[str, CaseReading] = field(default_factory=dict)
    wanted: dict[str, int] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)

    def walk(self) -> None:
        rules = self.rules
        self.rounds = rules.repeats
        if self._lacks(self.rounds):
            self.rounds = min(map(len, self.samples.values()))
            if self.rounds:
                self._read_cases(False)
            return
        suite_fell = False
        if rules.alpha and not self.partial:
            first = self.rate_test(self.rounds)
            suite_fell = first.drop > 0.2 and first.p_value() <= RATE_LOOKS[0].share * rules.rate_level
        if suite_fell:
            self.failed.add("pass_rate")
        open_rules: list[str] = [amount for amount in AMOUNTS if self.tolerance(amount) is not None]
        if rules.alpha and not suite_fell:
            open_rules.append("pass_rate")
        for index, look in enumerate(AMOUNT_LOOKS):
            rounds = rules.repeats + look.rounds - 1
            if self._lacks(rounds):
                return
            self.rounds = rounds
            self._read_cases(suite_fell)
            if self.wanted:
                return
            open_rules = [rule for rule in open_rules if self._is_open(rule, index)]
            if not open_rules:
                return

    def _is_open(self, rule: str, index: int) -> bool:
        if rule == "pass_rate":
            look = RATE_LOOKS[index]
            test = self.rate_test(self.rounds, leave_out_broken=True)
            if test.z > 1 and test.p_value() <= look.share * self.rules.rate_level:
                self.failed.add(rule)
                return False
            return look is not RATE_LOOKS[-1] and test.z > look.least_z and test.drop > _LEAST_DROP
        look = AMOUNT_LOOKS[index]
        amount: Amount = "cost" if rule == "cost" else "turns"
        tolerance = self.tolerance(amount) or 0.0
        rise = self.amount_test(amount, self.rounds)
        if rise.rose(tolerance, look.share * self.rules.amount_level, 2.0 if look.rounds < 5 else 0.0):
            self.failed.add(rule)
            return False
        return look is not AMOUNT_LOOKS[-1] and rise.may_have_risen(tolerance, look.least_z)

    def _lacks(self, rounds: int) -> bool:
        self.wanted = {key: rounds - len(own) for key, own in self.samples.items() if len(own) < rounds}
        return bool(self.wanted)

    def _read_cases(self, suite_fell: bool) -> None:
        self.cases = {key: self.read_case(key, self.rounds, suite_fell) for key in self.samples}
        self.wanted |= {key: case.wanted for key, case in self.cases.items() if case.wanted}

    def tolerance(self, amount: Amount) -> float | None:
        return self.rules.max_cost_increase if amount == "cost" else self.rules.max_turns_increase

    def rate_test(self, rounds: int, leave_out_broken: bool = False) -> RateTest:
        return RateTest(
            (self.baseline[key].passed, Tally(sum([sample.passed for sample in own[:rounds]]), rounds))
            for key, own in self.samples.items()
            if not (leave_out_broken and self.cases[key].verdict.change == "broken")
        )

    def spreads(self, amount: Amount, rounds: int) -> dict[str, tuple[Spread, Spread]]:
        pairs = {}
        for key, own in self.samples.items():
            before = getattr(self.baseline[key], amount)
            values = [getattr(sample, amount) for sample in own[:rounds]]
            if before is not None and None not in values:
                pairs[key] = before, spread_of(values)
        return pairs

    def amount_test(self, amount: Amount, rounds: int) -> AmountTest:
        others = [getattr(old, amount) for key, old in self.baseline.items() if key not in self.samples]
        unchanged = [] if self.partial else [spread.mean for spread in others if spread]
        return AmountTest(self.spreads(amount, rounds).values(), unchanged)
