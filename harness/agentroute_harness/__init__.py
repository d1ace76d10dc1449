"""Test and evaluate agents: record once, replay offline, and gate on quality, turns and cost."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from agentroute import intercept
from agentroute._exports import export_lazily

from .calls import current, locks
from .http import hooks

__all__ = [
    "Case",
    "Cassette",
    "ErrorCassette",
    "ErrorCassetteMiss",
    "ErrorFault",
    "ErrorScript",
    "ErrorSpendCap",
    "Faults",
    "Gate",
    "Judge",
    "NoVerdict",
    "Outcome",
    "Script",
    "SimulatedUser",
    "Suite",
    "Trace",
    "UnplayedWarning",
    "Verdict",
    "answer",
    "assert_checks",
    "assert_checks_async",
    "call",
    "checks",
    "named",
    "one_run",
    "say",
    "scripts",
    "use_cassette",
]

if TYPE_CHECKING:
    from .calls.runs import named
    from .cassettes.cassette import Cassette, UnplayedWarning, use_cassette
    from .cassettes.errors import ErrorCassette, ErrorCassetteMiss, ErrorSpendCap
    from .evals import checks
    from .evals.assertions import assert_checks, assert_checks_async
    from .evals.cases import Case
    from .evals.judge import Judge
    from .evals.outcome import NoVerdict, Outcome, Verdict
    from .evals.suite import Gate, Suite
    from .evals.user import SimulatedUser
    from .fakes.errors import ErrorFault, ErrorScript
    from .fakes.faults import Faults
    from .fakes.script import Script
    from .fakes.steps import answer, call, one_run, say
    from .fakes.strategies import scripts
    from .transcript.trace import Trace
else:
    if find_spec("hypothesis") is None:  # Or else `import *` and `help()` would fail on this one name.
        __all__.remove("scripts")
    export_lazily(
        __name__,
        {
            ".calls.runs": "named",
            ".evals.cases": "Case",
            ".evals.suite": "Gate Suite",
            ".evals.user": "SimulatedUser",
            ".evals.judge": "Judge",
            ".evals.outcome": "NoVerdict Outcome Verdict",
            ".evals.assertions": "assert_checks assert_checks_async",
            ".fakes.errors": "ErrorFault ErrorScript",
            ".fakes.faults": "Faults",
            ".fakes.script": "Script",
            ".fakes.steps": "answer call one_run say",
            ".fakes.strategies": "scripts",
            ".cassettes.cassette": "Cassette UnplayedWarning use_cassette",
            ".cassettes.errors": "ErrorCassette ErrorCassetteMiss ErrorSpendCap",
            ".transcript.trace": "Trace",
            ".evals": "checks",
        },
    )


def _agent_interceptors() -> list[intercept.Interceptor]:
    if current.is_idle():
        return []

    from .calls.agent_adapter import current_interceptors

    return current_interceptors()


def _recorded_call(call: intercept.RecordedCall) -> object:
    from .calls.function_adapter import call_function

    return call_function(call)


# The ways in: an `Agent` asks for its interceptors as a run begins, a `recorded` function hands over each
# call, and other SDKs are met at the network. None does anything without a cassette, a script or faults.
intercept.function_interceptor = _recorded_call
intercept.sources.append(_agent_interceptors)
hooks.install(when=current.may_intercept)
locks.install()
