"""What an eval run is to do at first: one job for each case, model and repeat."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agentroute.models.base import Model

from ..config import Config
from ..files import digest, safe_name
from ..secrets import Scrubber
from .baseline.file import OWN_MODELS, BaselineFile, Lines, baseline_path, read_baseline, unclaimed_baselines
from .baseline.renames import former_baseline, former_ids
from .cases import Case
from .errors import ErrorSuite
from .job import Job, model_name, setup_name
from .labels import judge_results
from .results import Attempt, CaseResult, JudgeResult, Shard, SuiteResult
from .row_data import column_use
from .suite import Gate, Suite


@dataclass(frozen=True, slots=True)
class Selection:
    """The command's flags that choose what to run."""

    keyword: str | None = None
    """Text to find in a suite's name, or a case's id or tags."""
    models: Sequence[str] = ()
    repeats: int | None = None
    shard: tuple[int, int] | None = None
    """Which, from 1, of how many."""
    has_spend_cap: bool = False


@dataclass(slots=True)
class Section:
    """One suite on one model."""

    suite: Suite
    model: str | Model | None
    repeats: int
    baseline: Lines | None
    jobs: dict[int, list[Job]] = field(default_factory=dict)
    """The repeats of each chosen case, by its position."""
    former_model: str | None = None
    """Whose section of the baseline it takes over."""
    is_own_model: bool = True
    """False for a model that --model asks for."""
    judges: list[JudgeResult] = field(default_factory=list)
    has_spend_cap: bool = False
    agent_model: tuple[str, str] | None = None
    variant: str | None = None
    candidate: str | None = None
    """In `agentroute compare`, the name that it was asked for by. None is what the suite runs today."""

    @property
    def model_name(self) -> str | None:
        return setup_name(self.model, self.agent_model, self.variant)

    @property
    def agent(self) -> str | None:
        """The one agent whose model is swapped, if there is one."""
        return self.agent_model[0] if self.agent_model else None

    def trying(self, name: str, *, is_variant: bool = False) -> Section:
        """The same cases on a candidate: a variant, or what --model may be given."""
        model, agent_model = (self.model, None) if is_variant else _asked_model(self.suite, name)
        variant = name if is_variant else None
        jobs = {
            position: [
                replace(job, model=model, agent_model=agent_model, variant=variant, former_name=None)
                for job in repeats
            ]
            for position, repeats in self.jobs.items()
        }
        return replace(self, model=model, agent_model=agent_model, variant=variant, jobs=jobs, candidate=name)

    @property
    def title(self) -> str:
        return f"{self.suite.name} on {self.model_name}" if self.model_name else self.suite.name

    def lines_in(self, stored: BaselineFile) -> Lines | None:
        """Its section of any version of its baseline. A changed model takes over that of the one before."""
        key = self.model_name or OWN_MODELS
        if key in stored.models or not self.is_own_model:
            return stored.models.get(key)
        return next((stored.models[own] for own in stored.own if own in stored.models), None)

    def folders(self, cassettes: Path) -> set[Path]:
        """Where its cassettes lie. There are two such folders only after the suite was renamed."""
        by_name = {jobs[0].former_name and jobs[0].former_name[0]: jobs[0] for jobs in self.jobs.values()}
        return {job.cassette(cassettes).parent for job in by_name.values()}

    def result(self, attempts: Mapping[Job, Attempt], positions: Iterable[int] | None = None) -> SuiteResult:
        """The result, not decided yet, of all the chosen cases or of some."""
        chosen = self.jobs if positions is None else positions
        cases = [self.case_result(at, [attempts[job] for job in self.jobs[at]]) for at in chosen]
        suite, name = self.suite, self.candidate or self.model_name
        size = len(suite.loaded_cases)
        return SuiteResult(
            suite.name,
            name,
            self.repeats,
            suite.gate,
            self.baseline,
            size,
            cases,
            self.judges,
            self.has_spend_cap,
            self.candidate,
        )

    def case_result(self, position: int, made: list[Attempt]) -> CaseResult:
        case = self.suite.loaded_cases[position]
        text, expected = made[0].case_texts or case.texts(Scrubber())
        columns = column_use(case.data) | {name: True for each in made for name in each.columns_read}
        return CaseResult(case.id, position, case.fingerprint, text, expected, list(case.tags), made, columns)


@dataclass(slots=True)
class Plan:
    """The sections of a run, and the baseline files that are not where their suites would have them."""

    sections: list[Section]
    shard: Shard | None = None
    former_baselines: dict[Suite, Path] = field(default_factory=dict)
    """For a suite that was renamed, its baseline under the old name."""
    abandoned: dict[Path, SuiteResult] = field(default_factory=dict)
    """Baseline files whose suite is gone, each as a result with every case missing."""

    @property
    def suites(self) -> list[Suite]:
        return list(dict.fromkeys(section.suite for section in self.sections))

    @property
    def jobs(self) -> list[Job]:
        return [job for section in self.sections for repeats in section.jobs.values() for job in repeats]

    def find_abandoned(self, folders: Iterable[Path]) -> None:
        """Note the baselines under `folders` whose suite is gone. Only for a plan of all that is in them."""
        for path, stored in unclaimed_baselines(folders, self.suites):
            if path.resolve() not in {former.resolve() for former in self.former_baselines.values()}:
                lines = next(iter(stored.models.values()))
                self.abandoned[path] = SuiteResult(path.stem, None, 1, Gate(), lines, 0, [])

    def move_renamed_cassettes(self, cassettes: Path) -> None:
        """Give the recordings of renamed suites and cases their new names, as the baseline now has them."""
        for section in self.sections:
            for job, *_ in section.jobs.values():
                if job.former_name:
                    old, new = job.cassette(cassettes), replace(job, former_name=None).cassette(cassettes)
                    for path in [old, *old.parent.glob(f"{glob.escape(old.stem)}+*.yaml")]:
                        if path.exists():
                            os.renames(path, new.with_name(new.stem + path.name.removeprefix(old.stem)))


