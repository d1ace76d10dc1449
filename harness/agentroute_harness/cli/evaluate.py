"""`agentroute eval`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from .failures import bad_input_exits
from .flags import paths_argument, recording_options
from .running import RunFlags, run_options, running_user_code, watched

if TYPE_CHECKING:
    from ..evals.executors import RunOptions
    from ..evals.plan import Plan
    from ..evals.results import RunResult


@click.command("eval", short_help="Run the suites, and gate them on their baselines.")
@paths_argument
@recording_options
@click.option("--fresh", is_flag=True, help="Sample the live model and gate it. Changes no cassette.")
@click.option("--accept", is_flag=True, help="Add this run to the baseline.")
@click.option("--against", metavar="REV", help="Also compare with the baseline at this git revision.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="[AGENT=]NAME",
    help="Run every agent, or one, on this model. Repeatable.",
)
@run_options
def evaluate(fresh: bool, accept: bool, against: str | None, **given: Any) -> None:
    """Run the suites in each PATH (default: evals/), and gate them on their baselines.

    Exits with 0 if the gate passes, 1 on a regression, 2 on bad input, and 3 when there is no verdict.
    """
    flags = RunFlags(**given)
    if fresh and (flags.record or flags.rerecord or accept):
        raise click.UsageError(
            "--fresh changes no file, so it cannot go with --record, --rerecord or --accept."
        )

    from ..evals.accept import why_not_acceptable
    from ..evals.discovery import find_suites
    from ..evals.plan import make_plan
    from ..evals.revisions.against import Revision, compare_in_pull_request, compare_with
    from ..reports import publish

    with bad_input_exits():
        options = flags.options("eval", may_record=not fresh)
        config, searched = options.config, flags.searched(options.config)
        earlier = Revision.named(against, config.root) if against is not None else None
        # Only a run of everything in a folder can tell that a baseline there has lost its suite.
        whole_folders = [] if flags.keyword or flags.models else [path for path in searched if path.is_dir()]
        with running_user_code(config):
            plan = make_plan(find_suites(searched, config.root), flags.selection(), config, mend=accept)
            if flags.shard is None or flags.shard[0] == 1:
                plan.find_abandoned(whole_folders)
            run = _run_fresh(plan, options) if fresh else _run(plan, options, to_accept=accept)
        if earlier:
            run.against = compare_with(earlier, plan, whole_folders)
        else:
            run.against = compare_in_pull_request(config.root, plan, whole_folders)
        if any(path.suffix.lower() in (".html", ".json") for path in flags.reports):
            from ..evals.revisions.history import add_history

            add_history(run, plan, config)
        publish(run, list(flags.reports))
        if accept and not run.accepted:
            click.echo(f"The baseline was not written, because {why_not_acceptable(run)}.", err=True)
        _point_out_conflicts(plan)
    raise SystemExit(run.exit_code)


def _point_out_conflicts(plan: Plan) -> None:
    from ..evals.baseline.file import baseline_path, has_conflict
    from ..files import shown

    for path in filter(has_conflict, map(baseline_path, plan.suites)):
        click.echo(f"{shown(path)} still has merge conflict markers, which --accept mends.", err=True)


def _run(plan: Plan, options: RunOptions, *, to_accept: bool = False) -> RunResult:
    from ..evals.runner import run_plan

    with watched(options.config) as watcher:
        return run_plan(plan, options, watcher, to_accept=to_accept)


def _run_fresh(plan: Plan, options: RunOptions) -> RunResult:
    """Record in a folder apart, which is kept only if the same command will have to carry on from it."""
    from ..evals.fresh import FreshSamples
    from ..evals.gate.decision import decide

    samples = FreshSamples(options.config, f"{options.record_command} {plan.shard}")
    run = _run(plan, replace(options, config=samples.config))
    run.is_fresh = True
    decide(run)
    if not any(finding.rule in ("outage", "capped") for suite in run.suites for finding in suite.findings):
        samples.discard()
    return run
