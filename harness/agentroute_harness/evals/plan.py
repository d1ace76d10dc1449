"""What an eval run is to do at first: one job for each case, model and repeat."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..config import Config
from ..files import digest, safe_name
from .baseline.file import (
    BaselineFile,
    baseline_path,
    read_baseline,
    unclaimed_baselines,
    without_whole_digests,
)
from .baseline.renames import former_baseline, former_ids, under_new_ids
from .cases import Case
from .errors import ErrorSuite
from .job import Job, Setup, interim_name
from .labels.files import judge_results
from .results import Shard, SuiteResult
from .section import Section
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


def make_plan(suites: Iterable[Suite], selection: Selection, config: Config, *, mend: bool = False) -> Plan:
    """Choose the cases and setups to run, and read their baselines.

    A baseline that has merge conflict markers is refused, so that CI notices them. It is read with `mend`,
    and while recording, so that a merged agent can be gated before its run is accepted.
    """
    mend = mend or config.record != "none"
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
        stored = without_whole_digests(read_baseline(path, mend=mend), suite)
        for section in _sections(suite, selection, stored):
            _add_jobs(section, chosen, path.stem, config.cassettes)
            plan.sections.append(section)
    if not plan.sections:
        raise ErrorSuite(f"No suite's name, and no case's id or tag, contains {selection.keyword!r}.")
    plan.shard = _take_shard(plan.sections, *selection.shard) if selection.shard else None
    return plan


def setup_named(suite: Suite, asked: str) -> Setup:
    """What `--model NAME` or `--model AGENT=NAME` means for a suite."""
    agent, equals_sign, name = asked.rpartition("=")
    if equals_sign:
        return Setup(next(iter(suite.models), None), agent_model=(agent.strip(), name.strip()))
    # A name that the suite has a model for means that one, with its server and price.
    return next((setup for setup in own_setups(suite) if setup.name == name), Setup(name))


def own_setups(suite: Suite) -> list[Setup]:
    """What a suite runs on when no flag says otherwise."""
    return [Setup(model) for model in suite.models] or [Setup()]


def _sections(suite: Suite, selection: Selection, stored: BaselineFile) -> Iterator[Section]:
    asked = [setup_named(suite, name) for name in dict.fromkeys(selection.models)]
    setups = asked or own_setups(suite)
    keys = {setup.key for setup in setups}
    # A suite that has changed its model is gated against the one before.
    unclaimed = iter([] if asked else [key for key in stored.own if key not in keys])
    judges = judge_results(suite)
    for setup in setups:
        former_model = None if setup.key in stored.models else next(unclaimed, None)
        yield Section(
            suite,
            setup,
            repeats=selection.repeats or suite.repeats,
            baseline=stored.models.get(former_model or setup.key),
            former_model=former_model,
            is_own_model=not asked,
            judges=judges,
            has_spend_cap=selection.has_spend_cap,
        )


def _add_jobs(section: Section, chosen: Iterable[int], suite_folder: str, cassettes: Path) -> None:
    """Fill in `section.jobs`. A renamed case takes over its line and, until it is accepted, its old files."""
    suite = section.suite
    if section.baseline and (old_ids := former_ids(suite, section.baseline)):
        section.file_names = dict(_file_names(section, old_ids, cassettes))
        section.baseline = under_new_ids(section.baseline, old_ids)
    is_suite_renamed = suite_folder != safe_name(suite.name)
    for position in chosen:
        job = Job(suite, section.setup, position)
        name = section.file_names.get(job.case.id)
        if name or (is_suite_renamed and not job.cassette(cassettes).exists()):
            job = replace(job, former_name=(suite_folder, name or safe_name(job.case.id)))
        section.jobs[position] = [job, *(replace(job, repeat=at) for at in range(2, section.repeats + 1))]


def _file_names(section: Section, old_ids: dict[str, str], cassettes: Path) -> Iterator[tuple[str, str]]:
    """The id of each case that cannot use the files of that name yet, and the name that it uses instead."""
    cases, taken = section.suite.loaded_cases, set(old_ids.values())
    reused = {case.id for case in cases}.intersection(section.baseline or ())
    for position, case in enumerate(cases):
        if old_id := old_ids.get(case.id):
            # A file under the new id is the case's own, unless ids have passed from one case to another.
            own_file = Job(section.suite, section.setup, position).cassette(cassettes)
            if case.id in reused or old_id in reused or not own_file.exists():
                yield case.id, safe_name(old_id)
        elif case.id in taken:
            yield case.id, interim_name(case)


def _is_chosen(suite: Suite, case: Case, keyword: str | None) -> bool:
    return not keyword or any(
        keyword.casefold() in text.casefold() for text in (suite.name, case.id, *case.tags)
    )


def _take_shard(sections: list[Section], index: int, shards: int) -> Shard:
    """Drop the other shards' cases. A case's shard depends on its name alone, so new cases move no others."""
    whole = []
    for section in sections:
        cases = section.suite.loaded_cases
        whole.append((section.suite.name, section.setup.name, section.repeats))
        whole += [(cases[at].id, cases[at].fingerprint, at) for at in section.jobs]
        section.jobs = {
            at: jobs
            for at, jobs in section.jobs.items()
            if int(digest(f"{section.suite.name}\n{cases[at].id}"), 16) % shards == index - 1
        }
    return Shard(index, shards, digest(repr(whole)))
