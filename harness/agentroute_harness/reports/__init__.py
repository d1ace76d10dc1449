"""One result model, rendered for the terminal and for files."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from pathlib import Path

from ..evals.errors import ErrorSuite
from ..evals.results import RunResult
from ..files import replace_file
from .scrubbing import scrub_names

# By name, so that each format's libraries load only when it is asked for.
_RENDERERS = {
    ".html": (".html", "render_html"),
    ".md": (".markdown", "render_markdown"),
    ".json": ("..evals.saved_runs", "dump_run"),
    ".xml": (".junit", "render_junit"),
    ".csv": (".spreadsheet", "render_csv"),
}


def check_report_path(path: Path) -> None:
    """Refuse a report that could not be written, before anything is spent on the run."""
    if path.suffix.lower() not in _RENDERERS:
        raise ErrorSuite(f"--report {path}: the name must end in .html, .md, .json, .xml or .csv.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ErrorSuite(f"--report {path}: {folder} is not a folder that can be written to.")


def publish(run: RunResult, paths: list[Path]) -> None:
    """Print the result, and write it to each of `paths` in the format that its suffix names."""
    from .terminal import render_terminal

    scrub_names(run)
    # The files come first, so that they are there even if the output is piped to a reader that quits.
    try:
        for path in paths:
            replace_file(path, _render(run, path.suffix.lower()))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            _add_to_summary(run, Path(summary))
    finally:
        encoding = sys.stdout.encoding or "utf-8"
        text = render_terminal(run, colour=_wants_colour())
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def _render(run: RunResult, suffix: str) -> str:
    module, function = _RENDERERS[suffix]
    text: str = getattr(import_module(module, __name__), function)(run)
    return text


def _add_to_summary(run: RunResult, path: Path) -> None:
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{_render(run, '.md')}")
    except OSError as error:
        # A container often inherits the variable without the file, which is no reason to lose the verdict.
        print(f"The report was not added to GITHUB_STEP_SUMMARY: {error}", file=sys.stderr)


def _wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
