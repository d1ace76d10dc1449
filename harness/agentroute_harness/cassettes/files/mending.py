"""Opening a cassette in order to record into it, which mends a merge conflict or a missing shared part."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...conflicts import conflict_sides
from ...files import MAX_FILE_BYTES, checked_bytes, read_text
from ...secrets import Scrubber
from ...transcript.contents import every_run
from ...transcript.model import (
    RequestDelta,
    Transcript,
)
from ..errors import ErrorCassette
from ..order import move_to_later_batches
from .checksums import true_turns
from .shared import MissingPart, part_name, read_part, stand_in
from .storage import Conflicted, parse_transcript, unreadable
from .yaml_style import parse

__tracebackhide__ = True


@dataclass
class Found:
    """What a cassette's file offers to one recording."""

    transcript: Transcript | None = None
    needs_saving: bool = False
    """Whether the file must be written again even if every call is answered from it."""
    missing_parts: set[str] = field(default_factory=set)
    """The shared parts that `transcript` has only stand-ins for. A stand-in matches no request."""

    def restore_parts(self, request: RequestDelta, scrubber: Scrubber) -> None:
        """Before a live request is matched, take from it any missing part that has the same content."""
        if not self.missing_parts or self.transcript is None:
            return
        offered = [(kind, getattr(request.config, kind)) for kind in ("instructions", "tools", "output")]
        offered += [("message", each) for each in request.added if each["role"] in ("system", "developer")]
        for kind, live in offered:
            value = scrubber.data(live)
            name = part_name(kind, value)
            if name and name in self.missing_parts:
                self.missing_parts.remove(name)
                self.needs_saving = True
                for run in every_run(self.transcript):
                    for turn in run.turns:
                        _put_back(turn.request, kind, stand_in(name), value)


def _put_back(request: RequestDelta, kind: str, placeholder: Any, value: Any) -> None:
    if kind == "message":
        request.added = [value if message == placeholder else message for message in request.added]
    elif getattr(request.config, kind) == placeholder:
        setattr(request.config, kind, value)


def read_for_recording(path: Path, *, matches_exactly: bool) -> Found:
    """Like `read_transcript`, but keep all that can be kept of a file that a replay would refuse.

    `matches_exactly` is false under `ignore` patterns. A missing part is then still an error, since nothing
    could tell whether the recording fits.
    """
    found = Found()

    def part_or_stand_in(kind: str, name: str) -> Any:
        try:
            return read_part(path, kind, name)
        except MissingPart:
            if not matches_exactly:
                raise
            found.missing_parts.add(name)
            return stand_in(name)

    try:
        text = read_text(path)
        try:
            found.transcript = parse_transcript(text, part_or_stand_in)
        except Conflicted:
            found.transcript, found.needs_saving = Transcript(), True
            for side in _unmerged_versions(path) or conflict_sides(text):
                with suppress(ValueError, LookupError):  # Git may have mixed this side into nonsense.
                    _add_side(
                        found.transcript, parse_transcript(side, part_or_stand_in), true_turns(parse(side))
                    )
    except FileNotFoundError:
        pass
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    return found


def read_to_take_over(path: Path) -> Transcript | None:
    """What a cassette under an old name offers, also in a merge conflict. None if it cannot be read."""
    try:
        return read_for_recording(path, matches_exactly=False).transcript
    except ErrorCassette:
        return None


def refuse_if_out_of_reach(paths: Iterable[Path]) -> None:
    """Raise if one of these cassettes, which might spare a call, is sound but cannot be read here.

    That is so for a Git LFS pointer, or a cassette whose shared part is one.
    """
    for path in paths:
        try:
            read_for_recording(path, matches_exactly=False)
        except ErrorCassette as error:
            if not error.is_recordable:
                error.args = (f"This may be recorded under an earlier name, but {error}",)
                raise


def _unmerged_versions(path: Path) -> list[str]:
    """Our version of the file and theirs, which git has for as long as the merge is unfinished."""
    versions = []
    for stage in (2, 3):
        command = ["git", "cat-file", "--filters", f":{stage}:./{path.name}"]
        with (
            suppress(OSError, ValueError),
            subprocess.Popen(
                command, cwd=path.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as git,
        ):
            assert git.stdout
            content = checked_bytes(git.stdout.read(MAX_FILE_BYTES + 1))
            if git.wait() == 0:
                versions.append(content.decode("utf-8-sig"))
    return versions


def _add_side(merged: Transcript, side: Transcript, turns_kept: list[int]) -> None:
    """Add to `merged` what one side of a conflict truly recorded, and `merged` lacks."""
    for run, kept in zip(side.runs, turns_kept, strict=True):
        del run.turns[kept:]
    runs = [run for run in side.runs if run.turns and all(run.turns != other.turns for other in merged.runs)]
    http = [exchange for exchange in side.http if exchange not in merged.http]
    known = {(call.name, call.recorded_at) for call in merged.functions}
    functions = [call for call in side.functions if (call.name, call.recorded_at) not in known]
    added = Transcript(runs, http, functions=functions, deadlines=side.deadlines, work=side.work)
    move_to_later_batches(added, after=merged)
    merged.runs += runs
    merged.http += http
    merged.functions += functions
    merged.deadlines += side.deadlines
    merged.work += side.work
    merged.toolsets = side.toolsets | merged.toolsets
    merged.owner = merged.owner or side.owner
