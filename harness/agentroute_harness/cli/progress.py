"""The progress bar of a recording run."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from agentroute.usage import Usage

from ..evals.executors import Done
from ..evals.plan import Job
from ..evals.results import Attempt
from ..text import count, money


@contextmanager
def showing_progress(total: int, *, is_recording: bool) -> Iterator[Done | None]:
    if not is_recording or not sys.stderr.isatty():
        yield None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    spent = Usage()
    columns = (
        TextColumn("Recording"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("nothing spent", total=total)

        def advance(job: Job, made: Attempt) -> None:
            spent.add(made.spent)
            progress.update(
                task,
                advance=1,
                description=f"{money(spent.cost)} spent on {count(spent.model_calls, 'call')}",
            )

        yield advance
