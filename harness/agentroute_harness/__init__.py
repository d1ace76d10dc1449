"""Test and evaluate agents: record once, replay offline, and gate on quality, turns and cost."""

from typing import TYPE_CHECKING

from agentroute._exports import lazy_exports

__all__ = [
    "Case",
    "Cassette",
    "ErrorCassette",
    "ErrorCassetteMiss",
    "ErrorSpendCap",
    "Gate",
    "Judge",
    "Outcome",
    "Suite",
    "Trace",
    "UnplayedWarning",
    "Verdict",
    "assert_checks",
    "assert_checks_async",
    "checks",
    "use_cassette",
]

if TYPE_CHECKING:
    from .evals import checks
    from .evals.cases import Case
    from .evals.judge import Judge
    from .evals.outcome import Outcome, Verdict, assert_checks, assert_checks_async
    from .evals.suite import Gate, Suite
    from .replay.cassette import Cassette, UnplayedWarning, use_cassette
    from .replay.errors import ErrorCassette, ErrorCassetteMiss, ErrorSpendCap
    from .trace.model import Trace
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".evals.cases": "Case",
            ".evals.suite": "Gate Suite",
            ".evals.judge": "Judge",
            ".evals.outcome": "Outcome Verdict assert_checks assert_checks_async",
            ".replay.cassette": "Cassette UnplayedWarning use_cassette",
            ".replay.errors": "ErrorCassette ErrorCassetteMiss ErrorSpendCap",
            ".trace.model": "Trace",
            ".evals": "checks",
        },
    )
