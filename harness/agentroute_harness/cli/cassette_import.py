"""`agentroute cassette import`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .cassette_paths import Destinations, absolute
from .failures import BadInput, bad_input_exits

if TYPE_CHECKING:
    from ..config import Config
    from ..vcr.importing import Converted

_SUFFIXES = (".yaml", ".yml", ".json")


@click.command("import")
@click.argument(
    "sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path), metavar="SOURCE..."
)
@click.option(
    "--to",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="A folder, or a .yaml file for one cassette. By default, where pytest will look for each.",
)
@click.option("--force", is_flag=True, help="Replace files that exist.")
def import_cassettes(sources: tuple[Path, ...], to: Path | None, force: bool) -> None:
    """Convert vcrpy cassettes, leaving out their secrets. A SOURCE is a file or a folder."""
    from ..cassettes.errors import ErrorCassette
    from ..cassettes.files.storage import write_transcript
    from ..config import load_config
    from ..files import shown
    from ..text import count, visible
    from ..vcr.importing import convert
    from ..vcr.reading import NotVcrpy

    problems: list[str] = []
    destinations = Destinations(force=force)
    named = set(map(absolute, sources))
    with bad_input_exits():
        config = load_config(Path.cwd())
        for source, inner in list(_files(sources)):
            target = absolute(_target(source, inner, to, config))
            try:
                converted = convert(source)
                destinations.check(target)
                write_transcript(target, converted.transcript, converted.scrubber)
            except (ValueError, OSError, ErrorCassette) as error:
                if not isinstance(error, NotVcrpy) or source in named:
                    problems.append(f"{shown(source)} was not imported: {str(error).rstrip('.')}.")
                continue
            destinations.written.add(target)
            click.echo(visible(f"{shown(source)} → {shown(target)}: {_contents(converted)}"))
        if destinations.written:
            click.echo(f"{count(len(destinations.written), 'cassette')} imported.")
        if problems:
            raise ErrorCassette("\n".join(problems))
    if not destinations.written:
        raise BadInput("There is no vcrpy cassette there.")


def _files(sources: tuple[Path, ...]) -> Iterator[tuple[Path, Path]]:
    """Each file, and its path inside the source that holds it."""
    for source in map(absolute, sources):
        if source.is_dir():
            files = (
                file for file in sorted(source.rglob("*")) if file.suffix in _SUFFIXES and file.is_file()
            )
            yield from ((file, file.relative_to(source)) for file in files)
        else:
            yield source, Path(source.name)


def _target(source: Path, inner: Path, to: Path | None, config: Config) -> Path:
    """Where the cassette made of `source` goes. `inner` is its path inside the folder that was named."""
    name = source.stem if source.suffix in _SUFFIXES else source.name
    if to and to.suffix in _SUFFIXES and not to.is_dir():
        return to
    in_project = source.relative_to(config.root) if source.is_relative_to(config.root) else inner
    if not to and in_project.parent.parent.name == "cassettes":
        return config.cassettes / _as_our_plugin_names(in_project.parent, name)
    return (to or config.cassettes) / inner.parent / f"{name}.yaml"


def _as_our_plugin_names(folder: Path, name: str) -> Path:
    """pytest-recording's tests/x/cassettes/test_y/TestZ.test_a.yaml is our x/test_y/TestZ/test_a.yaml."""
    from ..files import safe_name

    *above, _, module = folder.parts
    folders = [*above, module]
    if folders[0] == "tests":
        del folders[0]
    dotted, bracket, parameters = name.partition("[")
    *classes, function = dotted.split(".")
    return Path(*folders, *classes, f"{safe_name(function + bracket + parameters)}.yaml")


def _contents(converted: Converted) -> str:
    from ..text import count

    others = count(len(converted.transcript.http), "other request")
    text = f"{count(converted.model_calls, 'model call')}, {others}"
    if converted.left_out:
        text += f", {count(converted.left_out, 'failed call')} left out"
    if converted.loopback_hosts:
        text += f" (replay needs record_hosts={converted.loopback_hosts})"
    return text
