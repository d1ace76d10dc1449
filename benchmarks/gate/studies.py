"""Each question that the simulation answers, for one population. Every study has its own seed."""

from __future__ import annotations

import time
from functools import partial
from random import Random
from statistics import fmean

from agentroute_harness.evals.statistics import Referee, Sample

from .agents import Edit, suite_falls
from .gates import RULES, Gate, Recording, adaptive, first_baseline
from .populations import POPULATIONS, draw_agent

ROUNDS = 20
_RECORDINGS_OF_A_SUITE = 4
"""Drawing a suite and its baseline is most of the work, so a few trials share one."""


def red_share(
    name: str, size: int, edit: Edit, trials: int, gate: Gate = adaptive, samples: int = RULES.samples
) -> tuple[float, float] | None:
    """How often a gate fails the edited agent, and the mean passes paid. None if the edit does not apply."""
    random = Random(f"{name} {size} {samples}")
    results = []
    for trial in range(trials):
        if trial % _RECORDINGS_OF_A_SUITE == 0:
            agent = draw_agent(POPULATIONS[name], size, random)
            baseline = first_baseline(agent, random, samples)
        if edited := edit(agent, random):
            results.append(gate(baseline, edited, random))
    if len(results) < trials / 2:
        return None
    return fmean(failed for failed, _ in results), fmean(passes for _, passes in results)


def reds_over_rounds(name: str, size: int, edit: Edit, chains: int) -> list[list[bool]]:
    """For each chain, which of 20 rounds of editing, recording and accepting were red."""
    random = Random(f"{name} {size} rounds")
    reds = []
    for _ in range(chains):
        agent = draw_agent(POPULATIONS[name], size, random)
        baseline = first_baseline(agent, random)
        chain = []
        for _ in range(ROUNDS):
            agent = edit(agent, random) or agent
            referee, recording = Referee(baseline, RULES), Recording(agent, random)
            recording.take(referee.wanted)
            chain.append(referee.verdict(recording.samples).failed)
            recording.take(referee.wanted_to_accept)
            baseline = referee.absorb(recording.samples)
        reds.append(chain)
    return reds


def claimed_drop_caught(name: str, size: int, trials: int) -> tuple[float, float]:
    """The drop that green verdicts say they would have noticed, and how often such a drop is then caught."""
    random = Random(f"{name} {size} claim")
    claims, caught = [], []
    for _ in range(trials):
        agent = draw_agent(POPULATIONS[name], size, random)
        baseline = first_baseline(agent, random)
        referee, recording = Referee(baseline, RULES), Recording(agent, random)
        recording.take(referee.wanted)
        if drop := referee.verdict(recording.samples).noticeable_drop:
            claims.append(drop)
            caught.append(adaptive(baseline, suite_falls(drop)(agent, random), random)[0])
    return fmean(claims), fmean(caught)


def sharded(name: str, size: int, edit: Edit, shards: int, trials: int) -> tuple[float, float]:
    """How often the merge has no verdict, for want of a sample that no shard took, and the passes paid."""
    random = Random(f"{name} {size} shards")
    undecided, passes = [], []
    for _ in range(trials):
        agent = draw_agent(POPULATIONS[name], size, random)
        baseline = first_baseline(agent, random)
        edited = list((edit(agent, random) or agent).items())
        merged = Recording(agent, random)
        for shard in range(shards):
            referee, recording = Referee(baseline, RULES), Recording(dict(edited[shard::shards]), random)
            recording.take(partial(referee.wanted, partial=True))
            merged.samples |= recording.samples
        verdict = Referee(baseline, RULES).verdict(merged.samples)
        undecided.append(not verdict.is_complete and not verdict.failed)
        passes.append(merged.passes)
    return fmean(undecided), fmean(passes)


def seconds_to_decide(name: str, size: int) -> float:
    """The processor time that a replay spends in the referee, from the first question to the verdict."""
    random = Random(f"{name} {size} time")
    agent = draw_agent(POPULATIONS[name], size, random)
    baseline = first_baseline(agent, random)
    recorded = {case_id: [case.run(random) for _ in range(40)] for case_id, case in agent.items()}
    samples: dict[str, list[Sample]] = {case_id: [] for case_id in agent}
    start = time.process_time()
    referee = Referee(baseline, RULES)
    while wanted := referee.wanted(samples):
        for case_id, more in wanted.items():
            samples[case_id] = recorded[case_id][: len(samples[case_id]) + more]
    referee.verdict(samples)
    return time.process_time() - start
