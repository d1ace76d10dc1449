"""`agentroute eval`."""

from __future__ import annotations

import re
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .failures import bad_input_exits
from .report import report_option

if TYPE_CHECKING:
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
@click.option("--accept", is_flag=True, help="Write this run as the baseline.")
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
    accept: bool,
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
    if not all(name.strip() for name in models):
        raise click.UsageError("--model needs a name.")
    if scheduler is not None and not scheduler.strip():
        raise click.UsageError("--scheduler needs an address, such as tcp://10.0.0.5:8786.")
    if extras and not scheduler:
        raise click.UsageError("--send goes with --scheduler.")

    from ..config import load_config
    from ..evals.baseline import abandoned_baselines
    from ..evals.discovery import find_suites
    from ..evals.executors import ErrorWorkers, RunOptions, Workers
    from ..evals.plan import Selection, make_plan
    from ..evals.runner import run_plan
    from ..evals.strays import no_stray_calls
    from ..reports import check_report_path, publish
    from ..text import visible
    from .progress import showing_progress

    with bad_input_exits():
        for path in reports:
            check_report_path(path)
        mode = "all" if rerecord else "missing" if record else None
        config = load_config(paths[0] if paths else Path.cwd(), fallback=Path.cwd()).with_flags(
            record=mode, **settings
        )
        selection = Selection(keyword, models, repeats, shard)
        # What a target prints is not part of the report.
        with no_stray_calls(config), redirect_stdout(sys.stderr):
            default = Path("evals") if Path("evals").exists() else config.root / "evals"
            elsewhere = Workers(paths or [default], workers, scheduler, extras)
            suites = find_suites(paths or [default], config.root)
            plan = make_plan(suites, selection)
            if not keyword and not models and (shard is None or shard[0] == 1):
                plan.abandoned = abandoned_baselines(paths or [default], suites)
            options = RunOptions(config, _record_command(paths, selection), elsewhere)
            try:
                with showing_progress(len(plan.jobs), is_recording=config.record != "none") as advance:
                    run = run_plan(plan, options, advance)
            except KeyboardInterrupt:
                click.echo(f"\nInterrupted. {_KEPT}", err=True)
                raise SystemExit(130) from None
            except ErrorWorkers as error:
                click.echo(f"No verdict. {visible(str(error))} {_KEPT * (config.record != 'none')}", err=True)
                raise SystemExit(3) from None
        if accept:
            _accept(plan, run)
        publish(run, list(reports))
        if accept and not run.accepted:
            click.echo("The baseline was not written, because some cases have no verdict.", err=True)
    raise SystemExit(run.exit_code)


def _accept(plan: Plan, run: RunResult) -> None:
    from ..evals.baseline import accept
    from ..files import shown

    if any(finding.decision == "undecided" for suite in run.suites for finding in suite.findings):
        return
    for suite in dict.fromkeys(section.suite for section in plan.sections):
        results = [result for result in run.suites if result.name == suite.name and result.size]
        superseded = [section.former_model for section in plan.sections if section.suite is suite]
        run.accepted.append(shown(accept(suite, results, superseded)))
    for path in plan.abandoned:
        path.unlink()
    run.exit_code = 0


def _record_command(paths: tuple[Path, ...], selection: Selection) -> str:
    words = ["agentroute", "eval", *map(str, paths)]
    for name in selection.models:
        words += ["--model", name]
    if selection.repeats:
        words += ["--repeats", str(selection.repeats)]
    if selection.keyword:
        words += ["-k", selection.keyword]
    return shlex.join([*words, "--record"])
