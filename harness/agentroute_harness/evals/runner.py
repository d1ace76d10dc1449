"""An eval run: run the jobs through an executor, sample where there is doubt, and decide."""

from __future__ import annotations

from collections.abc import Sequence

from ..cassettes.causes import total_cost
from .accept import accept, move_renamed_cassettes, why_not_acceptable
from .agent_names import refuse_unknown_agents
from .executors import RunOptions
from .gate.decision import decide
from .gate.unseen import require_swapped_agents
from .plan import Plan
from .results import FORMAT, RunResult
from .rounds import Rounds, Watcher, open_rounds
from .sampling import Sampler, sample, sample_for_verdict


def run_plan(plan: Plan, options: RunOptions, watcher: Watcher, *, to_accept: bool = False) -> RunResult:
    """Run and gate `plan`. With `to_accept`, make it the baseline too, unless that is refused."""
    config = options.config
    is_recording = config.record != "none"
    refuse_unknown_agents(plan, config)
    with open_rounds(options, plan.shard, watcher) as rounds:
        first = rounds.run(plan.jobs)
        samplers = [
            Sampler(section, first, config.cassettes, config.record, is_shard=plan.shard is not None)
            for section in plan.sections
        ]
        suites = [*(sampler.result for sampler in samplers), *plan.abandoned.values()]
        if not plan.shard:
            require_swapped_agents(suites)
        sample_for_verdict(samplers, rounds.run, rounds.replay)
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
            move_renamed_cassettes(plan, config.cassettes)
    return run


def _fill_baseline(samplers: Sequence[Sampler], rounds: Rounds, watcher: Watcher) -> None:
    """Take the samples that only the baseline needs, after saying what they will cost."""
    prices = [sampler.price_of(job) for sampler in samplers for job in sampler.jobs_for_baseline()]
    if prices:
        cost = total_cost(cost for _, cost in prices)
        watcher.baseline_needs(len(prices), sum(calls for calls, _ in prices), cost)
        sample(samplers, Sampler.jobs_for_baseline, rounds.run)
