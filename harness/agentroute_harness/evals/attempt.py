"""Running one job: the target and its checks, inside the job's own cassette."""

from __future__ import annotations

import asyncio
import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentroute.agent import Agent
from agentroute.intercept import Halt
from agentroute.memory.store import Memory, private_memories
from agentroute.result import Result
from agentroute.workers import call_any

from ..config import Config, Mode
from ..replay import scope
from ..replay.cassette import Cassette
from ..replay.causes import Cause
from ..replay.errors import ErrorCassette, ErrorCassetteMiss, ErrorSpendCap
from ..replay.terms import Terms
from .cases import Case
from .errors import ErrorSuite
from .outcome import Outcome, is_interruption, run_check
from .plan import Job
from .results import Attempt
from .suite import Suite
from .values import as_text


async def attempt(job: Job, config: Config, mode: Mode, terms: Terms) -> Attempt:
    suite, case = job.suite, job.case
    given, deps = _fresh(suite, case)
    cassette = Cassette(
        job.cassette(config.cassettes),
        record=mode,
        ignore=config.ignore,
        record_hosts=config.record_hosts,
        model=job.model,
        terms=replace(terms, owner=job.owner, retries_tool_errors=True),
    )
    made = Attempt("passed")
    try:
        with scope.inserted(cassette), private_memories():
            async with asyncio.timeout(suite.timeout) as deadline:
                output = await _call_target(suite.target, given, deps)
                made.output = as_text(output)
                outcome = Outcome(output, cassette.trace, case, cassette.deck.tracer.offered)
                made.checks = [await run_check(check, outcome) for check in (*suite.checks, *case.checks)]
        if not all(check.passed for check in made.checks):
            made.status = "error" if any(check.is_error for check in made.checks) else "failed"
    except BaseException as error:
        if is_interruption(error):
            cassette.close(passed=False, interrupted=True)
            raise
        made.status, made.error = "error", f"{type(error).__name__}: {error}"
        if deadline.expired():
            # While recording, the time went to the provider, and the journal lets the next run carry on.
            made.status = "outage" if cassette.deck.is_recording else "error"
            made.error = f"The case ran past its time limit of {suite.timeout:g} s. See Suite(timeout=...)."
        elif isinstance(error, Halt):
            made.status = "outage" if cassette.deck.is_recording else "stale"
    _close(cassette, made, case.id)
    return _measured(made, cassette, case)


def _close(cassette: Cassette, made: Attempt, name: str) -> None:
    """Save the cassette if the case ran to its own end. A problem with it overrides whatever came of that."""
    deck = cassette.deck
    problem = deck.verdict()
    if deck.is_recording and made.status in ("failed", "error") and (outage := deck.tool_outage()):
        made.status, made.error = "outage", outage
    # What a crash kept the case from reaching will be wanted again once the crash is mended.
    deck.prunes = made.status != "error"
    try:
        cassette.close(passed=made.status not in ("outage", "stale"), interrupted=True)
    except ErrorCassette as error:
        made.status, made.error = "outage", str(error)
    if isinstance(problem, ErrorCassetteMiss):
        made.status, made.error, made.cause = "stale", str(problem), Cause.of(problem, name)
    elif isinstance(problem, ErrorSpendCap):
        made.status, made.error = "capped", str(problem)
    elif problem:
        made.status = "outage" if deck.is_recording else "stale"
        made.error = str(problem if deck.problems else deck.outage())
    if made.status == "stale" and not made.cause:
        made.cause = Cause(" ".join(str(made.error).split()), "", "", [name], 0, None)


def _measured(made: Attempt, cassette: Cassette, case: Case) -> Attempt:
    trace = cassette.trace.scrubbed()
    scrub = cassette.deck.matcher.scrubber.text
    made.runs, made.usage, made.seconds = trace.runs, trace.usage, trace.seconds
    made.judge_usage, made.spent = cassette.deck.tracer.bystanders.usage, cassette.spent
    made.output, made.error = made.output and scrub(made.output), made.error and scrub(made.error)
    made.case_texts = case.texts(cassette.deck.matcher.scrubber)
    for check in made.checks:
        check.reason = scrub(check.reason)
    if made.status in ("passed", "failed") and not cassette.deck.is_recording:
        made.unplayed = cassette.unplayed
    return made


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
    return "deps" in inspect.signature(function).parameters
