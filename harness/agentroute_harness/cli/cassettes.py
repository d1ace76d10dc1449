"""`agentroute cassette`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .cassette_export import export_cassettes
from .cassette_import import import_cassettes
from .cassette_paths import cassettes_in
from .failures import BadInput, bad_input_exits
from .flags import paths_argument

if TYPE_CHECKING:
    from .diff.report import Pair


@click.group()
def cassette() -> None:
    """Read, compare and tidy cassettes. A PATH is a file or a folder, and by default the project's."""


@cassette.command()
@paths_argument
def show(paths: tuple[Path, ...]) -> None:
    """Print cassettes as transcripts."""
    from ..cassettes.files.storage import read_transcript
    from ..files import shown
    from ..text import visible
    from .cassette_views import describe

    with bad_input_exits():
        for number, file in enumerate(_files(paths)):
            if transcript := read_transcript(file):
                if number:
                    click.echo()
                click.echo(f"{visible(shown(file))}\n{describe(transcript)}")


@cassette.command("list")
@paths_argument
def list_cassettes(paths: tuple[Path, ...]) -> None:
    """List cassettes with their model, age and cost."""
    from .cassette_views import listing

    with bad_input_exits():
        table, problems = listing(_files(paths))
    click.echo(table)
    if problems:
        raise BadInput("\n".join(problems))


@cassette.command(short_help="Show what the agent does differently.")
@paths_argument
@click.option("--rev", metavar="REVISION", help="Compare each PATH with this git revision (default: HEAD).")
@click.option("--full", is_flag=True, help="Also show how each conversation changed.")
def diff(paths: tuple[Path, ...], rev: str | None, full: bool) -> None:
    """Show what the agent does differently: between two files, or since a git revision.

    A PATH that does not exist is taken as the revision, as in `agentroute cassette diff main`.
    """
    from .diff.report import differences

    with bad_input_exits():
        for line in differences(_pairs(list(paths), rev), full=full):
            click.echo(line)


def _pairs(paths: list[Path], revision: str | None) -> Iterable[Pair]:
    """The cassettes, before and after, that the arguments of `diff` stand for."""
    from ..cassettes.files.storage import read_transcript
    from ..config import load_config
    from ..files import shown
    from .diff.revisions import changed_since

    absent = [path for path in paths if not path.exists() and path.suffix != ".yaml"]
    if revision is None and len(absent) == 1:
        revision = absent[0].as_posix()
        paths.remove(absent[0])
    if revision is None and len(paths) == 2 and not any(path.is_dir() for path in paths):
        old, new = map(read_transcript, _files(tuple(paths)))
        return [(f"{shown(paths[0])} → {shown(paths[1])}", old, new)]
    return changed_since(revision or "HEAD", paths or [load_config(Path.cwd()).cassettes])


@cassette.command(short_help="Delete the cassettes that nothing uses.")
@click.option("--dry-run", is_flag=True, help="Only list what would be deleted.")
def prune(dry_run: bool) -> None:
    """Delete the cassettes whose test or eval case is certainly gone, and shared parts that none uses."""
    from ..cassettes.files.bundles import delete_cassette, delete_unused_parts, unused_parts
    from ..cassettes.files.owners import Owners
    from ..config import load_config
    from ..evals.leftovers import unused_eval_cassettes
    from ..files import shown
    from ..text import count, visible

    with bad_input_exits():
        config = load_config(Path.cwd())
        owners = Owners(config.root, config.cassettes)
        unused = sorted([*owners.orphans(), *unused_eval_cassettes(config, owners)])
        parts = unused_parts(config.cassettes, without=unused)
        for path in (*unused, *parts):
            click.echo(visible(shown(path)))
        if not dry_run:
            for path in unused:
                delete_cassette(path, up_to=config.cassettes)
            delete_unused_parts(config.cassettes)
    what = count(len(unused), "unused cassette")
    if parts:
        what += f" and {count(len(parts), 'shared part')}"
    click.echo(f"{what} {'would be deleted' if dry_run else 'deleted'}.")


cassette.add_command(import_cassettes)
cassette.add_command(export_cassettes)


def _files(paths: tuple[Path, ...]) -> list[Path]:
    return [file for file, _ in cassettes_in(paths)]
