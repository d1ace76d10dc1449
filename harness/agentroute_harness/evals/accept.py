"""`--accept`: adding a run's samples to the baseline."""

from __future__ import annotations

from dataclasses import replace

from ..files import shown
from ..text import count, one_line
from .baseline.entry import BaselineCase, SeenRecording
from .baseline.file import OWN_MODELS, Lines, baseline_path, read_baseline, write_baseline
from .gate.weighing import Weighing, failed_checks, providers_of
from .job import model_name
from .plan import Plan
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


def _accept_suite(suite: Suite, plan: Plan, run: RunResult) -> None:
    """Other models' sections stay, as do other cases after a partial run."""
    path = baseline_path(suite)
    former_path = plan.former_baselines.get(suite, path)
    stored = read_baseline(former_path, mend=True)
    for section, result in zip(plan.sections, run.suites, strict=False):
        if section.suite is suite:
            stored.models.pop(section.former_model or "", None)
            lines = accepted_lines(result)
            kept = (result.baseline or {}) if result.is_partial else {}
            stored.models[result.model or OWN_MODELS] = kept | lines
            run.thin_cases += sum(result.is_thin(line) for line in lines.values())
    declared = [model_name(model) or OWN_MODELS for model in suite.models] or [OWN_MODELS]
    stored.own = [key for key in dict.fromkeys([*declared, *stored.own]) if key in stored.models]
    write_baseline(path, stored)
    if former_path != path:
        former_path.unlink()
    run.accepted.append(shown(path))


def accepted_lines(result: SuiteResult) -> Lines:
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
    line.recordings = [
        SeenRecording(made.recording, made.status == "passed", failed_checks(made, evidence.checks))
        for made in case.attempts[:repeats]
    ]
    return line
