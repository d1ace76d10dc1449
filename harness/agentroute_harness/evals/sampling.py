"""Deciding which jobs to run next, so that the samples go where the doubt is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from ..cassettes.files.bundles import delete_cassette
from ..cassettes.files.owners import FURTHER_MARK
from ..config import Mode
from .gate.weighing import Weighing
from .job import Job
from .results import Attempt, CaseResult
from .section import Section

RunJobs = Callable[[Sequence[Job]], Mapping[Job, Attempt]]
"""Runs one round of jobs."""


class Sampler:
    """Follows some or all of one section's cases through one run, from their first attempts on.

    Each `jobs_` method names the next round, and `add` takes its attempts. `result` grows with them.
    """

    def __init__(
        self,
        section: Section,
        first: Mapping[Job, Attempt],
        cassettes: Path,
        mode: Mode,
        *,
        positions: Iterable[int] | None = None,
        is_shard: bool = False,
    ) -> None:
        self.section = section
        self.result = section.result(first, positions)
        self._cassettes = cassettes
        self._mode = mode
        self._cases = {case.id: case for case in self.result.cases}
        self._weighing = Weighing(self.result, is_shard=is_shard)
        self._needed = {case.id: section.repeats for case in self.result.cases}
        """By case id, how many of its samples the verdict rests on."""
        self._stale: set[str] = set()
        """The cases of which an optional sample did not replay."""

    def jobs_for_verdict(self) -> list[Job]:
        """The samples that the gate needs. A replay takes only those that were recorded."""
        jobs: list[Job] = []
        for case_id, more in self._weighing.wanted().items():
            case = self._cases[case_id]
            wanted = self._next_jobs(case, more)
            if self._mode == "none" and case.attempts[0].calls_a_model:
                wanted = list(takewhile(self._is_recorded, wanted))
            self._needed[case_id] = len(case.attempts) + len(wanted)
            jobs += wanted
        return jobs

    def jobs_on_file(self) -> list[Job]:
        """Further samples that are recorded, though this run's verdict did not ask for them.

        A merge of shards may ask for them, `--accept` counts them, and a Critical check holds in each.
        """
        if self._mode == "all" or not self._on_file:
            return []
        # Those of a case that was just recorded again are from before the change.
        cases = (case for case in self.result.cases if not _was_paid_for(case) and case.id not in self._stale)
        return [job for case in cases for job in self._next_jobs(case, 1) if self._is_recorded(job)]

    def jobs_for_baseline(self) -> list[Job]:
        """The samples that fill the baseline up to what the gate aims for."""
        wanted = self._weighing.wanted_to_accept()
        return [
            job for case_id, more in wanted.items() for job in self._next_jobs(self._cases[case_id], more)
        ]

    def add(self, job: Job, attempt: Attempt, *, is_optional: bool = False) -> None:
        """Take an attempt. An optional one that has no verdict is left out."""
        if is_optional and not attempt.has_verdict:
            self._stale.add(job.case.id)
        else:
            self._cases[job.case.id].attempts.append(attempt)

    def price_of(self, job: Job) -> tuple[int, float | None]:
        return self._cases[job.case.id].price_of(1)

    def delete_further_samples(self, *, keep_needed: bool) -> None:
        """Leave one recording of each repeat and, with `keep_needed`, those that the verdict rests on."""
        if not (on_file := self._list_further_samples()):
            return
        cases_to_tidy: set[str] = set()
        kept: set[str] = set()
        for case in self.result.cases:
            first = self.section.jobs[case.position][0]
            # The whole suite's verdict may rest on samples that a run of some cases does not ask for.
            if keep_needed and self.result.is_partial and not _was_paid_for(case):
                continue
            cases_to_tidy.add(first.cassette(self._cassettes).stem)
            if keep_needed:
                needed = len(case.attempts) if case.critical_failure else self._needed[case.id]
                further = range(1, needed - self.section.repeats + 1)
                kept.update(first.further_sample(at).cassette(self._cassettes).name for at in further)
        for name, path in on_file.items():
            if name not in kept and name.rpartition(FURTHER_MARK)[0] in cases_to_tidy:
                delete_cassette(path, up_to=self._cassettes)

    def _next_jobs(self, case: CaseResult, more: int) -> list[Job]:
        if case.is_cut_short:
            return []
        first, taken = self.section.jobs[case.position][0], len(case.attempts) - self.section.repeats
        return [first.further_sample(number) for number in range(taken + 1, taken + more + 1)]

    def _is_recorded(self, job: Job) -> bool:
        return job.cassette(self._cassettes).name in self._on_file

    @cached_property
    def _on_file(self) -> dict[str, Path]:
        return self._list_further_samples()

    def _list_further_samples(self) -> dict[str, Path]:
        folders = self.section.folders(self._cassettes)
        return {path.name: path for folder in folders for path in folder.glob(f"*{FURTHER_MARK}*.yaml")}


def sample_for_verdict(samplers: Sequence[Sampler], run: RunJobs, replay: RunJobs) -> None:
    """Run rounds until the gate has what it needs of every section, or can get no more.

    `run` may record, if the command does. `replay` never pays.
    """
    sample(samplers, Sampler.jobs_for_verdict, run)
    sample(samplers, Sampler.jobs_on_file, replay, is_optional=True)


def sample(
    samplers: Sequence[Sampler],
    next_jobs: Callable[[Sampler], list[Job]],
    run_jobs: RunJobs,
    *,
    is_optional: bool = False,
) -> None:
    """Run the rounds that `next_jobs` names, until it names no job."""
    while askers := {job: sampler for sampler in samplers for job in next_jobs(sampler)}:
        attempts = run_jobs(list(askers))
        for job, sampler in askers.items():
            sampler.add(job, attempts[job], is_optional=is_optional)
        samplers = list(dict.fromkeys(askers.values()))


def _was_paid_for(case: CaseResult) -> bool:
    return case.attempts[0].spent.model_calls > 0
