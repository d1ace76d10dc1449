"""False alarms on real trials: a CSV of source, agent, case, trial, passed, cost and turns."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from random import Random

from agentroute_harness.evals.statistics import Referee, Sample, evidence_from

from .gates import RULES

Trials = dict[str, list[Sample]]
"""One agent's runs of each case, in the order of the trials."""


def read_trials(path: Path) -> list[Trials]:
    agents: dict[tuple[str, str], Trials] = defaultdict(lambda: defaultdict(list))
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: int(row["trial"])):
            cost = float(row["cost"]) if row["cost"] else None
            sample = Sample(row["passed"] == "1", {}, float(row["turns"] or 1), cost)
            agents[row["source"], row["agent"]][row["case"]].append(sample)
    return list(agents.values())


def pairs_failed(agents: list[Trials]) -> Iterator[bool]:
    """The verdict on each trial, with each other trial of the same agent as the baseline."""
    for trials in agents:
        for old, new in permutations(range(_count(trials)), 2):
            yield _failed(trials, [old], new)


def held_out_failed(agents: list[Trials]) -> Iterator[bool]:
    """The verdict on each trial, with all the agent's other trials as the baseline."""
    for trials in agents:
        for new in range(_count(trials)):
            yield _failed(trials, [old for old in range(_count(trials)) if old != new], new)


def _count(trials: Trials) -> int:
    return min(map(len, trials.values()))


def _failed(trials: Trials, olds: list[int], new: int) -> bool:
    """There are too few trials to answer every request, so further samples are redrawn from all of them."""
    random = Random(f"{olds} {new}")
    referee = Referee(
        {key: evidence_from([runs[old] for old in olds]) for key, runs in trials.items()}, RULES
    )
    samples = {case_id: [runs[new]] for case_id, runs in trials.items()}
    while wanted := referee.wanted(samples):
        for case_id, more in wanted.items():
            samples[case_id] += random.choices(trials[case_id], k=more)
    return referee.verdict(samples).failed
