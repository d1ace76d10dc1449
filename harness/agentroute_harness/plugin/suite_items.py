"""An eval suite as pytest tests: one for each case, and one for the gate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from agentroute.usage import Usage

from ..config import Mode
from ..evals.discovery import claim_name, suites_in
from ..evals.errors import ErrorSuite
from ..evals.executors import InProcess
from ..evals.gate.decision import decide_suite
from ..evals.job import Job
from ..evals.plan import Selection, make_plan
from ..evals.results import Attempt, SuiteResult
from ..evals.sampling import Sampler, sample_for_verdict
from ..evals.section import Section
from ..evals.suite import Suite
from ..reports.cases import blamed_cases, failure_reason, why_undecided
from ..reports.unused import unenforced
from ..text import one_line, visible
from .runner import PytestRunner

_MOST_NAMED = 10
_SUITES: pytest.StashKey[dict[str, Suite]] = pytest.StashKey()


class SuiteFile(pytest.File):
    def __init__(self, *, runner: PytestRunner, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._runner = runner

    def collect(self) -> Iterator[pytest.Collector]:
        self._runner.is_importing_suites = True
        try:
            suites = [
                suite
                for suite in suites_in(self.path, self._runner.factory.config.root)
                if suite.file == self.path
            ]
            for suite in suites:
                claim_name(suite, self.config.stash.setdefault(_SUITES, {}))
            selection = Selection(has_spend_cap=self.config.option.agentroute_max_spend is not None)
            sections = make_plan(suites, selection, self._runner.factory.config).sections if suites else []
        except ValueError as error:
            raise self.CollectError(str(error)) from None
        finally:
            self._runner.is_importing_suites = False
        for section in sections:
            name = section.suite.name + (f"@{section.setup.name}" if section.setup.name else "")
            yield SectionNode.from_parent(self, name=name, runner=self._runner, section=section)


class SectionNode(pytest.Collector):
    """One suite on one model. It keeps the attempts, so that no item runs a case again."""

    def __init__(self, *, runner: PytestRunner, section: Section, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.runner = runner
        self.section = section
        self._first: dict[Job, Attempt] = {}
        self._sampled: SuiteResult | None = None

    def collect(self) -> Iterator[pytest.Item]:
        for position in self.section.jobs:
            case = self.section.suite.loaded_cases[position]
            item = CaseItem.from_parent(self, name=f"case[{one_line(case.id, 200)}]", position=position)
            item.extra_keyword_matches.update(case.tags)
            yield item
        yield GateItem.from_parent(self, name="gate")

    def glance(self, item: CaseItem) -> SuiteResult:
        """One case, on its first attempts alone."""
        self._run_first(item, [item.position], self.runner.factory.config.record)
        result = self.section.result(self._first, [item.position])
        decide_suite(result)
        return result

    def sample(self, item: pytest.Item) -> SuiteResult:
        """All the selected cases, with the same further samples that `agentroute eval` would take."""
        if self._sampled:
            return self._sampled
        config = self.runner.factory.config
        chosen = sorted(
            each.position for each in self.session.items if isinstance(each, CaseItem) and each.node is self
        )
        # On its own, the gate replays every case. It never pays for one that was not selected.
        positions, mode = chosen or list(self.section.jobs), config.record if chosen else "none"
        self._run_first(item, positions, mode)
        sampler = Sampler(self.section, self._first, config.cassettes, mode, positions=positions)
        sample_for_verdict(
            [sampler], partial(self._run, item, mode=mode), partial(self._run, item, mode="none")
        )
        self._sampled = result = sampler.result
        decide_suite(result)
        if mode != "none" and not result.figures.undecided:
            sampler.delete_further_samples(keep_needed=True)
        return result

    def _run_first(self, item: pytest.Item, positions: list[int], mode: Mode) -> None:
        jobs = [
            job for position in positions for job in self.section.jobs[position] if job not in self._first
        ]
        self._first |= self._run(item, jobs, mode)

    def _run(self, item: pytest.Item, jobs: Sequence[Job], mode: Mode) -> dict[Job, Attempt]:
        factory = self.runner.factory
        # Under xdist, the gate needs cases that another worker may be recording.
        policy = factory.shared(factory.policy(item))
        if isinstance(item, GateItem) and (note := policy.on_close):
            # What the gate only replays is counted in the summary by the case's own test.
            policy = replace(
                policy, on_close=lambda result: note(result) if result.spent != Usage() else None
            )
        attempts: dict[Job, Attempt] = {}
        try:
            InProcess(factory.config, policy).run([(job, mode) for job in jobs], attempts.__setitem__)
        except ErrorSuite as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        return attempts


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
        result = self.node.glance(self)
        (case,) = result.cases
        # How many samples a doubt takes, and whether calls can be seen, depends on the other cases too.
        if case.wanted or (result.is_unseen and case.decision == "undecided"):
            result = self.node.sample(self)
            case = next(each for each in result.cases if each.position == self.position)
        name = one_line(case.id, 200)
        if case.id in blamed_cases(result):
            reason = visible(failure_reason(case)).replace("\n", "\n  | ")
            pytest.fail(f"{name}: {reason}", pytrace=False)
        if case.decision == "undecided":
            pytest.fail(f"{name}: {why_undecided(case)}", pytrace=False)
        if case.decision == "failed":
            pytest.xfail(f"the baseline or the gate allows this failure: {one_line(case.reason, 200)}")


class GateItem(_EvalItem):
    def runtest(self) -> None:
        result = self.node.sample(self)
        if warning := unenforced(result):
            self.warn(pytest.PytestWarning(warning))
        if result.findings:
            lines = [
                finding.message
                + (f": {one_line(', '.join(finding.cases[:_MOST_NAMED]), 400)}" if finding.cases else "")
                for finding in result.findings
            ]
            if any(finding.rule == "doubt" for finding in result.findings):
                lines.append("To take them, run the whole suite with --record.")
            pytest.fail("\n".join([f"The gate of {result.title} did not pass:", *lines]), pytrace=False)
