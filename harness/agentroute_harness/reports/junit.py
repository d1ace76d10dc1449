"""JUnit XML: a test for each case and one for each gate. It is red exactly when the command fails."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..evals.results import CaseResult, ContestResult, RunResult, SuiteResult
from ..transcript.text import transcript
from . import baseline_diff, choice, judges, unused, verdict, wording
from .cases import blamed_cases, failure_reason, why_undecided
from .columns import inert

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_MOST_NAMED = 20
_LONGEST_TEXT = 20_000

# Jenkins and GitLab take "[[ATTACHMENT|path]]" in a test's output as an order to publish that file.
_DIRECTIVE = re.compile(r"\[(?=\[[A-Z]+\|)")


def render_junit(run: RunResult) -> str:
    root = Element("testsuites", name="agentroute eval")
    for suite in run.suites:
        element = SubElement(root, "testsuite", name=_line(suite.title), time=f"{suite.figures.seconds:.3f}")
        properties = SubElement(element, "properties")
        for name, value in wording.scores(suite).items():
            SubElement(properties, "property", name=name, value=value)
        blamed = set() if run.accepted else blamed_cases(suite)
        element.extend(_case(run, suite, case, is_blamed=case.id in blamed) for case in suite.cases)
        element.append(_gate(run, suite))
        _tally(element)
    if run.contest:
        root.append(_choice(run, run.contest))
    _tally(root)
    del root.attrib["skipped"]  # Jenkins's schema allows it only on a testsuite.
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(run: RunResult, suite: SuiteResult, case: CaseResult, *, is_blamed: bool) -> Element:
    test = _test(suite, f"case[{case.id}]", case.seconds)
    if case.decision == "passed" and not is_blamed:
        return test
    if case.decision == "undecided":
        reason = why_undecided(case)
        _outcome(test, "skipped" if run.accepted else "error", reason, reason)
    elif not is_blamed:
        _outcome(test, "skipped", f"The baseline or the gate allows this failure: {case.reason}")
    else:
        reason = failure_reason(case)
        _outcome(test, "failure", reason, reason)
        attempt = next(attempt for attempt in case.attempts if not attempt.passed)
        SubElement(test, "system-out").text = _lines(transcript(attempt.runs))
    return test


def _gate(run: RunResult, suite: SuiteResult) -> Element:
    test = _test(suite, "gate", 0)
    if suite.findings and not run.accepted:
        lines = [wording.aside(each.message, ", ".join(each.cases[:_MOST_NAMED])) for each in suite.findings]
        message = "; ".join(finding.message for finding in suite.findings)
        _outcome(test, "failure" if suite.decision == "failed" else "error", message, "\n".join(lines))
    notes = [*verdict.scope(run), *wording.remarks(suite), wording.new_providers(suite)]
    notes += [*unused.suite_lines(suite), *judges.suite_lines(suite), *judges.costs_apart(suite.figures)]
    if run.against:
        diffs = (each for each in run.against.suites if each.title == suite.title)
        notes += [
            f"The baseline, against {run.against.revision}: {baseline_diff.summary(each)}." for each in diffs
        ]
    if any(notes):
        SubElement(test, "system-out").text = _lines("\n".join(filter(None, notes)))
    return test


def _choice(run: RunResult, contest: ContestResult) -> Element:
    element = Element("testsuite", name="compare", time="0.000")
    test = SubElement(element, "testcase", classname="compare", name="choice", time="0.000")
    if run.decision == "undecided":
        _outcome(test, "error", verdict.headline(run))
    rows = [" | ".join(row) for row in (choice.HEADINGS, *choice.rows(contest))]
    notes = [verdict.headline(run), *rows, *choice.sentences(run, contest)]
    SubElement(test, "system-out").text = _lines("\n".join(notes))
    _tally(element)
    return element


def _test(suite: SuiteResult, name: str, seconds: float) -> Element:
    return Element("testcase", classname=_line(suite.title), name=_line(name), time=f"{seconds:.3f}")


def _outcome(test: Element, tag: str, message: str, text: str = "") -> None:
    SubElement(test, tag, message=_line(wording.flowing(message), 500)).text = _lines(text)


def _tally(element: Element) -> None:
    for attribute, tag in {"tests": "testcase", **_COUNTED}.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))


def _line(text: str, most: int = _LONGEST_TEXT) -> str:
    return _DIRECTIVE.sub(r"[\\", inert(text, most))


def _lines(text: str) -> str:
    kept = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    return "\n".join(map(_line, kept.split("\n")))
