"""`--against`: what the baselines have accepted since a git revision.

The gate compares a run with the baseline as it is now, so it passes a drop that was accepted on the branch.
This sets the baseline itself beside the earlier one. It needs no model call.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from ...files import shown
from ...git import ErrorGit, Repository, commit_named
from ...text import count, money
from ..baseline.entry import BaselineCase
from ..baseline.file import BaselineFile, Lines, baseline_path, parse_baseline, read_baseline
from ..baseline.renames import former_ids, under_new_ids
from ..errors import ErrorSuite
from ..gate.comparison import shift
from ..gate.rules import exceeds, is_past, rise
from ..plan import Plan
from ..results import AcceptedBreak, Against, BaselineDiff, CheckChange, Shift
from ..statistics import paired_p_value
from ..suite import Gate


class Revision:
    """A commit of the project's repository, under the name that the user knows it by."""

    def __init__(self, name: str, commit: str, root: Path) -> None:
        self.name = name
        self._commit = commit
        self._root = root

    @classmethod
    def named(cls, name: str, root: Path) -> Revision:
        if commit := commit_named(name, root):
            return cls(name, commit, root)
        raise ErrorSuite(f"--against {name}: that is no revision of a git repository at {shown(root)}.")

    @classmethod
    def of_pull_request(cls, base: str, root: Path) -> Revision | None:
        """The branch `base` as GitHub checks a pull request out: the first parent of a merge, or a ref."""
        names = [f"origin/{base}", base]
        if os.environ.get("GITHUB_REF", "").endswith("/merge") and commit_named("HEAD^2", root):
            names.insert(0, "HEAD^1")
        commit = next(filter(None, (commit_named(name, root) for name in names)), None)
        return cls(base, commit, root) if commit else None

    def baselines_in(self, folder: Path) -> dict[Path, BaselineFile]:
        """The baselines that lay under `folder` at this revision."""
        found = {}
        with suppress(ErrorGit):  # The folder may lie outside the repository.
            repository = Repository(self._root)
            for path, blob in repository.blobs(self._commit, [folder]).items():
                if path.suffix == ".json" and path.parent.name == "baselines":
                    with suppress(ValueError):  # It may be a file of the user's own.
                        found[path] = parse_baseline(repository.text(blob))
        return found


def compare_in_pull_request(root: Path, plan: Plan, whole_folders: Iterable[Path]) -> Against | None:
    """Compare with the branch that a pull request goes into, if GitHub Actions is running one."""
    base = os.environ.get("GITHUB_BASE_REF")
    if not base:
        return None
    if revision := Revision.of_pull_request(base, root):
        return compare_with(revision, plan, whole_folders)
    return Against(base, [], "it is not in this checkout. Give the checkout step fetch-depth: 2")


def compare_with(revision: Revision, plan: Plan, whole_folders: Iterable[Path]) -> Against:
    """How each of the plan's baselines differs. One that is gone from `whole_folders` is a difference too."""
    paths = {suite: baseline_path(suite).resolve() for suite in plan.suites}
    searched = [folder.resolve() for folder in whole_folders]
    earlier: dict[Path, BaselineFile] = {}
    for folder in {*searched, *(path.parent for path in paths.values())}:
        earlier |= revision.baselines_in(folder)
    diffs = []
    for section in plan.sections:
        path = paths[section.suite]
        if path in earlier and (before := section.lines_in(earlier[path])):
            now = section.lines_in(read_baseline(path, mend=True)) or {}
            before, now = (under_new_ids(lines, former_ids(section.suite, lines)) for lines in (before, now))
            diffs.append(_diff(section.title, before, now, section.suite.gate))
    # A baseline that has only moved, with its suite or to a new name, has lost nothing.
    still_held = {
        line.fingerprint
        for path in paths.values()
        if path not in earlier
        for lines in read_baseline(path, mend=True).models.values()
        for line in lines.values()
    }
    for path, stored in sorted(earlier.items()):
        is_gone = not path.exists() and path not in paths.values()
        if is_gone and any(path.is_relative_to(folder) for folder in searched):
            lines = next(iter(stored.models.values()), {})
            if lost := {key: line for key, line in lines.items() if line.fingerprint not in still_held}:
                diffs.append(_diff(path.stem, lost, {}, Gate()))
    return Against(revision.name, diffs)


