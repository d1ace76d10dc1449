"""The cassette of one attempt at a case: opening it, closing it, and what it says of the attempt."""

from __future__ import annotations

from dataclasses import replace

from ..cassettes.cassette import Cassette
from ..cassettes.causes import Cause
from ..cassettes.errors import ErrorCassette, ErrorCassetteMiss, ErrorSpendCap
from ..cassettes.policy import CassettePolicy
from ..config import Config, Mode
from ..files import digest
from .cases import Case
from .plan import Job
from .results import Attempt


def open_cassette(job: Job, config: Config, mode: Mode, terms: CassettePolicy) -> Cassette:
    return Cassette(
        job.cassette(config.cassettes),
        record=mode,
        ignore=config.ignore,
        record_hosts=config.record_hosts,
        model=job.model,
        policy=replace(terms, owner=job.owner, retries_tool_errors=True),
    )


def close_cassette(cassette: Cassette, made: Attempt, name: str) -> None:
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


def measured(made: Attempt, cassette: Cassette, case: Case) -> Attempt:
    trace = cassette.trace.scrubbed()
    scrub = cassette.deck.matcher.scrubber.text
    made.runs, made.usage, made.seconds = trace.runs, trace.usage, trace.seconds
    made.judge_usage, made.spent = cassette.deck.tracer.bystanders.usage, cassette.spent
    made.output, made.error = made.output and scrub(made.output), made.error and scrub(made.error)
    made.case_texts = case.texts(cassette.deck.matcher.scrubber)
    if made.status not in ("stale", "outage") and cassette.path.is_file():
        text = cassette.path.read_text(encoding="utf-8-sig")
        made.cassette_format = 1 if text.startswith("format: 1") else 2
        made.recording = digest(f"{text}{made.cassette_format == 1 or cassette.path.stat().st_mtime_ns}")
    for check in made.checks:
        check.reason = scrub(check.reason)
    if made.status in ("passed", "failed") and not cassette.deck.is_recording:
        made.unplayed = cassette.unplayed
    return made
