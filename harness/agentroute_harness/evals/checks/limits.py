"""Checks on turns, tokens, time and cost."""

from __future__ import annotations

from dataclasses import dataclass

from ...text import money
from ..errors import ErrorSuite
from ..outcome import NoVerdict, Outcome, Verdict
from .comparing import PASSED


@dataclass(frozen=True)
class _Ceiling:
    """What the checks share that put an upper limit on a figure of the trace."""

    limit: float

    reads_calls = True
    is_prohibition = True

    def __post_init__(self) -> None:
        if not (isinstance(self.limit, int | float) and self.limit >= 0):
            raise ErrorSuite(f"{type(self).__name__} takes a number, 0 or more. Got {self.limit!r}.")

    def _compare(self, got: float, unit: str) -> Verdict:
        return (
            PASSED
            if got <= self.limit
            else Verdict(False, f"expected at most {self.limit:g} {unit}, got {got:g}")
        )


class MaxTurns(_Ceiling):
    """There were at most `limit` model calls, over all agents.

    Example:
        checks.MaxTurns(3)
    """

    def __call__(self, outcome: Outcome) -> Verdict:
        return self._compare(outcome.trace.turns, "turns")


class MaxTokens(_Ceiling):
    """Input and output tokens come to at most `limit`.

    Example:
        checks.MaxTokens(4000)
    """

    def __call__(self, outcome: Outcome) -> Verdict:
        usage = outcome.trace.usage
        if usage.model_calls and not usage.input_tokens + usage.output_tokens:
            raise NoVerdict("the server reported no token counts")
        return self._compare(usage.input_tokens + usage.output_tokens, "tokens")


class MaxSeconds(_Ceiling):
    """The model calls' recorded latency comes to at most `limit` seconds.

    Example:
        checks.MaxSeconds(10)
    """

    def __call__(self, outcome: Outcome) -> Verdict:
        return self._compare(outcome.trace.seconds, "seconds")


class MaxCost(_Ceiling):
    """The recorded cost is at most `limit` USD.

    Example:
        checks.MaxCost(0.02)
    """

    def __call__(self, outcome: Outcome) -> Verdict:
        cost = outcome.trace.usage.cost
        if cost is None:
            raise NoVerdict(
                "the cost is unknown. Give the agent price=(input, output), in USD per million tokens"
            )
        return (
            PASSED
            if cost <= self.limit
            else Verdict(False, f"expected at most {money(self.limit)}, got {money(cost)}")
        )
