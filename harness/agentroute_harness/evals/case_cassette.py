"""The cassette of one attempt at a case: opening it, closing it, and what it says of the attempt."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import product

from ..calls.errors import ErrorBodyLimit
from ..calls.forks import fork_ledger
from ..calls.override import OneAgentsModel
from ..cassettes.cassette import Cassette
from ..cassettes.causes import Cause
from ..cassettes.errors import ErrorCassetteMiss, ErrorCassetteWrite, ErrorFileLimit, ErrorSpendCap
from ..cassettes.matching import Revealed
from ..cassettes.policy import CassettePolicy, Ending
from ..config import Config, Mode
from ..files import digest, shown
from ..secrets import MARK
from ..transcript.contents import every_run
from ..transcript.model import Transcript, Turn
from .cases import Case
from .errors import ErrorSuite
from .gate.list_prices import listed_costs
from .job import Job
from .predecessors import predecessor_of
from .results import Attempt

_ENDINGS: dict[str, Ending] = {
    "passed": "passed",
    "failed": "graded down",
    "ungraded": "graded down",
    "error": "crashed",
}
_WITHHELD = "(not shown until the case has run)"
"""In place of an expected value. It may be a secret that only the rest of the run would have found."""


def open_cassette(job: Job, config: Config, mode: Mode, policy: CassettePolicy) -> Cassette:
    if mode != "none":
        # An SDK on another thread may look into httpx while a judge's first call has only half imported it.
        import_module("agentroute.models.client")
    setup = job.setup
    return Cassette(
        job.cassette(config.cassettes),
        **config.cassette_options(mode),
        model=OneAgentsModel(*setup.agent_model, setup.model) if setup.agent_model else setup.model,
        policy=replace(
            policy,
            owner=job.owner,
            retries_tool_errors=True,
            predecessor=partial(predecessor_of, job, config),
        ),
    )


def close_cassette(cassette: Cassette, attempt: Attempt, name: str, *, model_gave_out: bool) -> None:
    """Save the cassette if the case ran to its own end. A problem with it overrides whatever came of that.

    A crash of the user's code drops no recording, since the mended code will want it. If `model_gave_out`,
    as with a reply that was cut off or a loop, that is the case's result, and takes the old one's place.
    """
    if forked := fork_ledger.take():  # It may be another case's, and counts in the run's total all the same.
        cassette.session.count_spent(forked)
    ending = _ENDINGS.get(attempt.status, "stopped")
    result = cassette.close("graded down" if ending == "crashed" and model_gave_out else ending)
    if isinstance(result.error, ErrorBodyLimit | ErrorFileLimit):  # Bad input, which no recording cures.
        raise ErrorSuite(f"{name}: {result.error}")
    if isinstance(result.error, ErrorCassetteMiss):
        attempt.status, attempt.cause = "stale", Cause.of(result.error, name)
    elif isinstance(result.error, ErrorSpendCap):
        attempt.status = "capped"
    elif result.error:
        attempt.status = "outage" if result.was_recording else "stale"
    if result.error:
        attempt.error = result.outage or str(result.error)
    if isinstance(result.error, ErrorCassetteWrite):
        attempt.has_lost_reply |= result.error.has_lost_reply
    if attempt.status == "stale" and not attempt.cause:
        # Without the file's name, the cases that lack one shared part have one cause.
        unreadable = f"{shown(cassette.path)} cannot be read"
        what = str(attempt.error).replace(unreadable, "A cassette cannot be read")
        is_recordable = result.error is None or result.error.is_recordable
        attempt.cause = Cause(" ".join(what.split()), "", "", [name], 0, None, is_recordable)
    attempt.spent, attempt.unplayed = result.spent, result.unplayed
    transcript = result.transcript or Transcript()
    attempt.recording, attempt.cassette_format = identify(transcript)
    attempt.listed = listed_costs(transcript)


def add_trace(attempt: Attempt, cassette: Cassette, case: Case) -> None:
    """Give `attempt` the runs and figures of its closed cassette, and take the secrets out of its texts."""
    is_unfinished = attempt.status in ("stale", "outage", "capped")
    if is_unfinished:
        _learn_from_recorded_prompts(cassette)
    trace, scrub = cassette.trace.scrubbed(), cassette.scrubber.text
    attempt.runs, attempt.seconds = trace.runs, trace.seconds
    attempt.usage = replace(trace.usage, model_calls=trace.turns)
    attempt.judge_usage = cassette.trace_of("judge").usage
    attempt.user_usage = cassette.trace_of("user").usage
    attempt.output = attempt.output and scrub(attempt.output)
    attempt.error = attempt.error and scrub(attempt.error)
    given, expected = case.texts(cassette.scrubber)
    attempt.case_texts = given, (expected and _WITHHELD) if is_unfinished else expected
    for check in attempt.checks:
        check.reason = scrub(check.reason)


def _learn_from_recorded_prompts(cassette: Cassette) -> None:
    """A recording shows where a prompt has a secret that only a later turn gave away."""
    matcher = cassette.session.matcher
    recorded = {run.prompt for run in cassette.session.runs_in_file() if MARK in run.prompt}
    for old, run in product(sorted(recorded), cassette.trace.runs):
        found: Revealed = {}
        if matcher.same(old, run.prompt, found):
            matcher.accept(found, {})


def identify(transcript: Transcript) -> tuple[str, int]:
    """A digest of all the paid replies in a cassette, and 1 if all date from format 1, or else 2."""
    turns = [turn for run in every_run(transcript) for turn in run.turns if not turn.resumed]
    if not turns:
        return "", 2
    return digest("\n".join(sorted(map(_identity, turns)))), 2 if any(turn.has_time for turn in turns) else 1


def _identity(turn: Turn) -> str:
    """When a reply was paid for. Format 1 has only the day, so there the reply itself has to tell."""
    if turn.has_time:
        return turn.recorded_at
    reply = turn.reply
    calls = [(call["id"], call["function"]["arguments"]) for call in reply.tool_calls]
    return repr((turn.recorded_at, float(reply.seconds), reply.text, calls))
