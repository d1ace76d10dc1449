"""Where things stand on the page's charts. Positions are percentages of the plot, from its top left."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from ...evals.results import CaseResult, Contestant, ContestResult, Spending, SuiteResult
from ...evals.results.history import BaselineVersion
from ...text import money
from ..wording import aside, interval, number, percent, signed
from .scorecards import amount_tone
from .tabs import Column


@dataclass(frozen=True)
class Axis:
    """From zero to a round number."""

    title: str
    step: float
    steps: int
    label: Callable[[float], str]

    @classmethod
    def over(
        cls, title: str, values: Iterable[float], label: Callable[[float], str], least_step: float = 0
    ) -> Axis:
        top = max(values, default=0) * 1.05
        rough = max(top / 5, least_step) or 0.01
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        return cls(title, step, max(math.ceil(top / step), 1), label)

    def across(self, value: float) -> float:
        return round(100 * value / (self.step * self.steps), 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)

    @property
    def ticks(self) -> list[float]:
        return [round(self.step * at, 12) for at in range(self.steps + 1)]


class ModelPoint(NamedTuple):
    """One model's dot, with the ends of its interval, and where the baseline had it."""

    colour: str
    x: float
    y: float
    low: float
    high: float
    label: str
    title: str
    before: tuple[float, float] | None


class CasePoint(NamedTuple):
    link: str
    x: float
    y: float
    tone: str
    title: str


class ModelChart(NamedTuple):
    x: Axis
    y: Axis
    points: list[ModelPoint]


class CaseChart(NamedTuple):
    x: Axis
    y: Axis
    points: list[CasePoint]


class TrendPoint(NamedTuple):
    x: float
    y: float
    title: str


class TrendChart(NamedTuple):
    """A figure in each committed version of the baseline, evenly spaced, with a line for each model."""

    y: Axis
    dates: tuple[str, str]
    """Of the first version and the last."""
    lines: list[tuple[str, list[TrendPoint]]]
    """Each with its colour."""


class MarginBar(NamedTuple):
    """A candidate's pass rate less today's, across a bar: its 95% interval, and the lines to judge it by."""

    low: float
    middle: float
    high: float
    margin: float
    zero: float


def rate_by_cost(columns: list[Column]) -> ModelChart:
    suites = [column.suite for column in columns]
    costs = [suite.figures.cost_per_case or 0 for suite in suites]
    costs += [before[0] for suite in suites if (before := _before(suite))]
    x = Axis.over("Cost per case", (cost * 1.1 for cost in costs), money)
    y = Axis("Pass rate", 0.25, 4, percent)
    points = []
    for column, suite in zip(columns, suites, strict=True):
        figures, before = suite.figures, _before(suite)
        if figures.cost_per_case is not None and figures.pass_rate is not None and figures.interval:
            rate = percent(figures.pass_rate)
            title = (
                f"{column.name}: {aside(rate, interval(figures))} at {money(figures.cost_per_case)} a case"
            )
            low, high = figures.interval
            point = ModelPoint(
                column.colour,
                x=x.across(figures.cost_per_case),
                y=y.down(figures.pass_rate),
                low=y.down(low),
                high=y.down(high),
                label=rate,
                title=title,
                before=(x.across(before[0]), y.down(before[1])) if before else None,
            )
            points.append(point)
    return ModelChart(x, y, points)


def cost_by_baseline(columns: list[Column]) -> CaseChart:
    pairs = [
        (column, case, case.baseline.cost, cost)
        for column, case, cost in _priced(columns)
        if case.baseline and case.baseline.cost is not None
    ]
    costs = [cost for pair in pairs for cost in pair[2:]]
    x, y = Axis.over("Cost in the baseline", costs, money), Axis.over("Cost now", costs, money)
    tones = {column: amount_tone(column.suite, "cost") for column in columns}
    points = []
    for column, case, before, cost in pairs:
        # One case's few samples prove little, so it has a colour only as part of a change in the whole suite.
        own = "bad" if (case.cost_delta or 0) > 0 else "good"
        tone = own if case.cost_delta and own == tones[column] else "plain"
        if case.change == "broken":
            tone = "bad"
        title = aside(
            f"{_name(case, column.suite)}: {money(before)} → {money(cost)}", signed(case.cost_change)
        )
        points.append(CasePoint(column.link(case.id), x.across(before), y.down(cost), tone, title))
    return CaseChart(x, y, _thinned(sorted(points, key=lambda point: point.tone != "plain")))


