"""The arguments and flags that several commands take, so that each is spelt and explained once."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from ..config import Mode

Command = TypeVar("Command", bound=Callable[..., Any])

paths_argument = click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
keyword_option = click.option(
    "-k", "keyword", metavar="TEXT", help="Only cases with TEXT in their id, tags or suite's name."
)
report_option = click.option(
    "--report",
    "reports",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write a report, in the format of its name: .html, .md, .json, .xml or .csv. Repeatable.",
)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator that adds all of `options` to a command, in the order in which --help shows them."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


recording_options = together(
    click.option("--record", is_flag=True, help="Replay what still matches, and pay for the rest."),
    click.option("--rerecord", is_flag=True, help="Pay for every model call again."),
    click.option("--max-spend", type=float, metavar="USD", help="Stop recording once this much is spent."),
)


def record_mode(record: bool, rerecord: bool) -> Mode | None:
    """The mode that --record and --rerecord ask for. With neither it is None, and the settings decide."""
    if record and rerecord:
        raise click.UsageError("Give --record or --rerecord, not both.")
    if rerecord:
        return "all"
    return "missing" if record else None
