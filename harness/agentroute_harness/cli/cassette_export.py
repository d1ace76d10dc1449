"""`agentroute cassette export`."""

from __future__ import annotations

from pathlib import Path

import click

from .cassette_paths import Destinations, absolute, cassettes_in
from .failures import BadInput, bad_input_exits
from .flags import paths_argument


@click.command("export", short_help="Write copies that stand alone, or that vcrpy replays.")
@paths_argument
@click.option("--vcr", "for_vcrpy", is_flag=True, help="Write cassettes that vcrpy replays.")
@click.option(
    "--to",
    type=click.Path(path_type=Path),
    default="exported",
    metavar="PATH",
    help="A folder (default: exported), or a .yaml file for one cassette.",
)
@click.option("--force", is_flag=True, help="Replace files that exist.")
def export_cassettes(paths: tuple[Path, ...], for_vcrpy: bool, to: Path, force: bool) -> None:
    """Write copies of cassettes that need no shared part, or with --vcr, copies for vcrpy."""
    from ..cassettes.errors import ErrorCassette
    from ..files import shown
    from ..text import count, visible

    problems: list[str] = []
    destinations = Destinations(force=force)
    with bad_input_exits():
        sources = {absolute(file): inner for file, inner in cassettes_in(paths)}
        for source, inner in sources.items():
            target = absolute(to if to.suffix in (".yaml", ".yml") and not to.is_dir() else to / inner)
            try:
                if target in sources:
                    raise ValueError("an export never replaces a recording. Choose another place with --to")
                destinations.check(target)
                _export(source, target, for_vcrpy)
            except (ValueError, ErrorCassette) as error:
                problems.append(f"{shown(source)} was not exported: {str(error).rstrip('.')}.")
                continue
            destinations.written.add(target)
            click.echo(visible(f"{shown(source)} → {shown(target)}"))
    click.echo(f"{count(len(destinations.written), 'cassette')} exported.")
    if problems:
        raise BadInput(visible("\n".join(problems)))


def _export(source: Path, target: Path, for_vcrpy: bool) -> None:
    from ..cassettes.files.storage import read_transcript, standalone_text
    from ..files import replace_file

    transcript = read_transcript(source)
    if transcript is None:
        raise ValueError("it does not exist")
    if for_vcrpy:
        from ..vcr.exporting import to_vcrpy

        replace_file(target, to_vcrpy(transcript))
    else:
        replace_file(target, standalone_text(transcript))
