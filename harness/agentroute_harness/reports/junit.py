"""JUnit XML: a test for each case and one for each gate. It is red exactly when the command fails."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..evals.results import CaseResult, RunResult, SuiteResult
from ..transcript.text import transcript
from . import wording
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
        blamed = {
            case_id
            for finding in ([] if run.accepted else suite.findings)
            if finding.rule in ("failing", "broken", "new")
            for case_id in finding.cases
        }
        element.extend(_case(suite, case, is_blamed=case.id in blamed) for case in suite.cases)
        element.append(_gate(run, suite))
        _tally(element)
    _tally(root)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(suite: SuiteResult, case: CaseResult, *, is_blamed: bool) -> Element:
    test = _test(suite, f"case[{case.id}]", case.seconds)
    if case.decision == "passed":
        return test
    if case.decision == "undecided":
        _outcome(test, "error", case.reason, case.reason)
    elif not is_blamed:
        _outcome(test, "skipped", f"The baseline or the gate allows this failure: {case.reason}")
    else:
        _outcome(test, "failure", case.reason, case.reason)
        attempt = next(attempt for attempt in case.attempts if attempt.status != "passed")
        SubElement(test, "system-out").text = _lines(transcript(attempt.runs))
    return test


def _gate(run: RunResult, suite: SuiteResult) -> Element:
    test = _test(suite, "gate", 0)
    if suite.findings and not run.accepted:
        lines = [wording.aside(each.message, ", ".join(each.cases[:_MOST_NAMED])) for each in suite.findings]
        message = "; ".join(finding.message for finding in suite.findings)
        _outcome(test, "failure" if suite.decision == "failed" else "error", message, "\n".join(lines))
    if notes := [*wording.scope(run), *wording.remarks(suite)]:
        SubElement(test, "system-out").text = "\n".join(notes)
    return test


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
