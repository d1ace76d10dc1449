"""Reading and writing a cassette file."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentroute.schema import describe_problems

from ...conflicts import first_conflict_line
from ...files import LfsPointer, check_size, ignored_folder, read_text, replace_file, shown
from ...secrets import Scrubber
from ...transcript.model import Transcript
from ...transcript.scrubbing import scrub_function, scrub_run
from ..errors import ErrorCassette, ErrorCassetteWrite, cannot_read, kind_of_error
from .checksums import add_checks
from .decode import ReadPart, decode
from .document import FORMAT, validate
from .encode import encode
from .history import fold_history
from .layout import WORK_FOLDER
from .shared import MissingPart, part_name, read_part, store_part
from .yaml_style import emit, parse

__tracebackhide__ = True


class Conflicted(ValueError):
    """A cassette has merge conflict markers."""


class OtherFormat(ValueError):
    """A file is a recording, but not one that this version reads. The message says what to do."""


_HINTS: dict[type[Exception], str] = {
    Conflicted: "Mend it with --record, which reuses the replies of either side that still match.",
    MissingPart: (
        "Restore that file from git, or copy it from where the cassette came from. If the agent still sends\n"
        "  the same text, --record writes it again at no cost; --rerecord asks the model anew."
    ),
    LfsPointer: "",
    OtherFormat: "",
}


def read_transcript(path: str | Path) -> Transcript | None:
    """The cassette at `path`, or None when there is no file."""
    try:
        return parse_transcript(read_text(path), partial(read_part, path))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None


def read_if_sound(path: Path) -> Transcript | None:
    """Like `read_transcript`, for a file that is only looked at: one that cannot be read gives None."""
    try:
        return read_transcript(path)
    except ErrorCassette:
        return None


def unreadable(path: str | Path, cause: Exception) -> ErrorCassette:
    hints = (hint for kind, hint in _HINTS.items() if isinstance(cause, kind))
    return cannot_read(path, cause, next(hints, "Restore it from git, or record it anew with --rerecord."))


def parse_transcript(text: str, read_part: ReadPart) -> Transcript:
    """The cassette whose file holds `text`. Raises ValueError with the cause."""
    try:
        document = parse(text)
        if not isinstance(document, dict) or "format" not in document or document.get("end") is not True:
            raise ValueError("it is not a cassette")
        return decode(validate(document), read_part)
    except ValidationError as error:
        cause = ValueError(describe_problems(error))
    except LookupError as error:
        cause = ValueError(f"it refers to something that it does not hold ({error})")
    except ValueError as error:
        cause = error
    raise _plainer_cause(text) or cause


def write_transcript(path: Path, transcript: Transcript, scrubber: Scrubber) -> None:
    """Replace the cassette at `path` in one step. Its large parts are shared."""
    parts: dict[str, Any] = {}

    def share(kind: str, value: Any) -> str | None:
        if name := part_name(kind, value):
            parts[name] = value
        return name

    try:
        document = encode(_ready_to_write(transcript, scrubber), share)
        add_checks(document)
        text = emit(document)
        check_size(len(text.encode()))
        # A good cassette is never replaced by one that does not open.
        parse_transcript(text, lambda kind, name: parts[name])
        _store_parts(path, parts)
        replace_file(path, text, scratch=ignored_folder(path.parent / WORK_FOLDER))
        _store_parts(path, parts)  # Another process may have tidied one away while nothing referred to it.
    except (OSError, TypeError, ValueError) as error:
        kind = ErrorCassetteWrite if isinstance(error, OSError) else kind_of_error(error)
        raise kind(f"{shown(path)} cannot be saved: {error}. What was paid for is kept.") from None


def standalone_text(transcript: Transcript) -> str:
    """A transcript that was read from a cassette, as the text of one that refers to no shared part."""
    document = encode(replace(transcript, runs=fold_history(transcript.runs)))
    add_checks(document)
    return emit(document)


def _store_parts(cassette: Path, parts: dict[str, Any]) -> None:
    for name, value in parts.items():
        store_part(cassette, name, value)


def _ready_to_write(transcript: Transcript, scrubber: Scrubber) -> Transcript:
    """A copy without repeated history and without secrets."""

    def scrub(copy: Transcript) -> Transcript:
        runs = [scrub_run(run, scrubber) for run in copy.runs]
        functions = [scrub_function(call, scrubber) for call in copy.functions]
        http, toolsets = scrubber.data(copy.http), scrubber.data(copy.toolsets)
        return replace(copy, runs=runs, http=http, toolsets=toolsets, functions=functions)

    scrubbed = scrubber.until_stable(scrub, replace(transcript, runs=fold_history(transcript.runs)))
    return replace(scrubbed, owner=scrubber.data(scrubbed.owner))


def _plainer_cause(text: str) -> ValueError | None:
    """What is wrong with a file that did not open, where that is something a user would recognise."""
    version = re.search(r"^format: (\d{1,9})", text, re.MULTILINE)
    if not text.strip():
        return ValueError("it is empty")
    if line := first_conflict_line(text):
        return Conflicted(f"it has merge conflict markers, from line {line}")
    if version and int(version[1]) > FORMAT:
        return OtherFormat(
            f"it has format {version[1]}, and this version reads up to {FORMAT}. Upgrade agentroute-harness"
        )
    if re.search(r"^interactions:", text, re.MULTILINE):
        return OtherFormat("it is a vcrpy cassette. Convert it with `agentroute cassette import`")
    if (version or "format: ".startswith(text)) and not re.search(r"^end: true\s*$", text, re.MULTILINE):
        return ValueError("it is cut short (its last line, `end: true`, is missing)")
    return None
