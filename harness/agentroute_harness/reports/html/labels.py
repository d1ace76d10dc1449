"""The labels that the page puts on a case, and what each means."""

from __future__ import annotations

from ...evals.gate.choice import case_key
from ...evals.results import RunResult, SuiteResult
from .. import changes

MEANINGS = {
    "critical": "It failed a Critical check, which one sample is enough for.",
    "broken": "It is confirmed to be worse than in the baseline.",
    "accepted break": "The baseline has accepted it as broken since the revision that it is compared with.",
    "fell": "It is among those that fell most in a suite whose pass rate fell. Alone it is not confirmed.",
    "lost": "This candidate passes it much less often than today's setup does.",
    "gained": "This candidate passes it much more often than today's setup does.",
    "new": "It is not in the baseline.",
    "edited": "Its input or expected value differs from the baseline's, so it counts as new.",
    "fixed": "It is confirmed to be better than in the baseline.",
    "unpriced": "It had a known cost, and now has none.",
    "in doubt": "More samples are needed to tell chance from a change. Run with --record.",
    "noise": "It differs from the baseline by no more than chance explains.",
    "flaky": "It passed in some samples and failed in others.",
    "out of turns": "The simulated user ran out of turns before it was done.",
    "stale": "Its recording no longer matches, or cannot be read.",
    "ungraded": "A judge, a simulated user or a check gave no usable answer.",
    "outage": "The provider, the account, the disk or the harness failed.",
    "capped": "--max-spend cut it short.",
}
"""The gravest first."""


def page_labels(run: RunResult, suite: SuiteResult) -> dict[str, list[str]]:
    """By case id, its labels in the order of `MEANINGS`."""
    listed = changes.labels(suite)
    from_the_run = _accepted_breaks(run, suite) | _against_today(run, suite)
    labels = {}
    for case in suite.cases:
        found = {*listed.get(case.id, ()), case.change, from_the_run.get(case.id)}
        found.update(attempt.status for attempt in case.attempts if not attempt.has_verdict)
        if case.critical_failure:
            found.add("critical")
        if case.is_flaky:
            found.add("flaky")
        if any(attempt.out_of_turns for attempt in case.attempts):
            found.add("out of turns")
        if "fell" in found:  # Only alone would its fall be noise.
            found.discard("noise")
        labels[case.id] = [label for label in MEANINGS if label in found]
    return labels


def _accepted_breaks(run: RunResult, suite: SuiteResult) -> dict[str, str]:
    diffs = [each for each in run.against.suites if each.title == suite.title] if run.against else []
    return {case.id: "accepted break" for each in diffs for case in each.broken}


def _against_today(run: RunResult, suite: SuiteResult) -> dict[str, str]:
    candidates = run.contest.candidates if run.contest else []
    candidate = next((each for each in candidates if each.name == suite.candidate), None)
    if candidate is None:
        return {}
    by_key = dict.fromkeys(candidate.lost, "lost") | dict.fromkeys(candidate.gained, "gained")
    is_pooled = any(other.name != suite.name for other in run.suites)
    keys = {case.id: case_key(suite.name, case.id) if is_pooled else case.id for case in suite.cases}
    return {case_id: by_key[key] for case_id, key in keys.items() if key in by_key}