def cost_by_turns(columns: list[Column]) -> CaseChart:
    """For a suite with no baseline to compare with."""
    priced = list(_priced(columns))
    x = Axis.over("Turns", (case.turns for _, case, _ in priced), number, least_step=1)
    y = Axis.over("Cost", (cost for _, _, cost in priced), money)
    points = []
    for column, case, cost in priced:
        title = f"{_name(case, column.suite)}: {case.decision}, {money(cost)}"
        points.append(
            CasePoint(column.link(case.id), x.across(case.turns), y.down(cost), column.colour, title)
        )
    return CaseChart(x, y, _thinned(points))


def commits_of(columns: list[Column]) -> list[list[BaselineVersion | None]]:
    """For each commit that changed the baseline, oldest first, each model's new version or None."""
    histories = [column.suite.history.versions if column.suite.history else [] for column in columns]
    by_commit: dict[int, list[BaselineVersion | None]] = {}
    for place, versions in enumerate(histories):
        for version in versions:
            by_commit.setdefault(version.age, [None] * len(columns))[place] = version
    return [by_commit[age] for age in sorted(by_commit, reverse=True)]


def trends(columns: list[Column]) -> list[TrendChart]:
    """The pass rate and the cost over the baseline's history. One version alone makes no chart."""
    commits = commits_of(columns)
    if len(commits) < 2:
        return []
    costs = [version.cost_per_case or 0 for row in commits for version in row if version]
    return [
        _trend(columns, commits, Axis("Pass rate", 0.25, 4, percent), lambda version: version.pass_rate),
        _trend(
            columns, commits, Axis.over("Cost per case", costs, money), lambda version: version.cost_per_case
        ),
    ]


def margin_bar(contest: ContestResult, candidate: Contestant) -> MarginBar | None:
    """All the candidates of a comparison share one scale."""
    if candidate.difference is None:
        return None
    ends = [end for each in contest.candidates for end in _interval(each)]
    least, most = min(*ends, -contest.margin) - 0.02, max(*ends, 0) + 0.02
    low, high = _interval(candidate)
    places = (low, candidate.difference, high, -contest.margin, 0)
    return MarginBar(*(round(100 * (place - least) / (most - least), 2) for place in places))


def token_bar(spending: Spending) -> list[tuple[str, float, float]]:
    """The kind, start and width of each part of a full bar."""
    parts = {
        "fresh": spending.fresh_input_tokens,
        "cached": spending.cached_tokens,
        "output": spending.output_tokens,
    }
    widths = [round(100 * part / (sum(parts.values()) or 1), 2) for part in parts.values()]
    return [
        (kind, round(end - width, 2), width)
        for kind, end, width in zip(parts, accumulate(widths), widths, strict=True)
    ]


def _before(suite: SuiteResult) -> tuple[float, float] | None:
    """The baseline's cost per case and pass rate, if they are of the very cases that the figures cover."""
    comparison = suite.comparison
    if not comparison or comparison.new:
        return None
    cost, rate = comparison.cost_per_case_before, comparison.pass_rate.before
    return None if cost is None or rate is None else (cost, rate)


def _trend(
    columns: list[Column],
    commits: list[list[BaselineVersion | None]],
    y: Axis,
    figure: Callable[[BaselineVersion], float | None],
) -> TrendChart:
    lines = []
    for place, column in enumerate(columns):
        points, version = [], None
        for at, row in enumerate(commits):
            version = row[place] or version  # A commit that left this model alone left its figure too.
            if version and (value := figure(version)) is not None:
                title = f"{column.name}: {y.label(value)}, since {version.commit}"
                points.append(TrendPoint(round(100 * at / (len(commits) - 1), 2), y.down(value), title))
        lines.append((column.colour, points))
    first, last = (next(version.date for version in row if version) for row in (commits[0], commits[-1]))
    return TrendChart(y, (first, last), lines)


def _interval(candidate: Contestant) -> tuple[float, float]:
    difference, reach = candidate.difference or 0, 1.96 * (candidate.error or 0)
    return max(difference - reach, -1), min(difference + reach, 1)


def _thinned(points: list[CasePoint]) -> list[CasePoint]:
    """Without the dots that another of their colour would cover. Thousands of dots make a page slow."""
    return list({(round(point.x), round(point.y), point.tone): point for point in points}.values())


def _priced(columns: list[Column]) -> Iterator[tuple[Column, CaseResult, float]]:
    for column in columns:
        for case in column.suite.cases:
            if case.decision != "undecided" and case.cost is not None:
                yield column, case, case.cost


def _name(case: CaseResult, suite: SuiteResult) -> str:
    return f"{case.id} on {suite.model}" if suite.model else case.id
