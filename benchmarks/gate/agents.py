"""Simulated agents, and the changes that are made to them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from agentroute_harness.evals.statistics import Sample

SOLID = 0.95
"""A case that passes more often than this is solid."""


@dataclass(frozen=True)
class SimulatedCase:
    """How an agent does on one case. Cost and turns are log-normal around `cost` and `turns`."""

    rate: float
    cost: float = 1.0
    cost_noise: float = 0.3
    turns: float = 6.0
    turns_noise: float = 0.3
    failure_price: float = 1.0
    """How many times as much a failing run costs, in money and in turns."""
    runaways: float = 0.0
    """The chance that a run costs 10 times as much, in money and in turns."""
    checks: int = 1
    checks_overlap: float = 0.0
    """The chance that each other check fails along with the one that failed the run."""

    def run(self, random: Random) -> Sample:
        passed = random.random() < self.rate
        checks = dict.fromkeys(map(str, range(self.checks)), True)
        if not passed:
            culprit = str(random.randrange(self.checks))
            checks = {name: name != culprit and random.random() >= self.checks_overlap for name in checks}
        price = 1.0 if passed else self.failure_price
        if self.runaways and random.random() < self.runaways:
            price *= 10
        luck = random.gauss()  # A run that takes more turns also costs more.
        turns = price * self.turns * math.exp(self.turns_noise * luck)
        whole_turns = max(1, math.floor(turns + random.random()))
        return Sample(passed, checks, whole_turns, price * self.cost * math.exp(self.cost_noise * luck))


Agent = dict[str, SimulatedCase]
Edit = Callable[[Agent, Random], Agent | None]
"""Changes an agent. None if the agent has no such cases to change."""


def unchanged(agent: Agent, random: Random) -> Agent:
    return agent


def solid_cases_fall(count: int, rate: float) -> Edit:
    def edit(agent: Agent, random: Random) -> Agent | None:
        solid = [case_id for case_id, case in agent.items() if case.rate > SOLID]
        if len(solid) < count:
            return None
        return agent | {
            case_id: replace(agent[case_id], rate=rate) for case_id in random.sample(solid, count)
        }

    return edit


def suite_falls(drop: float) -> Edit:
    """Every case's odds of passing shrink by one factor, so the cases that were flaky lose the most."""

    def edit(agent: Agent, random: Random) -> Agent:
        rates = [min(case.rate, 0.9999) for case in agent.values()]
        goal = sum(rates) - drop * len(rates)
        low, high = -20.0, 0.0
        for _ in range(16):
            middle = (low + high) / 2
            factor = math.exp(middle)
            fallen = [factor * rate / (factor * rate + 1 - rate) for rate in rates]
            low, high = (low, middle) if sum(fallen) > goal else (middle, high)
        return {
            key: replace(case, rate=rate) for (key, case), rate in zip(agent.items(), fallen, strict=True)
        }

    return edit


def cost_rises(share: float) -> Edit:
    return lambda agent, _: {key: replace(case, cost=case.cost * (1 + share)) for key, case in agent.items()}


def turns_rise(share: float) -> Edit:
    return lambda agent, _: {
        key: replace(case, turns=case.turns * (1 + share)) for key, case in agent.items()
    }
