"""Reading and writing a cassette file."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import ValidationError

from agentroute.schema import describe_problems

from ...files import ignored_folder, replace_file, shown
from ...secrets import Scrubber
from ...transcript.model import Transcript
from ...transcript.scrubbing import scrub_run
from ...yaml_text import parse_yaml
from ..errors import ErrorCassette
from .decode import decode, restore_files
from .document import FORMAT, validate

__tracebackhide__ = True

MAX_BYTES = 256 * 2**20
_MOST_SHARED_CHARS = 200_000
WORK_FOLDER = ".journal"
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


def journal_of(cassette: Path) -> Path:
    return cassette.parent / WORK_FOLDER / f"{cassette.name}.jsonl"


def read_tape(path: str | Path) -> Transcript | None:
    """The cassette at `path`, or None when there is no file."""
    try:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
            data = file.readall()
        return parse_tape(data.decode("utf-8-sig"))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise ErrorCassette(
            f"{shown(Path(path))} cannot be read: {error}.\n"
            "  Restore it from git, or record it anew with --rerecord."
        ) from None


def parse_tape(text: str) -> Transcript:
    """Raises ValueError with the cause."""
    try:
        document = _parse_in_parts(text) or parse_yaml(text)
        if (
            not isinstance(document, dict)
            or document.get("format") != FORMAT
            or document.get("end") is not True
        ):
            raise ValueError("it is not a cassette")
        if isinstance(files := document.get("files"), dict):
            document = restore_files(document, files)
        return decode(validate(document))
    except ValidationError as error:
        cause = describe_problems(error)
    except LookupError as error:
        cause = f"it refers to something that it does not hold ({error})"
    except RecursionError:
        cause = "it nests too deeply"
    except ValueError as error:
        cause = str(error)
    raise ValueError(_plainer_cause(text, FORMAT) or cause)


def _parse_in_parts(text: str) -> dict[str, Any] | None:
    """The cassettes of one agent have the same instructions and tools, so those are parsed once for all."""
    start, stop = text.find("\nagents:\n"), text.find("\nruns:\n")
    with suppress(ValueError, TypeError):  # The whole text gives the right line for an error.
        if 0 < start < stop < start + _MOST_SHARED_CHARS:
            return {**_parse_shared(text[start : stop + 1]), **parse_yaml(text[:start] + text[stop:])}
    return None


_parse_shared = lru_cache(maxsize=32)(parse_yaml)


def write_tape(path: Path, tape: Transcript, scrubber: Scrubber) -> None:
    from .emit import emit
    from .encode import encode

    def scrub(tape: Transcript) -> Transcript:
        runs = [scrub_run(run, scrubber) for run in tape.runs]
        return replace(tape, runs=runs, http=scrubber.data(tape.http), toolsets=scrubber.data(tape.toolsets))

    tape = scrubber.until_stable(scrub, tape)
    try:
        text = emit(encode(replace(tape, owner=scrubber.data(tape.owner))))
        if len(text.encode()) > MAX_BYTES:
            raise ValueError(f"it would be larger than the limit of {MAX_BYTES >> 20} MiB")
        parse_tape(text)  # A good cassette is never replaced by one that does not open.
        replace_file(path, text, scratch=ignored_folder(path.parent / WORK_FOLDER))
    except (OSError, TypeError, ValueError) as error:
        raise ErrorCassette(f"{shown(path)} cannot be saved: {error}. What was paid for is kept.") from None


def _plainer_cause(text: str, newest: int) -> str | None:
    version = re.search(r"^format: (\d+)", text, re.MULTILINE)
    if not text.strip():
        return "it is empty"
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        return f"it has merge conflict markers, from line {line}"
    if version and int(version[1]) > newest:
        return (
            f"it has format {version[1]}, and this version reads up to {newest}. Upgrade agentroute-harness"
        )
    if re.search(r"^interactions:", text, re.MULTILINE):
        return "it is a vcrpy cassette. Convert it with `agentroute cassette import`"
    if (version or "format: 1".startswith(text)) and not re.search(r"^end: true\s*$", text, re.MULTILINE):
        return "it is cut short (its last line, `end: true`, is missing)"
    return None
