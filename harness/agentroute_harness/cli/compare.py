"""`agentroute compare`."""

from __future__ import annotations

import math
from typing import Any

import click

from .failures import bad_input_exits
from .flags import paths_argument, recording_options
from .running import RunFlags, run_options, running_user_code, watched

_USUAL_MARGIN = 0.05


@click.command(short_help="Find the cheapest model or variant that does the job.")
@paths_argument
@recording_options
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
    default=_USUAL_MARGIN,
    show_default=True,
    help="How far below today's pass rate a candidate may be.",
)
@run_options
def compare(variants: tuple[str, ...], margin: float, **given: Any) -> None:
    """Find the cheapest candidate that does about as well as what the suites in each PATH run today.

    It changes no baseline. Exits with 0 whichever wins, 2 on bad input, and 3 when samples are missing.
    """
    if math.isnan(margin):  # NaN is inside every range.
        raise click.BadParameter("it is a share, such as 0.05.", param_hint="--margin")
    flags = RunFlags(**given)

    from ..evals.contest import plan_contest, run_contest
    from ..evals.discovery import find_suites
    from ..reports import publish

    with bad_input_exits():
        words = [word for name in variants for word in ("--variant", name)]
        if margin != _USUAL_MARGIN:
            words += ["--margin", f"{margin:g}"]
        options = flags.options("compare", words)
        config = options.config
        with running_user_code(config):
            suites = find_suites(flags.searched(config), config.root)
            plan = plan_contest(suites, flags.selection(), variants, config)
            with watched(config) as watcher:
                run = run_contest(plan, options, watcher, margin)
        publish(run, list(flags.reports))
    raise SystemExit(run.exit_code)
