"""`agentroute compare`."""

from __future__ import annotations

import math
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from .failures import bad_input_exits
from .running import RunFlags, run_flags, watched


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="[AGENT=]NAME",
    help="A candidate: this model for every agent, or for one. Repeatable.",
)
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="NAME",
    help="A candidate from Suite(variants=). Repeatable.",
)
@click.option(
    "--margin",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.05,
    show_default=True,
    help="How far below today's pass rate a candidate may be.",
)
@run_flags
def compare(variants: tuple[str, ...], margin: float, **given: Any) -> None:
    """Find the cheapest candidate that does about as well as what the suites in each PATH run today.

    It changes no baseline. Exits with 0 whichever wins, 2 on bad input, and 3 when samples are missing.
    """
    if math.isnan(margin):  # NaN is inside every range.
        raise click.BadParameter("it is a share, such as 0.05.", param_hint="--margin")
    flags = RunFlags.take(given)

    from ..evals.contest import plan_contest, run_contest
    from ..evals.discovery import find_suites
    from ..evals.strays import no_stray_calls
    from ..reports import publish

    with bad_input_exits():
        words = [word for name in variants for word in ("--variant", name)]
        words += [] if margin == 0.05 else ["--margin", f"{margin:g}"]
        options = flags.options("compare", words)
        config = options.config
        # What a target prints is not part of the report.
        with no_stray_calls(config), redirect_stdout(sys.stderr):
            suites = find_suites(flags.searched(config), config.root)
            plan = plan_contest(suites, flags.selection(), variants, config)
            with watched(config) as watcher:
                run = run_contest(plan, options, watcher, margin)
        publish(run, list(flags.reports))
    raise SystemExit(run.exit_code)
