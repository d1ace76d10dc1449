"""One suite on one setup: its jobs, its part of the baseline, and the result that its attempts make."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..secrets import Scrubber
from .baseline.file import BaselineFile, Lines, without_whole_digests
from .job import Job, Setup
from .results import Attempt, CaseResult, JudgeResult, SuiteResult
from .row_data import column_use
from .suite import Suite


@dataclass(slots=True)
class Section:
    """One suite on one setup, which has a section of its own in the baseline and a row in the reports.

    `make_plan` makes one for each, and it lasts for the run.
    """

    suite: Suite
    setup: Setup
    repeats: int
    baseline: Lines | None
    jobs: dict[int, list[Job]] = field(default_factory=dict)
    """The repeats of each chosen case, by its position."""
    former_model: str | None = None
    """After the suite has changed its model, the one whose section of the baseline this takes over."""
    file_names: dict[str, str] = field(default_factory=dict)
    """By id, chosen or not, each case whose recordings lie under another name until a rename is accepted."""
    is_own_model: bool = True
    """False for a model that --model asks for."""
    judges: list[JudgeResult] = field(default_factory=list)
    has_spend_cap: bool = False
    candidate: str | None = None
    """In `agentroute compare`, the name that it was asked for by. None is what the suite runs today."""

    @property
    def title(self) -> str:
        return f"{self.suite.name} on {self.setup.name}" if self.setup.name else self.suite.name

    def as_candidate(self, name: str, setup: Setup) -> Section:
        """The same cases on another setup."""
        jobs = {
            position: [replace(job, setup=setup, former_name=None) for job in repeats]
            for position, repeats in self.jobs.items()
        }
        return replace(self, setup=setup, jobs=jobs, candidate=name)

    def lines_in(self, stored: BaselineFile) -> Lines | None:
        """Its lines in any version of its baseline. A changed model takes over those of the one before."""
        stored = without_whole_digests(stored, self.suite)
        if self.setup.key in stored.models or not self.is_own_model:
            return stored.models.get(self.setup.key)
        return next((stored.models[own] for own in stored.own if own in stored.models), None)

    def folders(self, cassettes: Path) -> set[Path]:
        """Where its cassettes lie. There are two such folders only after the suite was renamed."""
        # Working out a path is slow, so it is done for one job of each kind.
        one_of_each = {job.former_name[0] if job.former_name else None: job for job, *_ in self.jobs.values()}
        return {job.cassette(cassettes).parent for job in one_of_each.values()}

    def result(self, attempts: Mapping[Job, Attempt], positions: Iterable[int] | None = None) -> SuiteResult:
        """The result, not decided yet, of the cases at `positions`, or else of all that were chosen."""
        chosen = self.jobs if positions is None else positions
        return SuiteResult(
            name=self.suite.name,
            model=self.candidate or self.setup.name,
            repeats=self.repeats,
            gate=self.suite.gate,
            baseline=self.baseline,
            size=len(self.suite.loaded_cases),
            cases=[self.case_result(at, [attempts[job] for job in self.jobs[at]]) for at in chosen],
            judges=self.judges,
            has_spend_cap=self.has_spend_cap,
            candidate=self.candidate,
            swapped_agent=self.setup.agent_model[0] if self.setup.agent_model else None,
        )

    def case_result(self, position: int, attempts: list[Attempt]) -> CaseResult:
        case = self.suite.loaded_cases[position]
        text, expected = attempts[0].case_texts or case.texts(Scrubber())
        columns = column_use(case.data) | {name: True for each in attempts for name in each.columns_read}
        tags = list(case.tags)
        return CaseResult(case.id, position, case.fingerprint, text, expected, tags, attempts, columns)
