"""`agentroute eval`."""

from __future__ import annotations

import re
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .failures import bad_input_exits
from .report import report_option

if TYPE_CHECKING:
    from ..evals.executors import RunOptions
    from ..evals.plan import Plan, Selection
    from ..evals.results import RunResult

_KEPT = "What was paid for is kept, and the same command carries on."


def _parse_shard(
    context: click.Context, option: click.Parameter, value: str | None
) -> tuple[int, int] | None:
    if value is None:
        return None
    found = re.fullmatch(r"(\d+)/(\d+)", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as I/N, with I from 1 to N, such as 2/4.")
    return int(found[1]), int(found[2])


@click.command("eval")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--record", is_flag=True, help="Replay what still matches, and pay for and record the rest.")
@click.option("--rerecord", is_flag=True, help="Pay for and record every model call again.")
@click.option("--fresh", is_flag=True, help="Sample the live model and gate it. Changes no cassette.")
@click.option("--accept", is_flag=True, help="Add this run to the baseline.")
@click.option("--against", metavar="REV", help="Also compare with the baseline at this git revision.")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Run on this model. Repeatable.")
@click.option("--repeats", type=click.IntRange(1), metavar="N", help="Attempts at each case.")
@click.option("-k", "keyword", metavar="TEXT", help="Only cases with TEXT in their id, tags or suite's name.")
@report_option
@click.option("--max-spend", type=float, metavar="USD", help="Stop recording once this much is spent.")
@click.option(
    "--max-age", metavar="AGE", help="With --record, also renew recordings older than this, such as 30d."
)
@click.option("--concurrency", type=click.IntRange(1), metavar="N", help="Cases at once in each process (8).")
@click.option(
    "--shard", callback=_parse_shard, metavar="I/N", help="Run one of N parts, for `agentroute report`."
)
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Run the cases in N processes.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the cases on this Dask cluster.")
@click.option(
    "--send",
    "extras",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    metavar="PATH",
    help="With --scheduler, also send this file or folder, for code outside Python to read. Repeatable.",
)
def evaluate(
    paths: tuple[Path, ...],
    record: bool,
    rerecord: bool,
    fresh: bool,
    accept: bool,
    against: str | None,
    models: tuple[str, ...],
    repeats: int | None,
    keyword: str | None,
    reports: tuple[Path, ...],
    shard: tuple[int, int] | None,
    workers: int | None,
    scheduler: str | None,
    extras: tuple[Path, ...],
    **settings: Any,
) -> None:
    """Run the suites in each PATH (default: evals/), and gate them on their baselines.

    Exits with 0 if the gate passes, 1 on a regression, 2 on bad input, and 3 when there is no verdict.
    """
    if record and rerecord:
        raise click.UsageError("Give --record or --rerecord, not both.")
    if fresh and (record or rerecord or accept):
        raise click.UsageError(
            "--fresh changes no file, so it cannot go with --record, --rerecord or --accept."
        )
    if not all(name.strip() for name in models):
        raise click.UsageError("--model needs a name.")
    if scheduler is not None and not scheduler.strip():
        raise click.UsageError("--scheduler needs an address, such as tcp://10.0.0.5:8786.")
    if extras and not scheduler:
        raise click.UsageError("--send goes with --scheduler.")

    from ..config import load_config
    from ..evals.accept import why_not_acceptable
    from ..evals.against import Revision, compare_in_pull_request, compare_with
    from ..evals.discovery import default_paths, find_suites
    from ..evals.executors import RunOptions, Workers
    from ..evals.plan import Selection, make_plan
    from ..evals.strays import no_stray_calls
    from ..reports import check_report_path, publish

    with bad_input_exits():
        for path in reports:
            check_report_path(path)
        mode = "all" if rerecord else "missing" if record else "none" if fresh else None
        config = load_config(paths[0] if paths else Path.cwd(), fallback=Path.cwd()).with_flags(
            record=mode, **settings
        )
        earlier = Revision.named(against, config.root) if against is not None else None
        selection = Selection(keyword, models, repeats, shard)
        searched = list(paths) or default_paths(config.root)
        whole_folders = [] if keyword or models else [path for path in searched if path.is_dir()]
        # What a target prints is not part of the report.
        with no_stray_calls(config), redirect_stdout(sys.stderr):
            elsewhere = Workers(searched, workers, scheduler, extras)
            plan = make_plan(find_suites(searched, config.root), selection, config, mend=accept)
            if shard is None or shard[0] == 1:
                plan.find_abandoned(whole_folders)
            options = RunOptions(config, _record_command(paths, selection), elsewhere)
            run = _run_fresh(plan, options) if fresh else _run(plan, options, to_accept=accept)
        if earlier:
            run.against = compare_with(earlier, plan, whole_folders)
        else:
            run.against = compare_in_pull_request(config.root, plan, whole_folders)
        publish(run, list(reports))
        if accept and not run.accepted:
            click.echo(f"The baseline was not written, because {why_not_acceptable(run)}.", err=True)
    raise SystemExit(run.exit_code)


def _run(plan: Plan, options: RunOptions, *, to_accept: bool = False) -> RunResult:
    """Run the plan, and end the command if it is interrupted or loses its workers."""
    from ..evals.executors import ErrorWorkers
    from ..evals.runner import run_plan
    from ..text import visible
    from .progress import showing_progress

    is_recording = options.config.record != "none"
    try:
        with showing_progress(is_recording=is_recording) as watcher:
            return run_plan(plan, options, watcher, to_accept=to_accept)
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. {_KEPT}", err=True)
        raise SystemExit(130) from None
    except ErrorWorkers as error:
        click.echo(f"No verdict. {visible(str(error))} {_KEPT if is_recording else ''}", err=True)
        raise SystemExit(3) from None


def _run_fresh(plan: Plan, options: RunOptions) -> RunResult:
    from ..evals.fresh import FreshSamples

    samples = FreshSamples(options.config, f"{options.record_command} {plan.shard}")
    run = _run(plan, replace(options, config=samples.config))
    run.is_fresh = True
    if not any(finding.rule in ("outage", "capped") for suite in run.suites for finding in suite.findings):
        samples.discard()
    return run


def _record_command(paths: tuple[Path, ...], selection: Selection) -> str:
    from ..text import command_line

    words = ["agentroute", "eval", *map(str, paths)]
    for name in selection.models:
        words += ["--model", name]
    if selection.repeats:
        words += ["--repeats", str(selection.repeats)]
    if selection.keyword:
        words += ["-k", selection.keyword]
    return command_line([*words, "--record"])
