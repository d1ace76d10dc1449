"""What an eval run is to do: one job for each case, model and repeat."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentroute.models.base import Model
from agentroute.models.resolve import resolve_model

from ..cassettes.files.owners import EVAL_OWNER
from ..files import digest, safe_name
from ..secrets import Scrubber
from .baseline import OWN_MODELS, read_baseline
from .cases import Case
from .errors import ErrorSuite
from .results import Attempt, BaselineCase, CaseResult, Shard, SuiteResult
from .suite import Suite

CASSETTE_FOLDER = "evals"


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    suite: Suite
    model: str | Model | None
    position: int
    repeat: int
    """From 1."""

    @property
    def case(self) -> Case:
        return self.suite.loaded_cases[self.position]

    @property
    def owner(self) -> str:
        return f"{EVAL_OWNER}{self.suite.name}: {self.case.id}"

    def cassette(self, cassettes: Path) -> Path:
        folder = f"{CASSETTE_FOLDER}/{safe_name(self.suite.name)}/{_model_folder(self.model)}"
        # A safe name holds no "+", so a repeat's file is never another case's.
        repeat = f"+{self.repeat}" if self.repeat > 1 else ""
        return cassettes / f"{folder}/{safe_name(self.case.id)}{repeat}.yaml"


@dataclass(frozen=True, slots=True)
class Selection:
    keyword: str | None = None
    """Text to find in a suite's name, or a case's id or tags."""
    models: Sequence[str] = ()
    repeats: int | None = None
    shard: tuple[int, int] | None = None
    """Which, from 1, of how many."""


@dataclass(slots=True)
class Section:
    """One suite on one model."""

    suite: Suite
    model: str | Model | None
    repeats: int
    baseline: dict[str, BaselineCase] | None
    jobs: dict[int, list[Job]] = field(default_factory=dict)
    """The repeats of each chosen case, by its position."""
    former_model: str | None = None
    """Whose section of the baseline it takes over."""

    def result(self, attempts: Mapping[Job, Attempt], positions: Iterable[int] | None = None) -> SuiteResult:
        """The result, not decided yet, of all the chosen cases or of some."""
        cases = []
        for position in self.jobs if positions is None else positions:
            case = self.suite.loaded_cases[position]
            made = [attempts[job] for job in self.jobs[position]]
            text, expected = made[0].case_texts or case.texts(Scrubber())
            cases.append(
                CaseResult(case.id, position, case.fingerprint, text, expected, list(case.tags), made)
            )
        suite = self.suite
        return SuiteResult(
            suite.name,
            model_name(self.model),
            self.repeats,
            suite.gate,
            self.baseline,
            len(suite.loaded_cases),
            cases,
        )


@dataclass(slots=True)
class Plan:
    sections: list[Section]
    shard: Shard | None = None
    abandoned: dict[Path, SuiteResult] = field(default_factory=dict)
    """Baseline files whose suite is gone, each as a result with every case missing."""

    @property
    def jobs(self) -> list[Job]:
        return [job for section in self.sections for repeats in section.jobs.values() for job in repeats]


def make_plan(suites: Iterable[Suite], selection: Selection) -> Plan:
    sections: list[Section] = []
    for suite in suites:
        chosen = [
            at for at, case in enumerate(suite.loaded_cases) if _is_chosen(suite, case, selection.keyword)
        ]
        if not chosen:
            continue
        stored, repeats = read_baseline(suite), selection.repeats or suite.repeats
        baseline = stored.models
        # A name that the suite has a model for means that one, with its server and price.
        own = {model_name(model): model for model in suite.models}
        models: list[str | Model | None] = [
            own.get(name, name) for name in dict.fromkeys(selection.models)
        ] or list(suite.models)
        keys = [model_name(model) or OWN_MODELS for model in models or [None]]
        # A suite that has changed its model is gated against the one before.
        unclaimed = iter([] if selection.models else [key for key in stored.own if key not in keys])
        for model, key in zip(models or [None], keys, strict=True):
            jobs = {at: [Job(suite, model, at, repeat) for repeat in range(1, repeats + 1)] for at in chosen}
            former = None if key in baseline else next(unclaimed, None)
            sections.append(Section(suite, model, repeats, baseline.get(former or key), jobs, former))
    if not sections:
        raise ErrorSuite(f"No suite's name, and no case's id or tag, contains {selection.keyword!r}.")
    return Plan(sections, _take_shard(sections, *selection.shard) if selection.shard else None)


def model_name(model: str | Model | None) -> str | None:
    return None if model is None else resolve_model(model).name


def _model_folder(model: str | Model | None) -> str:
    return safe_name(model_name(model) or OWN_MODELS)


def _is_chosen(suite: Suite, case: Case, keyword: str | None) -> bool:
    return not keyword or any(
        keyword.casefold() in text.casefold() for text in (suite.name, case.id, *case.tags)
    )


def _take_shard(sections: list[Section], index: int, shards: int) -> Shard:
    """Drop the other shards' cases. A case's shard depends on its name alone, so new cases move no others."""
    whole = []
    for section in sections:
        cases = section.suite.loaded_cases
        whole.append((section.suite.name, model_name(section.model), section.repeats))
        whole += [(cases[at].id, cases[at].fingerprint, at) for at in section.jobs]
        section.jobs = {
            at: jobs
            for at, jobs in section.jobs.items()
            if int(digest(f"{section.suite.name}\n{cases[at].id}"), 16) % shards == index - 1
        }
    return Shard(index, shards, digest(repr(whole)))
