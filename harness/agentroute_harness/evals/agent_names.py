"""Noticing a misspelt agent in `--model AGENT=NAME` before a pass is paid for."""

from __future__ import annotations

from dataclasses import replace

from ..cassettes.files.storage import read_if_sound
from ..config import Config
from ..files import source_texts
from ..transcript.contents import every_run
from .gate.unseen import no_such_agent
from .plan import Plan


def refuse_unknown_agents(plan: Plan, config: Config) -> None:
    """Raise if an agent to swap is in neither the cases' recordings nor the project's source.

    If a case has no recording, only running it shows its agents. So does a shard, which has only some cases.
    """
    jobs = [job for job in plan.jobs if job.setup.agent_model]
    if config.record == "none" or plan.shard or not jobs:
        return
    recorded: set[str] = set()
    swapped = {job.setup.agent_model[0] for job in jobs if job.setup.agent_model}
    for job in jobs:
        as_it_is = replace(job, setup=replace(job.setup, agent_model=None), repeat=1)
        transcript = read_if_sound(as_it_is.cassette(config.cassettes))
        if transcript is None:
            return
        recorded |= {run.agent for run in every_run(transcript) if run.role == "agent"}
        if swapped <= recorded:
            return
    for name in sorted(swapped - recorded):
        # One that is in the source may be newer than the recordings.
        if not any(name.encode() in source for source in source_texts(config.root)):
            raise no_such_agent(name, recorded)
