"""Where things stand on the page's charts. Positions are percentages of the plot, from its top left."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from ...evals.results import CaseResult, Spending, SuiteResult
from ...text import money
from ..wording import aside, interval, number, percent, signed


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
    model: int
    x: float
    y: float
    low: float
    high: float
    label: str
    title: str
    before: tuple[float, float] | None


class CasePoint(NamedTuple):
    model: int
    case: int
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


def rate_by_cost(suites: list[SuiteResult]) -> ModelChart:
    costs = [suite.figures.cost_per_case or 0 for suite in suites]
    costs += [before[0] for suite in suites if (before := _before(suite))]
    x = Axis.over("Cost per case", (cost * 1.1 for cost in costs), money)
    y = Axis("Pass rate", 0.25, 4, percent)
    points = []
    for at, suite in enumerate(suites):
        figures, before = suite.figures, _before(suite)
        if figures.cost_per_case is not None and figures.pass_rate is not None and figures.interval:
            rate = percent(figures.pass_rate)
            title = (
                f"{suite.title}: {aside(rate, interval(figures))} at {money(figures.cost_per_case)} a case"
            )
            ys = (y.down(value) for value in (figures.pass_rate, *figures.interval))
            ghost = (x.across(before[0]), y.down(before[1])) if before else None
            points.append(
                ModelPoint(
                    at, x.across(figures.cost_per_case), next(ys), next(ys), next(ys), rate, title, ghost
                )
            )
    return ModelChart(x, y, points)


def cost_by_baseline(suites: list[SuiteResult]) -> CaseChart:
    pairs = [
        (model, at, case, case.baseline.cost, cost)
        for model, at, case, cost in _priced(suites)
        if case.baseline and case.baseline.cost is not None
    ]
    costs = [cost for pair in pairs for cost in pair[3:]]
    x, y = Axis.over("Cost in the baseline", costs, money), Axis.over("Cost now", costs, money)
    points = []
    for model, at, case, before, cost in pairs:
        tone = "bad" if cost > before or case.change == "broken" else "good" if cost < before else "plain"
        title = aside(
            f"{_name(case, suites[model])}: {money(before)} → {money(cost)}", signed(case.cost_change)
        )
        points.append(CasePoint(model, at, x.across(before), y.down(cost), tone, title))
    return CaseChart(x, y, sorted(points, key=lambda point: point.tone != "plain"))


def cost_by_turns(suites: list[SuiteResult]) -> CaseChart:
    """For a suite with no baseline to compare with."""
    priced = list(_priced(suites))
    x = Axis.over("Turns", (case.turns for _, _, case, _ in priced), number, least_step=1)
    y = Axis.over("Cost", (cost for *_, cost in priced), money)
    points = []
    for model, at, case, cost in priced:
        title = f"{_name(case, suites[model])}: {case.decision}, {money(cost)}"
        points.append(CasePoint(model, at, x.across(case.turns), y.down(cost), f"model-{model % 6}", title))
    return CaseChart(x, y, points)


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


def _priced(suites: list[SuiteResult]) -> Iterator[tuple[int, int, CaseResult, float]]:
    for model, suite in enumerate(suites):
        for at, case in enumerate(suite.cases):
            if case.decision != "undecided" and case.cost is not None:
                yield model, at, case, case.cost


def _name(case: CaseResult, suite: SuiteResult) -> str:
    return f"{case.id} on {suite.model}" if suite.model else case.id
