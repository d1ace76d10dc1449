"""`agentroute case`: looking after the cases of a dataset."""

from __future__ import annotations

from pathlib import Path

import click

from .failures import bad_input_exits


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    for text in given:
        if "=" not in text:
            raise click.BadParameter(f"write it as {option.metavar}. Got {text!r}.")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in given)}


@click.group()
def case() -> None:
    """Add cases to a dataset."""


@case.command()
@click.argument("traces", metavar="TRACE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--to",
    "target",
    metavar="DATASET",
    required=True,
    type=click.Path(path_type=Path),
    help="Made if it is new.",
)
@click.option(
    "--set",
    "cells",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_pairs,
    help="Fill a column of each new case, such as expected, tags or never_call.",
)
@click.option(
    "--column",
    "columns",
    metavar="NAME=HEADING",
    multiple=True,
    callback=_pairs,
    help="The dataset's own heading for a column, as in the suite's columns=.",
)
def add(traces: tuple[Path, ...], target: Path, cells: dict[str, str], columns: dict[str, str]) -> None:
    """Turn logged conversations into cases.

    A TRACE is a file of chat messages as JSON, OTLP JSON, a Langfuse export or a cassette.
    """
    from ..files import shown
    from ..incidents.appending import Dataset
    from ..incidents.conversation import without_beginnings
    from ..incidents.reading import read_conversations
    from ..incidents.rows import incident_of
    from ..text import count, visible

    lines = []
    added = 0
    with bad_input_exits():
        dataset = Dataset(target, columns)
        conversations = without_beginnings(each for path in traces for each in read_conversations(path))
        for incident in map(incident_of, conversations):
            if twin := dataset.add(incident, cells):
                lines.append(f"Already there: {twin}")
            else:
                added += 1
                messages = count(len(incident.history), "message")
                answers = count(len(incident.answers), "tool answer")
                lines.append(f"Added {incident.id} ({messages}, {answers})")
        dataset.save()
    for line in lines:
        click.echo(visible(line))
    click.echo(visible(f"Added {count(added, 'case')} to {shown(target)}."))
    if cells and added < len(lines):
        click.echo("--set fills only new rows. To change a case that was already there, edit its row.")
    if added and not cells:
        click.echo("Say in each new row what is right, such as its expected value.")
    if added:
        click.echo("Check the new rows for personal data, and then run: agentroute eval --record")
