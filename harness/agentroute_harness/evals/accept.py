"""`--accept`: adding a run's samples to the baseline."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from ..files import safe_name, shown
from ..text import count, one_line
from .baseline.entry import BaselineCase, SeenRecording
from .baseline.file import Lines, baseline_path, read_baseline, without_whole_digests, write_baseline
from .gate.list_prices import prices_to_keep
from .gate.weighing import Weighing, failed_checks, providers_of
from .job import CASSETTE_FOLDER, interim_name
from .plan import Plan, own_setups
from .results import CaseResult, RunResult, SuiteResult
from .statistics import Evidence
from .suite import Suite

_OUTPUT_CHARS = 160
_TOOLS_CHARS = 400


def why_not_acceptable(run: RunResult) -> str | None:
    """What keeps a run from becoming the baseline. A wish for further samples does not."""
    findings = [finding for suite in run.suites for finding in suite.findings]
    if critical := {case for finding in findings if finding.rule == "critical" for case in finding.cases}:
        return f"a Critical check failed in {count(len(critical), 'case')}. Mend that, or take Critical off"
    if any(finding.decision == "undecided" and finding.rule != "doubt" for finding in findings):
        return "some cases have no verdict"
    return None


def accept(plan: Plan, run: RunResult) -> None:
    """Write each suite's baseline, and delete those whose suite is gone."""
    for suite in plan.suites:
        _accept_suite(suite, plan, run)
    for path in plan.abandoned:
        path.unlink()
    run.exit_code = 0


def move_renamed_cassettes(plan: Plan, cassettes: Path) -> None:
    """Give the recordings of renamed suites and cases the names that their accepted baselines have.

    That goes for cases and models which this run left out too, since nothing else leads to their old files.
    """
    folder = cassettes / CASSETTE_FOLDER
    for suite, former_baseline in plan.former_baselines.items():
        old_folder = folder / former_baseline.stem
        for path in list(old_folder.glob("*/*.yaml")):
            _move_unless_taken(path, folder / safe_name(suite.name) / path.relative_to(old_folder))
    for section in plan.sections:
        own_folder = folder / safe_name(section.suite.name) / safe_name(section.setup.key)
        cases = [case for case in section.suite.loaded_cases if case.id in section.file_names]
        # In two steps, since one case's new name may be another's old one.
        _rename_files(own_folder, {section.file_names[case.id]: interim_name(case) for case in cases})
        _rename_files(own_folder, {interim_name(case): safe_name(case.id) for case in cases})


def _rename_files(folder: Path, new_names: dict[str, str]) -> None:
    """Rename the cassettes of some cases, with their repeats and further samples."""
    for path in list(folder.glob("*.yaml")) if new_names else ():
        name, plus, sample = path.stem.partition("+")
        if name in new_names:
            path.replace(folder / f"{new_names[name]}{plus}{sample}.yaml")


def _move_unless_taken(old: Path, new: Path) -> None:
    if old.exists() and not new.exists():
        os.renames(old, new)


def _accept_suite(suite: Suite, plan: Plan, run: RunResult) -> None:
    """Write one baseline. Other models' sections stay, as do other cases after a partial run."""
    path = baseline_path(suite)
    former_path = plan.former_baselines.get(suite, path)
    stored = without_whole_digests(read_baseline(former_path, mend=True), suite)
    for section, result in zip(plan.sections, run.suites, strict=False):
        if section.suite is suite:
            stored.models.pop(section.former_model or "", None)
            lines = _accepted_lines(result)
            kept = (result.baseline or {}) if result.is_partial else {}
            stored.models[section.setup.key] = kept | lines
            run.thin_cases += sum(result.is_thin(line) for line in lines.values())
    declared = [setup.key for setup in own_setups(suite)]
    stored.own = [key for key in dict.fromkeys([*declared, *stored.own]) if key in stored.models]
    write_baseline(path, stored)
    if former_path != path:
        former_path.unlink()
    run.accepted.append(shown(path))


def _accepted_lines(result: SuiteResult) -> Lines:
    """The line that each case of a decided result has once it is accepted."""
    weighing = Weighing(result)
    evidence, afresh = weighing.absorb()
    return {
        case.id: _line(case, evidence[case.id], result.repeats, is_afresh=case.id in afresh)
        for case in result.cases
    }


def _line(case: CaseResult, evidence: Evidence, repeats: int, *, is_afresh: bool) -> BaselineCase:
    first = case.attempts[0]
    if case.baseline and not is_afresh:
        line = replace(case.baseline)
    else:
        line = BaselineCase(case.fingerprint, 0, 0, 0, None, "", "", since=first.recording)
        line.began_broken = case.change == "broken"
    line.hold(evidence)
    line.tools = one_line(first.tools, _TOOLS_CHARS)
    line.output = one_line(first.error or first.output or "", _OUTPUT_CHARS)
    line.answered_by = sorted({*line.answered_by, *providers_of(case.attempts)})
    line.prices = prices_to_keep(case.baseline, case.attempts)
    line.recordings = [
        SeenRecording(attempt.recording, attempt.passed, failed_checks(attempt, evidence.checks))
        for attempt in case.attempts[:repeats]
    ]
    return line
