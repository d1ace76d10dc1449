"""One case's line in a baseline."""

from __future__ import annotations

from dataclasses import dataclass, field

from agentroute.models.base import ListPrice
from agentroute.usage import LARGEST_TALLY

from ..statistics import Evidence, Spread, Tally


def is_majority(passes: int, samples: int) -> bool:
    return 2 * passes > samples


@dataclass(slots=True)
class SeenRecording:
    """A recording that was in the case's cassette when the baseline was written, and how it was graded."""

    id: str
    passed: bool
    failed_checks: list[str] = field(default_factory=list)


@dataclass(slots=True)
class BaselineCase:
    """What the accepted runs have shown of one case. A line of format 1 has only the first seven fields."""

    fingerprint: str
    passes: int
    repeats: int
    """How many samples the line holds, over all the accepted runs."""
    turns: float
    cost: float | None
    tools: str
    """The tools that the case's recording calls, in order, joined by commas."""
    output: str
    """The start of that recording's output or error."""
    checks: dict[str, tuple[int, int]] = field(default_factory=dict)
    """How often each check passed, and of how many samples."""
    turns_spread: tuple[float, int] | None = None
    """The standard deviation, and of how many samples. None when it is not known."""
    cost_spread: tuple[float, int] | None = None
    recordings: list[SeenRecording] = field(default_factory=list)
    """One for each repeat."""
    answered_by: list[str] = field(default_factory=list)
    """The models that answered, each with its provider where the server named one."""
    prices: dict[str, ListPrice] = field(default_factory=dict)
    """By model, the price table's price at which `cost` is reckoned, whatever the table says today."""
    since: str = ""
    """The recording with which this evidence began. An accepted change begins it afresh."""
    began_broken: bool = False
    """Whether the change that began this evidence was a confirmed break."""

    @property
    def passed(self) -> bool:
        return is_majority(self.passes, self.repeats)

    @property
    def rate(self) -> float:
        return self.passes / self.repeats

    @property
    def is_possible(self) -> bool:
        """False for figures that no run can give, as after a careless edit."""
        tallies = [(self.passes, self.repeats), *self.checks.values()]
        spreads = [spread for spread in (self.turns_spread, self.cost_spread) if spread]
        amounts = [self.turns, self.cost or 0, *(sd for sd, _ in spreads)]
        amounts += (rate for price in self.prices.values() for rate in price)
        return (
            all(0 <= passes <= samples and 0 < samples < LARGEST_TALLY for passes, samples in tallies)
            and all(1 < samples < LARGEST_TALLY for _, samples in spreads)
            and all(0 <= amount < LARGEST_TALLY for amount in amounts)
        )

    def evidence(self) -> Evidence:
        return Evidence(
            passed=Tally(self.passes, self.repeats),
            checks={name: Tally(*tally) for name, tally in self.checks.items()},
            turns=self._spread(self.turns, self.turns_spread),
            cost=None if self.cost is None else self._spread(self.cost, self.cost_spread),
        )

    def hold(self, evidence: Evidence) -> None:
        """Replace this line's figures with `evidence`."""
        self.passes, self.repeats = evidence.passed.passes, evidence.passed.samples
        self.checks = {name: (tally.passes, tally.samples) for name, tally in evidence.checks.items()}
        self.turns, self.turns_spread = _stored(evidence.turns)
        self.cost, self.cost_spread = _stored(evidence.cost) if evidence.cost else (None, None)

    def _spread(self, mean: float, spread: tuple[float, int] | None) -> Spread:
        return Spread(mean, *spread) if spread else Spread(mean, None, self.repeats)


def _stored(spread: Spread) -> tuple[float, tuple[float, int] | None]:
    """Rounded, so that the file stays readable."""
    mean = float(f"{spread.mean:.9g}")
    return mean, None if spread.sd is None else (float(f"{spread.sd:.3g}"), spread.samples)
