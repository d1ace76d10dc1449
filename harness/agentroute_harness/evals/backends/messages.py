"""What a coordinator and its workers say to each other."""

from __future__ import annotations

import io
import os
import pickle
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from agentroute.usage import Usage

from ...config import Mode
from ..executors import RunOptions, Workers
from ..plan import Job
from ..results import Attempt
from .recordings import Change

JobName = tuple[str, str | int | None, str, dict[str, Any]]
Files = dict[Path, bytes | None]
"""By their paths on the coordinator's machine. None stands for a folder."""
Extent = Literal["itself", "listing", "code"]
"""How much of a folder is wanted: none of its files, its own files, or all the code below it."""


def name_of(job: Job) -> JobName:
    model = job.model if isinstance(job.model, str | None) else list(job.suite.models).index(job.model)
    rest = {each.name: getattr(job, each.name) for each in fields(job) if each.name not in ("suite", "model")}
    return job.suite.name, model, job.case.id, rest


# From the coordinator, which also sends lists of tasks.


@dataclass(frozen=True, slots=True)
class Source:
    """What a process needs to make the run's jobs for itself, since agents and checks do not pickle."""

    paths: list[Path]
    cwd: Path
    import_path: list[str]
    """sys.path, before any suite was imported."""

    @classmethod
    def of(cls, workers: Workers) -> Source:
        paths = [Path(os.path.abspath(workers.cwd / path)) for path in workers.paths]
        return cls(paths, workers.cwd, workers.import_path)


@dataclass(frozen=True, slots=True)
class Shipment:
    """The start of a copy of the project, for a worker that cannot see its disk."""

    files: Files
    modules: dict[str, list[Path]]
    """Where each of the project's top-level modules is."""


@dataclass(frozen=True, slots=True)
class Setup:
    source: Source
    options: RunOptions
    ledger: Path | None = None
    shipment: Shipment | None = None


@dataclass(frozen=True, slots=True)
class Task:
    number: int
    job: JobName
    fingerprint: str
    mode: Mode
    renewed_after: float | None
    recordings: list[Change]


@dataclass(frozen=True, slots=True)
class Answer:
    value: Any


# From a worker. Whatever runs its process reports the first two for it.


class Started:
    pass


@dataclass(frozen=True, slots=True)
class Ended:
    code: int | None
    """The process's exit code, or None if contact with its machine was lost."""


class Ready:
    pass


@dataclass(frozen=True, slots=True)
class Refused:
    """The suite cannot be run."""

    reason: str


@dataclass(frozen=True, slots=True)
class Charged:
    number: int
    usage: Usage


@dataclass(frozen=True, slots=True)
class Recorded:
    number: int
    changes: list[Change]


@dataclass(frozen=True, slots=True)
class Finished:
    number: int
    attempt: Attempt
    changes: list[Change]


class AskSpent:
    pass


@dataclass(frozen=True, slots=True)
class AskFiles:
    path: Path
    extent: Extent


def pack(message: object) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
    return buffer.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A target may return its own kind of string, such as an enum, which only its process can name.
        return (str, (str.__str__(value),)) if isinstance(value, str) else NotImplemented
