"""Noticing a misspelt agent in `--model AGENT=NAME` before a pass is paid for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..cassettes.files.storage import read_if_sound
from ..config import Config
from ..files import read_bytes, source_files
from ..transcript.contents import every_run
from .errors import ErrorSuite
from .plan import Plan


def refuse_unknown_agents(plan: Plan, config: Config) -> None:
    """Raise if an agent to swap is in neither the cases' recordings nor the project's source.

    If a case has no recording, only running it shows its agents. So does a shard, which has only some cases.
    """
    jobs = [job for job in plan.jobs if job.setup.agent_model]
    if config.record == "none" or plan.shard or not jobs:
        return
    recorded: set[str] = set()
    unknown = {job.setup.agent_model[0] for job in jobs if job.setup.agent_model}
    for job in jobs:
        as_it_is = replace(job, setup=replace(job.setup, agent_model=None), repeat=1)
        transcript = read_if_sound(as_it_is.cassette(config.cassettes))
        if transcript is None:
            return
        recorded |= {run.agent for run in every_run(transcript) if run.role == "agent"}
        if unknown <= recorded:
            return
    for name in sorted(unknown - recorded):
        if not _is_in_source(name, config.root):  # Or else it may be newer than the recordings.
            names = ", ".join(sorted(recorded)) or "none"
            raise ErrorSuite(f"--model {name}=...: no agent of that name ran. Those that did: {names}.")


def _is_in_source(name: str, root: Path) -> bool:
    for file in source_files(root):
        with suppress(OSError, ValueError):
            if name.encode() in read_bytes(file):
                return True
    return False
