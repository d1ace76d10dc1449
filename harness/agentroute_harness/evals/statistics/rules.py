"""The gate's settings, and how its allowance of false alarms is shared among its rules."""

from __future__ import annotations

from dataclasses import dataclass

from .amounts import Amount

_DEFAULT_ALPHA = 0.05


@dataclass(frozen=True, kw_only=True)
class Rules:
    """How much worse than its baseline a run may be. None turns a rule off."""

    alpha: float | None = _DEFAULT_ALPHA
    """How often all rules together may fail an unchanged agent. None turns the pass rate rule off."""
    max_broken: int | None = 0
    max_cost_increase: float | None = 0.10
    max_turns_increase: float | None = 0.10
    repeats: int = 1
    """The samples that every case starts with."""
    samples: int = 5
    """The samples of each case that a baseline aims to hold."""

    def tolerance(self, amount: Amount) -> float | None:
        return self.max_cost_increase if amount == "cost" else self.max_turns_increase

    @property
    def case_level(self) -> float:
        """The chance allowed for calling any case of an unchanged agent broken."""
        return 0.35 * self._allowance

    @property
    def rate_level(self) -> float:
        """The chance allowed for a false fall in the pass rate."""
        return 0.35 * self._allowance

    @property
    def amount_level(self) -> float:
        """The chance allowed for a false rise in cost, and the same again for turns."""
        return 0.15 * self._allowance

    @property
    def _allowance(self) -> float:
        # With the pass rate rule off, the other rules still have to allow for chance.
        return min(self.alpha or _DEFAULT_ALPHA, 1.0)
