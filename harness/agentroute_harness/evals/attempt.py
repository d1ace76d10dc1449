"""Making one attempt: running the target and then grading it, inside the job's own cassette."""

from __future__ import annotations

import asyncio
import copy
from dataclasses import replace
from typing import Any

from agentroute.errors import ErrorMaxTurns, ErrorModel, ErrorOutput
from agentroute.intercept import Halt
from agentroute.memory.isolation import ErrorSharedMemory, private_memories

from ..calls.current import watched_by
from ..calls.errors import ErrorCassetteWrite
from ..cassettes.cassette import Cassette
from ..cassettes.policy import CassettePolicy
from ..config import Config, Mode
from .cached import require_no_cache
from .case_cassette import add_trace, close_cassette, open_cassette
from .cases import Case
from .checking import is_interruption
from .cut_short import critical_failures
from .dialogue import Dialogue
from .errors import ErrorSuite
from .grading import Grader, grade
from .job import Job
from .outcome import NoVerdict, Outcome
from .own_cassettes import RunsElsewhere
from .results import Attempt, Status
from .suite import Suite
from .tool_answers import answering_tools
from .unreplayed import GuardedDeps


async def run_attempt(
    job: Job, config: Config, mode: Mode, policy: CassettePolicy, *, grader: Grader = grade
) -> Attempt:
    """Run and grade one job. Only an interruption, or a fault in the suite itself, is raised."""
    suite, case = job.suite, job.case
    given, deps = _own_input_and_deps(suite, case)
    cassette = open_cassette(job, config, mode, policy)
    cassette.session.deps_watch.case_deps = deps
    elsewhere = RunsElsewhere(cassette)
    dialogue = Dialogue(job.target, deps, elsewhere.trace)
    checks = (*suite.checks, *case.checks)
    attempt = Attempt("passed")
    deadline = asyncio.timeout(suite.timeout)
    model_gave_out = False
    try:
        with cassette.in_use(), private_memories(cassette.owns_thread):
            async with deadline:
                with watched_by(elsewhere), answering_tools(case.data, lambda: cassette.trace):
                    await (suite.user.talk(dialogue, given) if suite.user else dialogue.play(given))
                outcome = _outcome(dialogue, case, cassette)
                attempt.output, attempt.out_of_turns = outcome.text, outcome.out_of_turns
                require_no_cache(outcome, cassette)
                attempt.status, attempt.checks = await grader(outcome, checks)
    except BaseException as error:
        if is_interruption(error):
            cassette.close("stopped")
            raise
        if isinstance(error, ErrorSharedMemory):
            cassette.close("stopped")
            raise ErrorSuite(f"Suite {suite.name}: {error}") from None
        model_gave_out = isinstance(error, ErrorModel | ErrorMaxTurns | ErrorOutput)
        # It may be the error of a block in the target, of which the case's own cassette knows nothing.
        attempt.has_lost_reply = isinstance(error, ErrorCassetteWrite) and error.has_lost_reply
        if deadline.expired():
            attempt.status, attempt.error = _timed_out(suite, cassette.is_recording)
        else:
            attempt.status, attempt.error = _raised(error, cassette.is_recording)
        if attempt.status in ("error", "ungraded"):
            await _grade_cut_short(attempt, _outcome(dialogue, case, cassette), job, cassette)
    close_cassette(cassette, attempt, case.id, model_gave_out=model_gave_out)
    add_trace(attempt, cassette, case)
    return attempt


def _outcome(dialogue: Dialogue, case: Case, cassette: Cassette) -> Outcome:
    outcome, watch = dialogue.outcome(case), cassette.session.deps_watch
    if watch.case_deps is None or not watch.changed_by:
        return outcome
    return replace(outcome, deps=GuardedDeps(outcome.deps, watch.changed_by))


async def _grade_cut_short(attempt: Attempt, outcome: Outcome, job: Job, cassette: Cassette) -> None:
    """Apply the Critical checks to what the agent had done when its run raised."""
    suite, case = job.suite, job.case
    if not any(message["role"] == "user" for message in outcome.messages):
        outcome = replace(outcome, messages=[])  # A function never returned, so the trace has to tell.
    checks = (*suite.checks, *case.checks)
    try:
        with cassette.in_use(), private_memories(cassette.owns_thread):
            async with asyncio.timeout(suite.timeout):
                failures = await critical_failures(
                    outcome, checks, lambda: _own_input_and_deps(suite, case)[1]
                )
    except Exception as error:  # A check of the user's may call a model, or hang.
        attempt.status = "outage" if cassette.is_recording else "stale"
        attempt.error = f"{attempt.error} Its Critical checks could not be applied: {error!r}"
    except BaseException:
        cassette.close("stopped")
        raise
    else:
        if failures:  # Whatever the simulated user did next, the agent had done this.
            attempt.status, attempt.checks = "error", failures


def _timed_out(suite: Suite, is_recording: bool) -> tuple[Status, str]:
    # While recording, the time went to the provider, and the journal lets the next run carry on.
    status: Status = "outage" if is_recording else "error"
    return status, f"The case ran past its time limit of {suite.timeout:g} s. See Suite(timeout=...)."


def _raised(error: BaseException, is_recording: bool) -> tuple[Status, str]:
    """The status and message of an attempt that `error` ended. Only the status "error" blames the agent."""
    if isinstance(error, NoVerdict):
        return "ungraded", str(error)
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, Halt):
        return "outage" if is_recording else "stale", message
    return "error", message


def _own_input_and_deps(suite: Suite, case: Case) -> tuple[Any, Any]:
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
