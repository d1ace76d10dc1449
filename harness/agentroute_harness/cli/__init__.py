"""The `agentroute` command. Each subcommand imports what it needs as it runs, so that --help is quick."""

from __future__ import annotations

import gc
import io
import sys

import click

from .case import case
from .cassettes import cassette
from .compare import compare
from .evaluate import evaluate
from .failures import Commands
from .init import init
from .judge import judge
from .proxy import proxy
from .report import report
from .stand_in import stand_in


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agentroute-harness")
def main() -> None:
    """Evaluate agents, and look after their recordings.

    Start with `agentroute init`, which writes an example. Each command takes --help.
    """
    gc.set_threshold(50_000)  # Most of what a command allocates is kept, so collect seldom.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A model's text may not fit the terminal's encoding.


main.add_command(evaluate)
main.add_command(compare)
main.add_command(report)
main.add_command(case)
main.add_command(cassette)
main.add_command(judge)
main.add_command(proxy)
main.add_command(init)
main.add_command(stand_in)
