"""The gate that ships, and two gates with fixed repeats, each run on a simulated agent."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from random import Random

from agentroute_harness.evals.statistics import (
    Evidence,
    Referee,
    Rules,
    Sample,
    evidence_from,
    paired_p_value,
)

from .agents import Agent

Baseline = dict[str, Evidence]
Gate = Callable[[Baseline, Agent, Random], tuple[bool, float]]
RULES = Rules()


def first_baseline(agent: Agent, random: Random, samples: int = RULES.samples) -> Baseline:
    return {key: evidence_from([case.run(random) for _ in range(samples)]) for key, case in agent.items()}


class Recording:
    """The samples of one new recording of an agent, taken as a referee asks for them."""

    def __init__(self, agent: Agent, random: Random) -> None:
        self._agent, self._random = agent, random
        self.samples: dict[str, list[Sample]] = {case_id: [] for case_id in agent}

    def take(self, wanted_of: Callable[[dict[str, list[Sample]]], dict[str, int]]) -> None:
        while wanted := wanted_of(self.samples):
            for case_id, more in wanted.items():
                self.samples[case_id] += [self._agent[case_id].run(self._random) for _ in range(more)]

    @property
    def passes(self) -> float:
        """What it paid for, in passes over the suite."""
        return sum(map(len, self.samples.values())) / len(self.samples)


def adaptive(baseline: Baseline, agent: Agent, random: Random) -> tuple[bool, float]:
    """Whether the gate that ships fails the agent, and the passes that it paid for."""
    referee, recording = Referee(baseline, RULES), Recording(agent, random)
    recording.take(referee.wanted)
    return referee.verdict(recording.samples).failed, recording.passes


def five_repeats(baseline: Baseline, agent: Agent, random: Random) -> tuple[bool, float]:
    """Five repeats, a paired test of the pass rate at 5%, and plain limits on cost and turns."""
    new = first_baseline(agent, random, 5)
    drops = [Fraction(baseline[key].passed.passes - new[key].passed.passes, 5) for key in agent]
    return paired_p_value(drops) < 0.05 or _spends_more(baseline, new), 5


def one_sample(baseline: Baseline, agent: Agent, random: Random) -> tuple[bool, float]:
    """One sample, in which no case that passed may fail, and plain limits on cost and turns."""
    new = first_baseline(agent, random, 1)
    broke = any(new[key].passed.rate < baseline[key].passed.rate for key in agent)
    return broke or _spends_more(baseline, new), 1


def _spends_more(old: Baseline, new: Baseline) -> bool:
    def total(baseline: Baseline, amount: str) -> float:
        return sum(getattr(evidence, amount).mean for evidence in baseline.values())

    return any(total(new, amount) > 1.1 * total(old, amount) for amount in ("cost", "turns"))
