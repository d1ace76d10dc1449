"""What every format says of one case. The text is raw here, and each renderer escapes it in its own way."""

from __future__ import annotations

from ..evals.results import CaseResult, CheckChange, SuiteResult


def telling_sample(case: CaseResult) -> int:
    """The place of the attempt to show first: one that did not pass, unless the news is that it passes."""
    places = range(len(case.attempts))
    if critical := case.critical_failure:
        return next(at for at in places if critical in case.attempts[at].checks)
    wants_pass = case.change == "fixed"
    return next((at for at in places if case.attempts[at].passed == wants_pass), 0)


def evidence(case: CaseResult) -> str:
    """A case's evidence, in our own words. Where only one of its checks has changed, it is that check's."""
    if check := _lone_check(case):
        return f"one check {before_and_now(check.before, check.after)}"
    now, old = (case.passes, len(case.attempts)), case.baseline
    if old and case.basis == "exact":
        seen = old.recordings[: len(case.attempts)]
        before = sum(each.passed for each in seen), len(seen)
        if before != now and before[1] == now[1]:
            return f"the same recording {before_and_now(before, now)}"
    elif old:
        return before_and_now((old.passes, old.repeats), now)
    return f"passed {now[0]} of {now[1]}"


def blamed_cases(suite: SuiteResult) -> set[str]:
    """The cases that each fail the gate, as opposed to those that fail and are allowed to."""
    rules = ("critical", "failing", "broken", "new")
    return {case_id for finding in suite.findings if finding.rule in rules for case_id in finding.cases}


def failure_reason(case: CaseResult) -> str:
    """For a test runner: why a blamed case fails, after the evidence if there is any."""
    if case.critical_failure or case.basis not in ("sampled", "exact"):
        return case.reason
    return f"{evidence(case)}: {why_it_fails(case)}"


def why_undecided(case: CaseResult) -> str:
    """For a test runner: why a case has no verdict."""
    if case.wanted:
        return f"{evidence(case)}. More samples are needed to tell chance from a change: run with --record."
    return case.reason


def before_and_now(before: tuple[int, int], after: tuple[int, int]) -> str:
    return f"passed {before[0]} of {before[1]}, now {after[0]} of {after[1]}"


def _lone_check(case: CaseResult) -> CheckChange | None:
    """The check that broke in a case that was failing already."""
    was_failing = case.baseline is not None and not case.baseline.passed
    return case.changed_checks[0] if was_failing and case.change == "broken" and case.changed_checks else None


def why_it_fails(case: CaseResult) -> str:
    """The reason to give for a case that failed or broke. Where only one check broke, it is that check's."""
    if lone := _lone_check(case):
        name = lone.name.partition(" #")[0]
        failures = (each for attempt in case.attempts for each in attempt.checks if each.failed)
        return next((f"{each.name}: {each.reason}" for each in failures if each.name == name), case.reason)
    return case.reason if case.decision == "failed" or case.change == "broken" else ""
