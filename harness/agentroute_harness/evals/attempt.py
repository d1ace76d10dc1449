"""Running one job: the target and its checks, inside the job's own cassette."""

from __future__ import annotations

import asyncio
import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentroute.agent import Agent
from agentroute.errors import ErrorModel
from agentroute.intercept import Halt, Interceptor, Layer, Proceed, intercepting
from agentroute.memory.store import Memory
from agentroute.result import Result
from agentroute.run import Run
from agentroute.workers import call_any

from ..config import Config, Mode
from ..replay import scope
from ..replay.cassette import Cassette
from ..replay.causes import Cause
from ..replay.deck import Terms
from ..replay.errors import ErrorCassette, ErrorCassetteMiss, ErrorSpendCap
from .cases import Case
from .errors import ErrorSuite
from .outcome import Outcome, run_check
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
        terms=replace(terms, owner=job.owner),
    )
    made = Attempt("passed")
    try:
        with (
            scope.inserted(cassette),
            intercepting(_OwnMemory(suite.target if _is_dialogue(given) else None)),
        ):
            async with asyncio.timeout(suite.timeout) as deadline:
                output = await _call_target(suite.target, given, deps)
                made.output = as_text(output)
                outcome = Outcome(output, cassette.trace, case)
                made.checks = [await run_check(check, outcome) for check in (*suite.checks, *case.checks)]
        if not all(check.passed for check in made.checks):
            made.status = "error" if any(check.is_error for check in made.checks) else "failed"
    except (Exception, SystemExit) as error:
        made.status, made.error = "error", f"{type(error).__name__}: {error}"
        if deadline.expired():
            # While recording, the time went to the provider, and the journal lets the next run carry on.
            made.status = "outage" if cassette.deck.is_recording else "error"
            made.error = f"The case ran past its time limit of {suite.timeout:g} s. See Suite(timeout=...)."
        elif isinstance(error, Halt) or (
            isinstance(error, ErrorModel) and error.is_outage and cassette.deck.outage()
        ):
            made.status = "outage" if cassette.deck.is_recording or not isinstance(error, Halt) else "stale"
    except BaseException:
        cassette.close(passed=False, interrupted=True)
        raise
    _close(cassette, made, case.id)
    return _measured(made, cassette)


def _close(cassette: Cassette, made: Attempt, name: str) -> None:
    """Save the cassette if the case ran to its own end. A problem with it overrides whatever came of that."""
    deck = cassette.deck
    problem = deck.verdict()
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


def _measured(made: Attempt, cassette: Cassette) -> Attempt:
    trace = cassette.trace.scrubbed()
    scrub = cassette.deck.matcher.scrubber.text
    made.runs, made.usage, made.seconds = trace.runs, trace.usage, trace.seconds
    made.judge_usage, made.spent = cassette.deck.tracer.bystanders.usage, cassette.spent
    made.output, made.error = made.output and scrub(made.output), made.error and scrub(made.error)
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


class _OwnMemory(Interceptor):
    """Gives each agent a private copy of its memory, and one to `conversing` even if it has none."""

    layer = Layer.OVERRIDE

    def __init__(self, conversing: object) -> None:
        self._conversing = conversing
        self._copies: dict[Memory | None, Memory] = {}

    async def run(self, run: Run, proceed: Proceed[Run, Result[Any]]) -> Result[Any]:
        original = run.context.memory
        if original or run.agent is self._conversing:
            if original not in self._copies:
                self._copies[original] = original.copy() if original else Memory()
            run.context.memory = self._copies[original]
        return await proceed(run)
