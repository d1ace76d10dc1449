"""A run as the page arranges it: a tab for each suite, with a column for each model, and their addresses."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from ...evals.figures import Passes, passes_by_tag
from ...evals.gate.decision import worst_decision
from ...evals.results import CaseResult, Decision, RunResult, SuiteResult
from ...text import visible
from ..cases import blamed_cases
from .labels import page_labels

_COLOURS = 6
_FOR_THE_FIRST_SCREEN = ("critical", "broken", "fell", "in doubt")


class TagRow(NamedTuple):
    """One row of the table "Pass rate by tag"."""

    tag: str
    cases: int
    tallies: list[Passes]
    """One for each column."""

    @property
    def lowest_rate(self) -> float:
        return min(each.rate for each in self.tallies if each.rate is not None)


class Column:
    """One suite on one model, with the name, colour and labels that the page gives it."""

    def __init__(self, run: RunResult, suite: SuiteResult, place: int) -> None:
        self.suite = suite
        self.cases = {case.id: case for case in suite.cases}
        self.labels = page_labels(run, suite)
        self.colour = f"model-{place % _COLOURS}"
        self.key = suite.model or "default"
        """What stands for it in an address."""
        self.name = suite.model or suite.name
        if run.contest and not suite.candidate:
            self.key, self.name = "(today)", f"{suite.model} (today)" if suite.model else "(today)"

    def link(self, case_id: str, beside: Column | None = None) -> str:
        """The address of one of its cases."""
        rival = f"model:{beside.key}" if beside else None
        return address(suite=self.suite.name, case=case_id, on=self.key, beside=rival)

    def list_link(self, **filters: str) -> str:
        """The address of the table of its cases."""
        return address(suite=self.suite.name, model=self.key, **filters)

    def labelled(self, label: str) -> list[str]:
        return [case_id for case_id, labels in self.labels.items() if label in labels]

    @cached_property
    def urgent(self) -> dict[str, list[str]]:
        """By label, the cases that the first screen links to. None is listed twice."""
        blamed, found = blamed_cases(self.suite), defaultdict(list)
        for case_id, labels in self.labels.items():
            label = next((each for each in _FOR_THE_FIRST_SCREEN if each in labels), None)
            if label or case_id in blamed:
                found[label or "failed"].append(case_id)
        return {label: found[label] for label in (*_FOR_THE_FIRST_SCREEN, "failed") if label in found}


class Tab:
    """One suite, on each of its models."""

    def __init__(self, run: RunResult, suites: list[SuiteResult]) -> None:
        self.name = suites[0].name
        self.suites = suites
        self.columns = [Column(run, suite, place) for place, suite in enumerate(suites)]

    def link(self, **filters: str) -> str:
        return address(suite=self.name, **filters)

    @property
    def decision(self) -> Decision:
        return worst_decision(suite.decision for suite in self.suites)

    @cached_property
    def differing(self) -> dict[str, list[CaseResult | None]]:
        """The cases that pass on one model and fail on another, each with its result in every column."""
        every_id = dict.fromkeys(case_id for column in self.columns for case_id in column.cases)
        rows = {case_id: [column.cases.get(case_id) for column in self.columns] for case_id in every_id}
        return {
            case_id: row
            for case_id, row in rows.items()
            if {"passed", "failed"} <= {case.decision for case in row if case}
        }

    def opposite(self, case: CaseResult) -> Column | None:
        """The first model on which a case came out the other way."""
        pairs = zip(self.columns, self.differing.get(case.id, ()), strict=False)
        return next(
            (
                column
                for column, other in pairs
                if other and other.decision not in (case.decision, "undecided")
            ),
            None,
        )

    @cached_property
    def tags(self) -> list[TagRow]:
        """Each tag's pass rate on each model, the lowest first."""
        by_tag = [passes_by_tag(suite) for suite in self.suites]
        sizes = Counter(tag for tag, _ in {(tag, case.id) for case in self._all_cases() for tag in case.tags})
        rows = [
            TagRow(tag, size, [tallies.get(tag, Passes(0, 0)) for tallies in by_tag])
            for tag, size in sizes.items()
            if any(tag in tallies for tallies in by_tag)
        ]
        return sorted(rows, key=lambda row: (row.lowest_rate, row.tag))

    def _all_cases(self) -> Iterator[CaseResult]:
        return (case for suite in self.suites for case in suite.cases)


class Page:
    """The tabs of a run, in the order of its suites."""

    def __init__(self, run: RunResult) -> None:
        by_name: dict[str, list[SuiteResult]] = {}
        for suite in run.suites:
            by_name.setdefault(suite.name, []).append(suite)
        self.tabs = [Tab(run, suites) for suites in by_name.values()]
        self._by_title = {column.suite.title: column for tab in self.tabs for column in tab.columns}

    def column(self, title: str) -> Column | None:
        """None for a suite that is gone."""
        return self._by_title.get(title)


def address(**parts: str | None) -> str:
    """A link within the page. `assets/address.js` lists the parts, and reads them."""
    return "#" + urlencode({name: visible(value) for name, value in parts.items() if value is not None})
