"""Converting a vcrpy cassette, by recording its exchanges as if they were being made now."""

from __future__ import annotations

from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path

from ..calls.errors import ErrorBodyLimit
from ..cassettes.cassette import Cassette
from ..cassettes.policy import CassettePolicy, now
from ..http.messages import Capture
from ..http.traffic import Route, is_loopback, split_url
from ..providers.messages import header
from ..secrets import Scrubber
from ..transcript.model import Transcript, usage_of
from .reading import Interaction, read_interactions


@dataclass(frozen=True, slots=True)
class Converted:
    transcript: Transcript
    scrubber: Scrubber
    """Knows the secrets that the file held. The transcript must be written with it."""
    model_calls: int
    left_out: int
    """Outages, rate limits and bad-key replies, which are never stored."""
    loopback_hosts: list[str]
    """Those whose exchanges replay only under `record_hosts`."""


def convert(source: Path) -> Converted:
    """Raises ValueError with the cause."""
    interactions = read_interactions(source)
    date = ""  # That of the interaction which is being recorded.
    policy = CassettePolicy(clock=lambda: date, is_in_memory=True)
    cassette = Cassette(source, record="all", policy=policy)
    outside_any_run = Context()
    for interaction in interactions:
        date = _date_of(interaction)
        with suppress(ErrorBodyLimit):  # It is in the result too.
            outside_any_run.run(_record, cassette, interaction)
        if cassette.session.first_problem():
            break
    result = cassette.close("imported")
    if isinstance(result.error, ErrorBodyLimit):  # The advice on its second line is for a live request.
        raise ValueError(f"{str(result.error).splitlines()[0]} Delete that interaction from the file")
    if result.error:
        raise result.error
    if (transcript := result.transcript) is None:
        raise ValueError("it holds nothing that can be replayed")
    stored = sum(len(run.turns) for run in transcript.runs) + len(transcript.http)
    hosts = {split_url(exchange["url"]).hostname or "" for exchange in transcript.http}
    return Converted(
        transcript,
        cassette.scrubber,
        usage_of(transcript.runs).model_calls,
        len(interactions) - stored,
        sorted(filter(is_loopback, hosts)),
    )


def _date_of(interaction: Interaction) -> str:
    with suppress(ValueError):
        return parsedate_to_datetime(header(interaction.headers, "date")).date().isoformat()
    return now()


def _record(cassette: Cassette, interaction: Interaction) -> None:
    route = Route(cassette, interaction.method, split_url(interaction.url), interaction.request_headers)
    capture = route.answer(interaction.request_body)
    if isinstance(capture, Capture):
        capture.begin(interaction.status, interaction.reason, interaction.headers)
        capture.chunks.append(interaction.body)
        capture.end(is_whole=True)
