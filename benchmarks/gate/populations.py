"""The kinds of suite that are simulated. Each is a way to draw one case.

The fitted figures come from repeated public trials of real agents, all under the MIT licence:
sierra-research/tau2-bench (c06b07d), sierra-research/tau-bench (59a200c) and, for HumanEval,
benediktstroebl/agent-evals (5ce7c0c). Pass rates are beta-binomial fits by maximum likelihood. The spreads
are standard deviations of logarithms. Where a source has only cost or only turns, one stands for both.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from random import Random

from .agents import Agent, SimulatedCase

Population = Callable[[Random, int, int], SimulatedCase]
"""Draws a case, given its position and the size of the suite."""


def draw_agent(population: Population, size: int, random: Random) -> Agent:
    return {f"case-{index}": population(random, index, size) for index in range(size)}


def _fitted(
    beta: tuple[float, float], between: float, within: float, turns: float, turns_noise: float
) -> Population:
    """`between` is the spread of cost from case to case, and `within` from run to run of one case."""

    def draw(random: Random, index: int, size: int) -> SimulatedCase:
        scale = random.lognormvariate(0, between)
        usual_turns = turns * scale if turns > 2 else turns
        return SimulatedCase(random.betavariate(*beta), scale, within, usual_turns, turns_noise)

    return draw


_airline = _fitted((0.41, 0.30), 0.61, 0.31, 10, 0.31)

FITTED: dict[str, Population] = {
    "tau2 airline, GPT-4.1": _airline,
    "tau2 airline, Claude 3.7": _fitted((0.28, 0.26), 0.50, 0.29, 10, 0.29),
    "tau2 airline, o4-mini": _fitted((0.45, 0.32), 0.69, 0.51, 10, 0.51),
    "tau airline, GPT-4o": _fitted((0.63, 0.85), 0.46, 0.33, 10.7, 0.33),
    "HumanEval, GPT-3.5": _fitted((0.15, 0.05), 0.38, 0.13, 1, 0),
    "HumanEval, GPT-4 Turbo": _fitted((0.20, 0.023), 0.30, 0.08, 1, 0),
    "HumanEval, with retries": _fitted((0.12, 0.011), 0.52, 0.16, 1.12, 0.14),
}


def _rates(*rates: float, **traits: float) -> Population:
    def draw(random: Random, index: int, size: int) -> SimulatedCase:
        return SimulatedCase(random.choice(rates), cost=random.lognormvariate(0, 0.5), **traits)

    return draw


def _one_dear_case(random: Random, index: int, size: int) -> SimulatedCase:
    """The first case costs as much as all the others together."""
    case = _airline(random, index, size)
    return case if index else replace(case, cost=1.2 * size, cost_noise=0.5)


_MOSTLY_SOLID = (0.99, 0.99, 0.99, 0.8, 0.3)

OTHERS: dict[str, Population] = {
    "All 30%": _rates(0.3),
    "All 50%": _rates(0.5),
    "All 75%": _rates(0.75),
    "All 90%": _rates(0.9),
    "All 97%": _rates(0.97),
    "99% or 25%": _rates(0.99, 0.99, 0.25),
    "Four correlated checks": _rates(*_MOSTLY_SOLID, checks=4, checks_overlap=0.5),
    "Four separate checks": _rates(*_MOSTLY_SOLID, checks=4),
    "Heavy-tailed cost": _rates(*_MOSTLY_SOLID, cost_noise=1.0, turns_noise=0.6),
    "1 run in 30 costs 10 times more": _rates(*_MOSTLY_SOLID, runaways=1 / 30),
    "One case is half the cost": _one_dear_case,
    "Failures cost 5 times more": _rates(*_MOSTLY_SOLID, failure_price=5),
}

POPULATIONS = FITTED | OTHERS