def make_plan(suites: Iterable[Suite], selection: Selection, config: Config, *, mend: bool = False) -> Plan:
    """With `mend`, a baseline that has merge conflict markers is read rather than refused."""
    plan = Plan([])
    for suite in suites:
        chosen = [
            at for at, case in enumerate(suite.loaded_cases) if _is_chosen(suite, case, selection.keyword)
        ]
        if not chosen:
            continue
        path = baseline_path(suite)
        if not path.exists() and (former := former_baseline(suite, config.root)):
            path = plan.former_baselines[suite] = former
        judges = judge_results(suite)
        for section in _sections(suite, selection, read_baseline(path, mend=mend)):
            section.judges, section.has_spend_cap = judges, selection.has_spend_cap
            _add_jobs(section, chosen, path.stem, config.cassettes)
            plan.sections.append(section)
    if not plan.sections:
        raise ErrorSuite(f"No suite's name, and no case's id or tag, contains {selection.keyword!r}.")
    plan.shard = _take_shard(plan.sections, *selection.shard) if selection.shard else None
    return plan


def require_agent(agent: str | None, attempts: Iterable[Attempt]) -> None:
    """Refuse --model AGENT=NAME if no such agent ran, since it would have changed nothing."""
    if agent is not None and agent not in (ran := {run.agent for made in attempts for run in made.runs}):
        names = ", ".join(sorted(ran)) or "none"
        raise ErrorSuite(f"--model {agent}=...: no agent of that name ran. Those that did: {names}.")


def _sections(suite: Suite, selection: Selection, stored: BaselineFile) -> Iterator[Section]:
    asked = [_asked_model(suite, name) for name in dict.fromkeys(selection.models)]
    setups = asked or [(model, None) for model in suite.models] or [(None, None)]
    keys = [setup_name(model, agent_model, None) or OWN_MODELS for model, agent_model in setups]
    # A suite that has changed its model is gated against the one before.
    unclaimed = iter([] if asked else [key for key in stored.own if key not in keys])
    for (model, agent_model), key in zip(setups, keys, strict=True):
        former = None if key in stored.models else next(unclaimed, None)
        repeats, lines = selection.repeats or suite.repeats, stored.models.get(former or key)
        yield Section(
            suite, model, repeats, lines, former_model=former, is_own_model=not asked, agent_model=agent_model
        )


def _asked_model(suite: Suite, asked: str) -> tuple[str | Model | None, tuple[str, str] | None]:
    """What `--model NAME` or `--model AGENT=NAME` means: the model of all agents, and that of one."""
    agent, is_for_one, name = asked.rpartition("=")
    if is_for_one:
        return next(iter(suite.models), None), (agent.strip(), name.strip())
    # A name that the suite has a model for means that one, with its server and price.
    return next((model for model in suite.models if model_name(model) == name), name), None


def _add_jobs(section: Section, chosen: Iterable[int], suite_folder: str, cassettes: Path) -> None:
    """A renamed case takes over its line of the baseline and, until it is accepted, its old files."""
    suite, lines = section.suite, section.baseline or {}
    old_ids = former_ids(suite, lines)
    for new_id, old_id in old_ids.items():
        lines[new_id] = lines.pop(old_id)
    is_suite_renamed = suite_folder != safe_name(suite.name)
    for position in chosen:
        job = Job(suite, section.model, position, 1, agent_model=section.agent_model)
        if (is_suite_renamed or job.case.id in old_ids) and not job.cassette(cassettes).exists():
            old_id = old_ids.get(job.case.id, job.case.id)
            job = replace(job, former_name=(suite_folder, safe_name(old_id)))
        section.jobs[position] = [job, *(replace(job, repeat=at) for at in range(2, section.repeats + 1))]


def _is_chosen(suite: Suite, case: Case, keyword: str | None) -> bool:
    return not keyword or any(
        keyword.casefold() in text.casefold() for text in (suite.name, case.id, *case.tags)
    )


def _take_shard(sections: list[Section], index: int, shards: int) -> Shard:
    """Drop the other shards' cases. A case's shard depends on its name alone, so new cases move no others."""
    whole = []
    for section in sections:
        cases = section.suite.loaded_cases
        whole.append((section.suite.name, section.model_name, section.repeats))
        whole += [(cases[at].id, cases[at].fingerprint, at) for at in section.jobs]
        section.jobs = {
            at: jobs
            for at, jobs in section.jobs.items()
            if int(digest(f"{section.suite.name}\n{cases[at].id}"), 16) % shards == index - 1
        }
    return Shard(index, shards, digest(repr(whole)))
