"""The simulation of choosing among candidates."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from random import Random
from statistics import fmean

from agentroute_harness.evals.statistics import Contest

from .agents import Agent, suite_falls
from .populations import POPULATIONS, draw_agent

Field = list[tuple[float, float]]
"""Each candidate's cost as a share of today's, and how far its pass rate is below today's."""

FIELDS: dict[str, Field] = {
    "Cheaper is worse, and the fourth will do": [
        (0.05, 0.3),
        (0.1, 0.2),
        (0.25, 0.1),
        (0.5, 0),
        (0.8, 0),
        (2, 0),
    ],
    "The cheapest will do": [(0.1, 0), (0.2, 0.1), (0.3, 0.2), (0.5, 0), (0.8, 0.1), (2, 0)],
    "One is 2 points worse, and will do": [
        (0.05, 0.3),
        (0.1, 0.15),
        (0.3, 0.02),
        (0.5, 0.1),
        (0.8, 0),
        (2, 0),
    ],
    "All six are 10 points worse": [(0.1, 0.1), (0.2, 0.1), (0.3, 0.1), (0.4, 0.1), (0.6, 0.1), (0.8, 0.1)],
}
MARGIN = 0.05


def contests(name: str, size: int, field: Field, trials: int) -> tuple[float, float, float]:
    """How often the choice is right, how often it is 10 points worse or more, and the mean passes paid."""
    random = Random(f"{name} {size} {field}")
    drops = {f"{price}": drop for price, drop in field}
    right = next((f"{price}" for price, drop in sorted(field) if price < 1 and drop <= MARGIN), None)
    results = []
    for _ in range(trials):
        today = draw_agent(POPULATIONS[name], size, random)
        agents = {None: today} | {f"{price}": _candidate(today, price, drop, random) for price, drop in field}
        contest = Contest(today, drops, margin=MARGIN)
        samples = {side: defaultdict(list) for side in agents}
        calls = 0
        while wanted := contest.wanted(samples):
            for (side, case_id), more in wanted.items():
                samples[side][case_id] += [agents[side][case_id].run(random) for _ in range(more)]
                calls += more
        chosen = contest.choice(samples).recommended
        results.append((chosen == right, drops.get(chosen, 0) >= 0.1, calls / size))
    return tuple(map(fmean, zip(*results, strict=True)))


def _candidate(today: Agent, price: float, drop: float, random: Random) -> Agent:
    """Another model finds other cases hard, so a fifth of the cases trade their pass rates."""
    traded = random.sample(list(today), len(today) // 5)
    rates = {key: today[other].rate for key, other in zip(traded, traded[1:] + traded[:1], strict=True)}
    agent = {
        case_id: replace(case, rate=rates.get(case_id, case.rate), cost=case.cost * price)
        for case_id, case in today.items()
    }
    return suite_falls(drop)(agent, random) if drop else agent
