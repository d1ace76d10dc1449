"""Making one attempt: running the target and then grading it, inside the job's own cassette."""

from __future__ import annotations

import asyncio
import copy
from dataclasses import replace
from typing import Any

from agentroute.intercept import Halt
from agentroute.memory.isolation import ErrorSharedMemory, private_memories

from ..cassettes.policy import CassettePolicy
from ..config import Config, Mode
from .case_cassette import close_cassette, measured, open_cassette
from .cases import Case
from .dialogue import Dialogue
from .errors import ErrorSuite
from .grading import Grader, critical_failures, grade
from .job import Job
from .outcome import NoVerdict, is_interruption
from .results import Attempt
from .suite import Suite
from .tool_answers import answering_tools


async def attempt(
    job: Job, config: Config, mode: Mode, policy: CassettePolicy, *, grader: Grader = grade
) -> Attempt:
    """Run and grade one job. Only an interruption, or a fault in the suite itself, is raised."""
    suite, case = job.suite, job.case
    given, deps = _fresh(suite, case)
    cassette = open_cassette(job, config, mode, policy)
    dialogue = Dialogue(job.target, deps, lambda: cassette.trace)
    checks = (*suite.checks, *case.checks)
    made = Attempt("passed")
    try:
        with cassette.in_use(), private_memories():
            async with asyncio.timeout(suite.timeout) as deadline:
                with answering_tools(case.data):
                    await (suite.user.talk(dialogue, given) if suite.user else dialogue.play(given))
                outcome = dialogue.outcome(case)
                made.output, made.out_of_turns = outcome.text, outcome.out_of_turns
                made.status, made.checks = await grader(outcome, checks)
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
        elif isinstance(error, NoVerdict):
            made.status, made.error = "ungraded", str(error)
        if made.status in ("error", "ungraded"):
            made.checks = await critical_failures(dialogue.outcome(case), checks)
            if made.checks:  # Whatever the simulated user did next, the agent had done this.
                made.status = "error"
    close_cassette(cassette, made, case.id)
    return measured(made, cassette, case)


def _fresh(suite: Suite, case: Case) -> tuple[Any, Any]:
    """The case's input and deps, shared with no other attempt."""
    given, deps = _copy((case.input, case.deps), "input or deps", suite, case)
    if deps is not None or suite.deps is None:
        return given, deps
    # Deps are often built around a list in the row's data, which the agent's tools then change.
    own = replace(case, data=_copy(case.data, "data", suite, case)) if case.data else case
    try:
        return given, suite.deps(own)
    except Exception as error:
        raise ErrorSuite(f"Suite {suite.name}: deps= failed on case {case.id}: {error!r}") from None


def _copy(value: Any, what: str, suite: Suite, case: Case) -> Any:
    try:
        return copy.deepcopy(value)
    except Exception as error:
        raise ErrorSuite(
            f"Suite {suite.name}: the {what} of case {case.id} cannot be copied ({error}). "
            "Make the deps anew for each attempt, with Suite(deps=lambda case: ...)."
        ) from None
