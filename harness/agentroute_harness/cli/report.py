"""`agentroute report`."""

from __future__ import annotations

from pathlib import Path

import click

from .failures import bad_input_exits
from .flags import report_option


@click.command()
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="RUN.json...")
@report_option
def report(runs: tuple[Path, ...], reports: tuple[Path, ...]) -> None:
    """Merge saved runs or shards, gate them, and render the result."""
    from ..evals.merging import merge_runs
    from ..evals.saved_runs import read_run
    from ..reports import check_report_path, publish

    with bad_input_exits():
        for path in reports:
            check_report_path(path)
        run = merge_runs([read_run(path) for path in runs])
        run.is_saved = True
        publish(run, list(reports))
    raise SystemExit(run.exit_code)
