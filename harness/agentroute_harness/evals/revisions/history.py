"""Adding what git knows to a result: each baseline's history, and how the changed cases used to go."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from statistics import fmean

from ...cassettes.causes import total_cost
from ...config import Config
from ...git import Commit, ErrorGit, Repository
from ..baseline.entry import BaselineCase
from ..baseline.file import BaselineFile, Lines, baseline_path, parse_baseline
from ..plan import Plan
from ..results import CaseResult, RunResult, SuiteResult
from ..results.history import BaselineVersion, EarlierSample, History
from ..section import Section
from .earlier import SHORT_ID, Search, find_in_git, find_nearby

_MOST_VERSIONS = 20
_LEAST_VERSIONS = 4
_ENOUGH_BYTES = 8 * 2**20
"""Of a large baseline fewer versions are read, since each takes a while to parse."""
_SHALLOW = "This clone lacks older commits. In CI, give the checkout step fetch-depth: 0."

_Versions = list[tuple[Commit, Lines]]
"""One section of a baseline in each commit that changed the file, newest first. It may be empty in some."""


def add_history(run: RunResult, plan: Plan, config: Config) -> None:
    """Fill in `history` and `earlier`. Whatever git cannot give is noted there, and is never an error."""
    repository = cache(lambda: Repository(config.root))
    committed = cache(lambda path: _committed_baselines(repository(), path))
    for section, suite in zip(plan.sections, run.suites, strict=False):
        if suite.baseline is None:
            continue
        searches = [
            Search(
                case, line, [job.cassette(config.cassettes).resolve() for job in section.jobs[case.position]]
            )
            for case, line in _changed_cases(run, suite)
        ]
        searches = [search for search in searches if not find_nearby(search, is_fresh=run.is_fresh)]
        try:
            path = plan.former_baselines.get(section.suite) or baseline_path(section.suite)
            versions = _versions_of(section, committed(path.resolve()))
            hint = _SHALLOW if repository().is_shallow() else None
            suite.history = _history(versions, hint)
            accepted_in = partial(_commit_with, versions)
            find_in_git(repository(), searches, accepted_in, run.against.revision if run.against else "HEAD")
            problem = f"The recording that the baseline saw is not in git. {hint or 'Was it committed?'}"
        except ErrorGit as error:
            problem = _without_git(error)
            suite.history = suite.history or History(problem=problem)
        for search in searches:
            search.case.earlier = search.case.earlier or EarlierSample(problem=problem)


def _changed_cases(run: RunResult, suite: SuiteResult) -> list[tuple[CaseResult, BaselineCase]]:
    """Each with the line to compare it with. For a break that was accepted, that is the line from before."""
    diffs = [diff for diff in run.against.suites if diff.title == suite.title] if run.against else []
    accepted = {case.id: case.line for diff in diffs for case in diff.broken}
    changed = []
    for case in suite.cases:
        if line := accepted.get(case.id):
            changed.append((case, line))
        elif case.baseline and _has_changed(case, suite):
            changed.append((case, case.baseline))
    return changed


def _has_changed(case: CaseResult, suite: SuiteResult) -> bool:
    if case.change in ("broken", "fixed", "noise") or case.critical_failure:
        return True
    if case.decision == "undecided":
        return bool(case.wanted) and case.passes < len(case.attempts)
    comparison = suite.comparison
    return comparison is not None and case.id in (*comparison.cost_movers, *comparison.turn_movers)


def _committed_baselines(repository: Repository, path: Path) -> list[tuple[Commit, BaselineFile]]:
    found: list[tuple[Commit, BaselineFile]] = []
    size = 0
    for commit in repository.log([path], _MOST_VERSIONS):
        if size > _ENOUGH_BYTES and len(found) >= _LEAST_VERSIONS:
            break
        if blob := repository.blobs(commit.id, [path]).get(path):
            size += blob.size
            with suppress(ValueError):  # Such as a version that was committed with conflict markers.
                found.append((commit, parse_baseline(repository.text(blob))))
    return found


def _versions_of(section: Section, files: list[tuple[Commit, BaselineFile]]) -> _Versions:
    return [(commit, section.lines_in(stored) or {}) for commit, stored in files]


def _commit_with(versions: _Versions, case_id: str, line: BaselineCase) -> str | None:
    """The latest commit that changed the baseline and left this very line in it."""
    return next((commit.id for commit, lines in versions if lines.get(case_id) == line), None)


def _history(versions: _Versions, hint: str | None) -> History:
    if not any(lines for _, lines in versions):
        return History(problem="The baseline has not been committed yet.")
    history, before = History(problem=hint), None
    for age, (commit, lines) in reversed(list(enumerate(versions))):
        if lines and lines != before:  # The commit may have changed only another model's section.
            history.versions.append(_version(commit, age, lines))
        before = lines
    return history


def _version(commit: Commit, age: int, lines: Lines) -> BaselineVersion:
    cost = total_cost(line.cost for line in lines.values())
    return BaselineVersion(
        commit.id[:SHORT_ID],
        age,
        commit.date,
        commit.subject,
        cases=len(lines),
        pass_rate=round(fmean(line.rate for line in lines.values()), 12),
        cost_per_case=None if cost is None else round(cost / len(lines), 12),
    )


def _without_git(error: ErrorGit) -> str:
    if "not a git repository" in str(error):
        return "The project is not in a git repository, which is where earlier versions are read from."
    return f"Earlier versions are read from git, and {str(error).splitlines()[0]}"
