"""Converting a vcrpy cassette, by recording its exchanges as if they were being made now."""

from __future__ import annotations

import json
import tempfile
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import yaml

from ...files import read_text
from ...http.messages import Capture
from ...http.traffic import Route, is_loopback, split_url
from ...providers.messages import Headers, header
from ...transcript.model import Transcript, usage_of
from ...yaml_text import check_expansion
from ..cassette import Cassette
from ..policy import CassettePolicy, now
from .storage import read_tape


class NotVcrpy(ValueError):
    """The file is something else."""


@dataclass(frozen=True, slots=True)
class Converted:
    transcript: Transcript
    model_calls: int
    exchanges: int
    left_out: int
    """Outages, rate limits and bad-key replies, which are never stored."""
    loopback_hosts: list[str]
    """Those whose exchanges replay only under `record_hosts`."""


def convert(source: Path) -> Converted:
    """Raises ValueError with the cause."""
    interactions = _read(source)
    with tempfile.TemporaryDirectory() as folder:
        dates = [now()]  # The last is that of the exchange that is being converted.
        policy = CassettePolicy(clock=lambda: dates[-1])
        cassette = Cassette(Path(folder, source.name), record="all", policy=policy)
        try:
            Context().run(_record, cassette, interactions, dates)
        except BaseException:
            cassette.close("failed")
            raise
        if error := cassette.close("imported").error:
            raise error
        if not cassette.path.exists():
            raise ValueError("it holds nothing that can be replayed")
        tape = read_tape(cassette.path)
        assert tape
    stored = sum(len(run.turns) for run in tape.runs) + len(tape.http)
    hosts = {split_url(exchange["url"]).hostname or "" for exchange in tape.http}
    calls, left_out = usage_of(tape.runs).model_calls, len(interactions) - stored
    return Converted(tape, calls, len(tape.http), left_out, sorted(filter(is_loopback, hosts)))


def _read(source: Path) -> list[Any]:
    text = read_text(source)
    try:
        if source.suffix == ".json":
            document = json.loads(text)
        else:
            check_expansion(text)
            document = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    interactions = document.get("interactions") if isinstance(document, dict) else None
    if not isinstance(interactions, list):
        raise NotVcrpy("it is not a vcrpy cassette")
    return interactions


def _record(cassette: Cassette, interactions: list[Any], dates: list[str]) -> None:
    for number, interaction in enumerate(interactions, 1):
        try:
            _record_one(cassette, interaction["request"], interaction["response"], dates)
        except (AttributeError, LookupError, TypeError, RecursionError) as error:
            raise ValueError(f"interaction {number} is not as vcrpy writes them ({error!r})") from None


def _record_one(cassette: Cassette, request: Any, response: Any, dates: list[str]) -> None:
    headers = _headers(response)
    dates.append(now())
    with suppress(ValueError):
        dates.append(parsedate_to_datetime(header(headers, "date")).date().isoformat())
    route = Route(cassette, request["method"].upper(), split_url(request["uri"]), _headers(request))
    capture = route.answer(_bytes(request.get("body")))
    assert isinstance(capture, Capture)
    if "status" in response:
        capture.begin(int(response["status"]["code"]), response["status"].get("message"), headers)
        capture.chunks.append(_bytes(response["body"].get("string")))
    else:  # As vcrpy 4 and 5 wrote down httpx's responses.
        capture.begin(int(response["status_code"]), "", headers)
        capture.chunks.append(_bytes(response["content"]))
    capture.end(is_whole=True)


def _headers(message: Any) -> Headers:
    return [
        (str(name), value.decode("latin-1") if isinstance(value, bytes) else str(value))
        for name, values in (message.get("headers") or {}).items()
        for value in (values if isinstance(values, list) else [values])
    ]


def _bytes(body: Any) -> bytes:
    if body is None or isinstance(body, bytes):
        return body or b""
    return (body if isinstance(body, str) else json.dumps(body)).encode(errors="replace")
