"""Making one attempt: running the target and then grading it, inside the job's own cassette."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Callable
from typing import Any

from agentroute.agent import Agent
from agentroute.intercept import Halt
from agentroute.introspection import signature_of
from agentroute.memory.isolation import ErrorSharedMemory, private_memories
from agentroute.memory.store import Memory
from agentroute.result import Result
from agentroute.workers import call_any

from ..cassettes.policy import CassettePolicy
from ..config import Config, Mode
from .case_cassette import close_cassette, measured, open_cassette
from .cases import Case
from .errors import ErrorSuite
from .grading import critical_failures, grade
from .outcome import Outcome, is_interruption
from .plan import Job
from .results import Attempt
from .suite import Suite
from .values import as_text


async def attempt(job: Job, config: Config, mode: Mode, terms: CassettePolicy) -> Attempt:
    suite, case = job.suite, job.case
    given, deps = _fresh(suite, case)
    cassette = open_cassette(job, config, mode, terms)
    checks = (*suite.checks, *case.checks)
    made = Attempt("passed")
    try:
        with cassette.in_use(), private_memories():
            async with asyncio.timeout(suite.timeout) as deadline:
                output = await _call_target(suite.target, given, deps)
                made.output = as_text(output)
                trace = cassette.trace
                outcome = Outcome(output, trace, case, trace.offered)
                made.status, made.checks = await grade(outcome, checks)
    except BaseException as error:
        if is_interruption(error):
            cassette.close("stopped")
            raise
        if isinstance(error, ErrorSharedMemory):
            cassette.close("stopped")
            raise ErrorSuite(f"Suite {suite.name}: {error}") from None
        made.status, made.error = "error", f"{type(error).__name__}: {error}"
        if deadline.expired():
            # While recording, the time went to the provider, and the journal lets the next run carry on.
            made.status = "outage" if cassette.is_recording else "error"
            made.error = f"The case ran past its time limit of {suite.timeout:g} s. See Suite(timeout=...)."
        elif isinstance(error, Halt):
            made.status = "outage" if cassette.is_recording else "stale"
        if made.status == "error":
            made.checks = await critical_failures(Outcome(None, cassette.trace, case), checks)
    close_cassette(cassette, made, case.id)
    return measured(made, cassette, case)


def _fresh(suite: Suite, case: Case) -> tuple[Any, Any]:
    """The case's input and deps, shared with no other attempt."""
    try:
        given, deps = copy.deepcopy((case.input, case.deps))
    except Exception as error:
        raise ErrorSuite(
            f"Suite {suite.name}: the input or deps of case {case.id} cannot be copied ({error}). "
            "Make the deps anew for each attempt, with Suite(deps=lambda case: ...)."
        ) from None
    try:
        return given, suite.deps(case) if deps is None and suite.deps else deps
    except Exception as error:
        raise ErrorSuite(f"Suite {suite.name}: deps= failed on case {case.id}: {error!r}") from None


async def _call_target(target: Agent[Any] | Callable[..., Any], given: Any, deps: Any) -> Any:
    if isinstance(target, Agent):
        if _is_dialogue(given) and not target.memory:
            target = copy.copy(target)
            target.memory = Memory()
        for prompt in given if _is_dialogue(given) else [given]:
            output = await target.arun(
                prompt if isinstance(prompt, str | list) else as_text(prompt), deps=deps
            )
    else:
        output = await call_any(
            target, given, **({"deps": deps} if deps is not None and _takes_deps(target) else {})
        )
    return output.output if isinstance(output, Result) else output


def _is_dialogue(given: Any) -> bool:
    """A list of turns, as opposed to one prompt made of text and attachments."""
    return (
        isinstance(given, list | tuple)
        and bool(given)
        and all(isinstance(turn, str | list) for turn in given)
    )


def _takes_deps(function: Callable[..., Any]) -> bool:
    return "deps" in signature_of(function).parameters
