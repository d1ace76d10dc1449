"""What the command and its workers say to each other. Every path is as the command's machine has it."""

from __future__ import annotations

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agentroute.usage import Usage

from ...cassettes.errors import ErrorCassette
from ...config import Mode
from ..results import Attempt
from .interface import RunOptions
from .project import Snapshot

Files = dict[Path, bytes | None]
"""The content of some files, in the order in which to write them. None stands for a file that is gone."""


# From the command, which sends tasks in lists, and None to stop a worker.


class Setup(NamedTuple):
    options: RunOptions
    processes: int
    snapshot: Snapshot | None
    """The project, for a worker that cannot see its disk."""


@dataclass(frozen=True, slots=True)
class Task:
    """A job, described so that a worker can make it again. Agents and checks do not pickle."""

    number: int
    suite: str
    model: str | int | None
    """A model's name, or its place among the suite's own."""
    fields: dict[str, Any]
    """The job's other fields, but for its position: the case is found by its id."""
    case_id: str
    fingerprint: str
    mode: Mode
    files: Files


class Land:
    """Begin no new call, and say `Landed` once none is in flight."""


class Answer(NamedTuple):
    value: Any


# From a worker.


class Ready:
    """It has imported the suites."""


class Refused(NamedTuple):
    reason: str


class Landed:
    """None of its calls is in flight, and it begins no more."""


class StopPaying(NamedTuple):
    """It could not write a reply, so no worker should pay for another."""

    error: ErrorCassette


class Charged(NamedTuple):
    task: int | None
    usage: Usage


class Wrote(NamedTuple):
    """What has changed among the files of a borrowed cassette."""

    files: Files
    appended: dict[Path, bytes]


class Returned(NamedTuple):
    cassette: Path


class Finished(NamedTuple):
    task: int
    attempt: Attempt


class Ended(NamedTuple):
    """Said on behalf of a worker that has gone. With no exit code, contact with its machine was lost."""

    code: int | None


# From a worker that then waits for an `Answer`.


class AskSpent:
    """May a call be paid for, and what has the whole run spent?"""


class AskFile(NamedTuple):
    path: Path


class Borrow(NamedTuple):
    """Lock this cassette for recording, and send its files."""

    cassette: Path


def pack(message: object) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
    return buffer.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A target may return its own kind of string, such as an enum, which only its process can name.
        return (str, (str.__str__(value),)) if isinstance(value, str) else NotImplemented
