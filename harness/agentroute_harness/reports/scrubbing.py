"""Taking secrets out of names. What a case was given and what it did are scrubbed as it runs."""

from __future__ import annotations

from dataclasses import replace

from ..evals.baseline.entry import BaselineCase
from ..evals.gate.decision import decide
from ..evals.results import Against, Attempt, RunResult
from ..evals.results.history import EarlierSample, History
from ..files import digest
from ..secrets import PLACEHOLDER, Scrubber
from ..transcript.view import TracedRun


class _Names(dict[str, str]):
    """Maps each name to its scrubbed form."""

    def __init__(self) -> None:
        self._scrubber = Scrubber()

    def __missing__(self, name: str) -> str:
        clean = self._scrubber.text(name)
        # The digest keeps two ids apart, and gives one id the same form in every shard.
        self[name] = name if clean == name else PLACEHOLDER.sub(f"<redacted:{digest(name)}>", clean)
        return self[name]


def scrub_names(run: RunResult) -> None:
    names = _Names()
    run.record_command, run.accepted = names[run.record_command], [names[path] for path in run.accepted]
    for suite in run.suites:
        suite.name, suite.model = names[suite.name], suite.model and names[suite.model]
        suite.candidate = suite.candidate and names[suite.candidate]
        suite.baseline = suite.baseline and {
            names[case_id]: _scrubbed_line(old, names) for case_id, old in suite.baseline.items()
        }
        suite.judges = [replace(judge, name=names[judge.name]) for judge in suite.judges]
        for case in suite.cases:
            case.id, case.tags = names[case.id], [names[tag] for tag in case.tags]
            for attempt in case.attempts:
                _scrub_attempt(attempt, names)
            if case.earlier:
                _scrub_earlier(case.earlier, names)
        if suite.history:
            _scrub_history(suite.history, names)
    if run.contest:
        run.contest.names = [names[name] for name in run.contest.names]
    if run.against:
        _scrub_against(run.against, names)
    if any(name != clean for name, clean in names.items()):
        decide(run)  # Findings, reasons and figures quote the names.


def _scrubbed_line(line: BaselineCase, names: _Names) -> BaselineCase:
    return replace(
        line,
        tools=names[line.tools],
        output=names[line.output],
        answered_by=[names[name] for name in line.answered_by],
    )


def _scrub_against(against: Against, names: _Names) -> None:
    for diff in against.suites:
        diff.title = names[diff.title]
        diff.removed = [names[case_id] for case_id in diff.removed]
        diff.new_failures = [names[case_id] for case_id in diff.new_failures]
        for case in diff.broken:
            case.id = names[case.id]


def _scrub_attempt(attempt: Attempt, names: _Names) -> None:
    for check in attempt.checks:
        check.name = names[check.name]
    if cause := attempt.cause:
        cause.what, cause.affected = names[cause.what], [names[name] for name in cause.affected]
    _scrub_runs(attempt.runs, names)


def _scrub_earlier(earlier: EarlierSample, names: _Names) -> None:
    earlier.problem = earlier.problem and names[earlier.problem]
    earlier.failed_checks = [names[name] for name in earlier.failed_checks]
    _scrub_runs(earlier.runs, names)


def _scrub_history(history: History, names: _Names) -> None:
    history.problem = history.problem and names[history.problem]
    for version in history.versions:
        version.subject = names[version.subject]


def _scrub_runs(runs: list[TracedRun], names: _Names) -> None:
    for run in runs:
        run.agent, run.caller = names[run.agent], run.caller and names[run.caller]
        for step in run.steps:
            step.model = step.model and names[step.model]
            for call in step.tool_calls:
                call.name = names[call.name]
