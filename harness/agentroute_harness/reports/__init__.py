"""One result model, rendered for the terminal and for files."""

from __future__ import annotations

from pathlib import Path

from ..evals.errors import ErrorSuite
from ..evals.merging import dump_run
from ..evals.results import RunResult
from ..files import replace_file


def check_report_path(path: Path) -> None:
    if path.suffix.lower() != ".json":
        raise ErrorSuite(f"--report {path}: the name must end in .json.")


def write_report(run: RunResult, path: Path) -> None:
    replace_file(path, dump_run(run))


def publish(run: RunResult, paths: list[Path]) -> None:
    """Print the result, and write it to each of `paths` in the format that its suffix names."""
    from .terminal import render_terminal

    print(render_terminal(run))
    for path in paths:
        write_report(run, path)