def _diff(title: str, before: Lines, now: Lines, gate: Gate) -> BaselineDiff:
    pairs = {
        case_id: (old, now[case_id])
        for case_id, old in before.items()
        if case_id in now and now[case_id].fingerprint == old.fingerprint
    }
    rate = Shift(None, None, None)
    if pairs:
        old_rate = sum(old.rate for old, _ in pairs.values()) / len(pairs)
        new_rate = sum(new.rate for _, new in pairs.values()) / len(pairs)
        rate = Shift(round(old_rate, 12), round(new_rate, 12), round(new_rate - old_rate, 12))
    priced = [(old.cost, new.cost) for old, new in pairs.values() if None not in (old.cost, new.cost)]
    diff = BaselineDiff(
        title,
        common=len(pairs),
        pass_rate=rate,
        turns=shift(sum(old.turns for old, _ in pairs.values()), sum(new.turns for _, new in pairs.values())),
        cost=shift(sum(old or 0 for old, _ in priced), sum(new or 0 for _, new in priced)),
        broken=[case for case_id, pair in pairs.items() if (case := _broken(case_id, *pair))],
        removed=[case_id for case_id in before if case_id not in now],
        new_failures=[case_id for case_id, new in now.items() if case_id not in pairs and not new.passed],
    )
    drops = [
        Fraction(old.passes, old.repeats) - Fraction(new.passes, new.repeats) for old, new in pairs.values()
    ]
    diff.reasons = list(_reasons(diff, paired_p_value(drops), gate))
    return diff


def _broken(case_id: str, old: BaselineCase, new: BaselineCase) -> AcceptedBreak | None:
    """Evidence begins afresh when a change is accepted. Evidence that has only grown shows no break."""
    if new.since == old.since and not new.began_broken and new.repeats > old.repeats:
        return None
    tallies = [CheckChange("", (old.passes, old.repeats), (new.passes, new.repeats))]
    tallies += [
        CheckChange(name, old.checks[name], new.checks[name]) for name in new.checks if name in old.checks
    ]
    worst = max(tallies, key=_drop)
    is_confirmed = new.began_broken and (new.since, True) != (old.since, old.began_broken)
    if _drop(worst) == 1 or (is_confirmed and _drop(worst) > 0):
        return AcceptedBreak(case_id, worst, old)
    return None


def _drop(change: CheckChange) -> Fraction:
    return Fraction(*change.before) - Fraction(*change.after)


def _reasons(diff: BaselineDiff, p_value: float, gate: Gate) -> Iterator[str]:
    """Each way in which the baseline is worse than the suite's gate allows a run to be."""
    rate, cost, turns = diff.pass_rate, diff.cost, diff.turns
    if gate.alpha is not None and (rate.change or 0) < 0 and p_value < gate.alpha:
        yield f"the pass rate fell from {rate.before:.0%} to {rate.after:.0%}"
    if exceeds(len(diff.broken), gate.max_broken):
        yield f"{count(len(diff.broken), 'case')} broke"
    if exceeds(len(diff.new_failures), gate.max_new_failures):
        yield f"{count(len(diff.new_failures), 'new case')} failed"
    if exceeds(len(diff.removed), gate.max_missing):
        yield f"{count(len(diff.removed), 'case')} left the baseline"
    if is_past(cost, gate.max_cost_increase):
        yield f"cost rose {rise(cost)} from {money(cost.before)} to {money(cost.after)}"
    if is_past(turns, gate.max_turns_increase):
        yield f"turns rose {rise(turns)} from {turns.before:g} to {turns.after:g}"
