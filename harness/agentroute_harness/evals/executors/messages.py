"""What the command and its workers say to each other. Every path is as the command's machine has it."""

from __future__ import annotations

import io
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from agentroute.usage import Usage

from ...cassettes.errors import ErrorCassette
from ...config import Mode
from ..job import Job, Setup
from ..results import Attempt
from ..suite import Suite

Files = dict[Path, bytes | None]
"""The content of some files, in the order in which to write them. None stands for a file that is gone."""


# From the command. It sends a `workplace.Begin` first, then tasks in lists, and None to stop a worker.


@dataclass(frozen=True, slots=True)
class Task:
    """A job, described so that a worker can make it again. Agents and checks do not pickle."""

    number: int
    suite: str
    case_id: str
    case_digest: str
    setup: Setup
    """Without its model, if that is one of the suite's own, which need not pickle."""
    own_model: int | None
    """The place of such a model among the suite's."""
    repeat: int
    further: int
    former_name: tuple[str, str] | None
    mode: Mode
    files: Files

    @classmethod
    def of(cls, number: int, job: Job, mode: Mode, files: Files) -> Task:
        setup, own_model = job.setup, None
        if setup.model is not None and not isinstance(setup.model, str):
            own_model = list(job.suite.models).index(setup.model)
            setup = replace(setup, model=None)
        names = job.suite.name, job.case.id, job.case.whole_digest
        return cls(number, *names, setup, own_model, job.repeat, job.further, job.former_name, mode, files)

    def job(self, suite: Suite, position: int) -> Job:
        """The job again, given the worker's own copy of its suite and where the case is in that."""
        setup = self.setup
        if self.own_model is not None:
            setup = replace(setup, model=suite.models[self.own_model])
        return Job(suite, setup, position, self.repeat, self.further, self.former_name)


class Land:
    """Begin no new call, and say `Landed` once none is in flight."""


class Orphaned(Land):
    """Said on behalf of a command that has gone: land, and expect no answer to any question."""


class Answer(NamedTuple):
    """The reply to a question. An exception is for the worker to raise."""

    value: Any


# From a worker.


class Ready:
    """It has imported the suites."""


class Refused(NamedTuple):
    """The suites cannot be run here, which ends the command as bad input does."""

    reason: str


class Landed:
    """None of its calls is in flight, and it begins no more."""


class StopPaying(NamedTuple):
    """It could not write a reply, so no worker should pay for another."""

    error: ErrorCassette


class Charged(NamedTuple):
    """A call was paid for."""

    task: int | None
    usage: Usage


class Wrote(NamedTuple):
    """What has changed among the files of a borrowed cassette."""

    files: Files
    appended: dict[Path, bytes]


class Returned(NamedTuple):
    """A borrowed cassette can be unlocked."""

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
    """Send the content of a file that the snapshot left for later."""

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
