"""An eval run: run the jobs through an executor, sample where there is doubt, and decide."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .accept import accept, why_not_acceptable
from .executors import RunOptions
from .gate.decision import decide
from .job import Job
from .plan import Plan, require_agent
from .results import FORMAT, Attempt, RunResult
from .rounds import Rounds, Watcher, open_rounds
from .sampling import Sampler, sample, sample_for_verdict


def run_plan(plan: Plan, options: RunOptions, watcher: Watcher, *, to_accept: bool = False) -> RunResult:
    """Run and gate `plan`. With `to_accept`, make it the baseline too, unless that is refused."""
    config = options.config
    is_recording = config.record != "none"
    with open_rounds(options, plan.shard, watcher) as rounds:
        first = rounds.run(plan.jobs, True)
        if rounds.is_finished and not plan.shard:
            _require_agents(plan, first)
        samplers = [
            Sampler(section, first, config.cassettes, config.record, is_shard=plan.shard is not None)
            for section in plan.sections
        ]
        sample_for_verdict(samplers, rounds.run)
        suites = [*(sampler.result for sampler in samplers), *plan.abandoned.values()]
        run = decide(RunResult(FORMAT, suites, options.record_command, plan.shard))
        if to_accept and is_recording and not why_not_acceptable(run):
            _fill_baseline(samplers, rounds, watcher)
            decide(run)
        if to_accept and not why_not_acceptable(run):
            accept(plan, run)
        if rounds.is_finished and (run.accepted or is_recording):
            for sampler in samplers:
                sampler.delete_further_samples(keep_needed=not run.accepted)
        if run.accepted:
            plan.move_renamed_cassettes(config.cassettes)
    return run


def _require_agents(plan: Plan, attempts: Mapping[Job, Attempt]) -> None:
    for agent in {section.agent for section in plan.sections}:
        require_agent(agent, attempts.values())


def _fill_baseline(samplers: Sequence[Sampler], rounds: Rounds, watcher: Watcher) -> None:
    prices = [sampler.price_of(job) for sampler in samplers for job in sampler.jobs_for_baseline()]
    if prices:
        costs = [cost for _, cost in prices if cost is not None]
        cost = sum(costs) if len(costs) == len(prices) else None
        watcher.baseline_needs(len(prices), sum(calls for calls, _ in prices), cost)
        sample(samplers, Sampler.jobs_for_baseline, rounds.run)
