"""Checks on turns, tokens, time and cost."""

from __future__ import annotations

from dataclasses import dataclass

from agentroute.usage import Usage

from ...text import count, money
from ...transcript.trace import Trace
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

    def _refuse_if_in_doubt(self, trace: Trace, known: float, of_each_call: list[float]) -> None:
        """Raise `NoVerdict` if the calls with no bill may pass the limit, each taken as the largest call."""
        if not trace.unbilled_calls or known > self.limit:
            return
        if not of_each_call or known + trace.unbilled_calls * max(of_each_call) > self.limit:
            raise NoVerdict(
                f"{count(trace.unbilled_calls, 'call')} that the code cancelled or left open had no bill, "
                "and may have passed the limit"
            )


class MaxTurns(_Ceiling):
    """There were at most `limit` model calls, over all agents. One that the code cancelled counts too.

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
        if usage.model_calls and not _tokens(usage):
            raise NoVerdict("the server reported no token counts")
        self._refuse_if_in_doubt(outcome.trace, _tokens(usage), list(map(_tokens, _bills(outcome.trace))))
        return self._compare(_tokens(usage), "tokens")


class MaxSeconds(_Ceiling):
    """The model calls' recorded latency comes to at most `limit` seconds.

    Example:
        checks.MaxSeconds(10)
    """

    def __call__(self, outcome: Outcome) -> Verdict:
        trace = outcome.trace
        # A cancelled call's seconds are the longest that it may have run.
        latencies = [turn.reply.seconds for record in trace.records for turn in record.turns]
        self._refuse_if_in_doubt(trace, trace.seconds, latencies)
        return self._compare(trace.seconds, "seconds")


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
        self._refuse_if_in_doubt(outcome.trace, cost, [bill.total_cost_usd for bill in _bills(outcome.trace)])
        return (
            PASSED
            if cost <= self.limit
            else Verdict(False, f"expected at most {money(self.limit)}, got {money(cost)}")
        )


def _bills(trace: Trace) -> list[Usage]:
    return [step.usage for run in trace.runs for step in run.steps if step.usage.model_calls]


def _tokens(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens
