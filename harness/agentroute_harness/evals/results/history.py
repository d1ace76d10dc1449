"""What a result carries from git, so that it can be rendered later with no repository."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...transcript.view import TracedRun


@dataclass(slots=True)
class EarlierSample:
    """The recording of a changed case that its baseline saw, or the reason that it cannot be shown."""

    runs: list[TracedRun] = field(default_factory=list)
    passed: bool | None = None
    """How the baseline graded it. None when the baseline does not say."""
    failed_checks: list[str] = field(default_factory=list)
    commit: str | None = None
    """Where it was found. None for a cassette that is still on disk."""
    problem: str | None = None


@dataclass(slots=True)
class BaselineVersion:
    """One model's section of a baseline, as one commit left it."""

    commit: str
    age: int
    """How many later commits changed the file."""
    date: str
    subject: str
    cases: int
    pass_rate: float
    cost_per_case: float | None


@dataclass(slots=True)
class History:
    """The latest versions of a baseline, oldest first."""

    versions: list[BaselineVersion] = field(default_factory=list)
    problem: str | None = None
    """Why there are none, or why older ones may be missing."""
