"""One result model, rendered for the terminal and for files."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from ..evals.errors import ErrorSuite
from ..evals.merging import dump_run
from ..evals.results import RunResult
from ..files import replace_file
from .scrubbing import scrub_names


def check_report_path(path: Path) -> None:
    if path.suffix.lower() != ".json":
        raise ErrorSuite(f"--report {path}: the name must end in .json.")


def write_report(run: RunResult, path: Path) -> None:
    replace_file(path, dump_run(run))


def publish(run: RunResult, paths: list[Path]) -> None:
    """Print the result, and write it to each of `paths` in the format that its suffix names."""
    from .terminal import render_terminal

    scrub_names(run)
    encoding = sys.stdout.encoding or "utf-8"
    print(render_terminal(run, colour=_wants_colour()).encode(encoding, "backslashreplace").decode(encoding))
    for path in paths:
        write_report(run, path)


def _wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
