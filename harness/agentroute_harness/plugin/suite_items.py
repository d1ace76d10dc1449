"""An eval suite as pytest tests: one for each case, and one for the gate."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from ..config import Mode
from ..evals.discovery import claim_name, suites_in
from ..evals.errors import ErrorSuite
from ..evals.executors import InProcess
from ..evals.gate import decide_suite
from ..evals.plan import Job, Section, Selection, make_plan, model_name
from ..evals.results import Attempt, SuiteResult
from ..evals.suite import Suite
from ..text import one_line, visible
from .host import PytestHost

_MOST_NAMED = 10
_SUITES: pytest.StashKey[dict[str, Suite]] = pytest.StashKey()


class SuiteFile(pytest.File):
    def __init__(self, *, host: PytestHost, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._host = host

    def collect(self) -> Iterator[pytest.Collector]:
        try:
            suites = [
                suite
                for suite in suites_in(self.path, self._host.library.config.root)
                if suite.file == self.path
            ]
            for suite in suites:
                claim_name(suite, self.config.stash.setdefault(_SUITES, {}))
            sections = make_plan(suites, Selection()).sections if suites else []
        except ValueError as error:
            raise self.CollectError(str(error)) from None
        for section in sections:
            name = section.suite.name + (f"@{model_name(section.model)}" if section.model else "")
            yield SectionNode.from_parent(self, name=name, host=self._host, section=section)


class SectionNode(pytest.Collector):
    """One suite on one model. It keeps the attempts, so that the gate does not run the cases again."""

    def __init__(self, *, host: PytestHost, section: Section, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.host = host
        self.section = section
        self._attempts: dict[Job, Attempt] = {}

    def collect(self) -> Iterator[pytest.Item]:
        for position in self.section.jobs:
            case = self.section.suite.loaded_cases[position]
            item = CaseItem.from_parent(self, name=f"case[{one_line(case.id, 200)}]", position=position)
            item.extra_keyword_matches.update(case.tags)
            yield item
        yield GateItem.from_parent(self, name="gate")

    def evaluate(self, item: pytest.Item, positions: list[int], mode: Mode | None = None) -> SuiteResult:
        library = self.host.library
        terms = library.terms(item)
        library.share(terms)  # Under xdist, the gate needs cases that another worker may be recording.
        if isinstance(item, GateItem) and (note := terms.on_close):
            # What the gate only replays is counted in the summary by the case's own test.
            terms.on_close = lambda cassette: note(cassette) if cassette.spent.model_calls else None
        jobs = [
            job for position in positions for job in self.section.jobs[position] if job not in self._attempts
        ]
        work = [(job, mode or library.config.record) for job in jobs]
        try:
            InProcess(library.config, terms).run(work, self._attempts.__setitem__)
        except ErrorSuite as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        result = self.section.result(self._attempts, positions)
        decide_suite(result)
        return result


class _EvalItem(pytest.Item):
    @cached_property
    def node(self) -> SectionNode:
        assert isinstance(self.parent, SectionNode)
        return self.parent

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.node.name}::{self.name}"


class CaseItem(_EvalItem):
    def __init__(self, *, position: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.position = position

    def runtest(self) -> None:
        result = self.node.evaluate(self, [self.position])
        (case,) = result.cases
        reason = visible(case.reason).replace("\n", "\n  | ") if case.decision == "failed" else case.reason
        if case.decision == "failed" and not any(finding.decision == "failed" for finding in result.findings):
            pytest.xfail(f"the baseline or the gate allows this failure: {one_line(case.reason, 200)}")
        if case.decision != "passed":
            pytest.fail(f"{one_line(case.id, 200)}: {reason}", pytrace=False)


class GateItem(_EvalItem):
    def runtest(self) -> None:
        chosen = sorted(
            item.position
            for item in self.session.items
            if isinstance(item, CaseItem) and item.node is self.node
        )
        # On its own, the gate replays every case. It never pays for one that was not selected.
        result = self.node.evaluate(self, chosen or list(self.node.section.jobs), None if chosen else "none")
        if result.findings:
            lines = [
                finding.message
                + (f": {one_line(', '.join(finding.cases[:_MOST_NAMED]), 400)}" if finding.cases else "")
                for finding in result.findings
            ]
            pytest.fail("\n".join([f"The gate of {result.title} did not pass:", *lines]), pytrace=False)
