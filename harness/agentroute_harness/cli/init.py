"""`agentroute init`."""

from __future__ import annotations

from pathlib import Path

import click

from .failures import BadInput, bad_input_exits

_STARTER = {
    "agent.py.txt": "trip_agent.py",
    "test.py.txt": "test_trip_agent.py",  # Beside the agent, where pytest finds both with no set-up.
    "suite.py.txt": "evals/trip_suite.py",
    "cases.csv.txt": "evals/trip_cases.csv",
}
_NEXT = """
Next, run the scripted test, which needs no key:
  pytest test_trip_agent.py
Then, with OPENROUTER_API_KEY set, record the suite and write its baseline:
  agentroute eval evals/trip_suite.py --record --accept

To import from here in tests/, add pythonpath = ["."] under [tool.pytest.ini_options] in pyproject.toml."""


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write an example agent, test and suite into a project. No file is overwritten."""
    from importlib.resources import files
    from importlib.util import find_spec

    from ..config import load_config
    from ..files import replace_file

    with bad_input_exits():
        config = load_config(folder)
        for template, name in _STARTER.items():
            path = folder / name
            if path.exists():
                click.echo(f"kept     {name}")
                continue
            replace_file(path, (files(__package__) / "starter" / template).read_text(encoding="utf-8"))
            click.echo(f"wrote    {name}")
        inside = config.cassettes.is_relative_to(folder.absolute())
        cassettes = config.cassettes.relative_to(folder.absolute()).as_posix() if inside else "cassettes"
        _add_line(folder / ".gitignore", ".journal/")
        _add_line(folder / ".gitattributes", f"{cassettes}/**/*.yaml text eol=lf")
    if find_spec("pytest") is None:
        click.echo("\nThe test needs pytest: pip install pytest")
    click.echo(_NEXT)


def _add_line(path: Path, line: str) -> None:
    """Append `line` to a file that lacks it, with the file's own kind of line end."""
    from ..files import read_bytes

    try:
        old = read_bytes(path) if path.exists() else b""
    except ValueError as error:
        raise BadInput(f"{path} cannot be read: {error}.") from None
    if line.encode() in old.splitlines():
        click.echo(f"kept     {path.name}")
        return
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    with path.open("ab") as file:
        if old and not old.endswith(b"\n"):
            file.write(newline)
        file.write(line.encode() + newline)
    click.echo(f"added to {path.name}")
