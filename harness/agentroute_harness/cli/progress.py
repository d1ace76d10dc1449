"""What `agentroute eval` shows on standard error while it records."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from agentroute.usage import Usage

from ..evals.results import Attempt
from ..evals.rounds import Watcher
from ..text import count, forecast, money_spent

if TYPE_CHECKING:
    from rich.progress import Progress


@contextmanager
def showing_progress(*, is_recording: bool) -> Iterator[Watcher]:
    """A progress bar on a terminal. Elsewhere, only the forecasts are told."""
    if not is_recording or not sys.stderr.isatty():
        yield _PriceTeller()
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("Recording"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        yield _Bar(progress)


class _PriceTeller(Watcher):
    """Says what the samples for a baseline or a comparison will cost, before they are taken."""

    def baseline_needs(self, samples: int, calls: int, cost: float | None) -> None:
        message = f"Taking {count(samples, 'more sample')} for the baseline: {forecast(calls, cost)}."
        click.echo(message, file=sys.stderr)

    def candidates_need(self, calls: int, cost: float | None) -> None:
        message = f"One pass of the candidates: {forecast(calls, cost)} at today's prices."
        click.echo(f"{message} A close call takes several.", file=sys.stderr)


class _Bar(_PriceTeller):
    """Keeps one run's progress bar up to date. Each round of sampling adds its jobs to the bar's total."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("nothing spent", total=0)
        self._total = 0
        self._spent = Usage()

    def round_begins(self, jobs: int) -> None:
        self._total += jobs
        self._progress.update(self._task, total=self._total)

    def attempt_ends(self, attempt: Attempt) -> None:
        self._spent.add(attempt.spent)
        description = f"{money_spent(self._spent)} spent on {count(self._spent.model_calls, 'call')}"
        self._progress.update(self._task, advance=1, description=description)
