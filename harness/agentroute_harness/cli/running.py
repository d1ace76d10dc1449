"""What the commands that run suites share: their flags, their settings, and how a run is watched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .failures import NoVerdict
from .flags import keyword_option, record_mode, report_option, together

if TYPE_CHECKING:
    from ..config import Config
    from ..evals.executors import RunOptions
    from ..evals.plan import Selection
    from ..evals.rounds import Watcher

_INTERRUPTED = 130
_KEPT = "What was paid for is kept, and the same command carries on."


def _parse_shard(
    context: click.Context, option: click.Parameter, value: str | None
) -> tuple[int, int] | None:
    if value is None:
        return None
    found = re.fullmatch(r"(\d+)/(\d+)", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as I/N, with I from 1 to N, such as 2/4.")
    return int(found[1]), int(found[2])


run_options = together(
    click.option(
        "--max-age", metavar="AGE", help="With --record, also renew recordings older than this, such as 30d."
    ),
    click.option("--repeats", type=click.IntRange(1), metavar="N", help="Attempts at each case."),
    keyword_option,
    report_option,
    click.option(
        "--concurrency", type=click.IntRange(1), metavar="N", help="Cases at once in each process (8)."
    ),
    click.option(
        "--shard", callback=_parse_shard, metavar="I/N", help="Run one of N parts, for `agentroute report`."
    ),
    click.option("--workers", type=click.IntRange(1), metavar="N", help="Run the cases in N processes."),
    click.option("--scheduler", metavar="ADDRESS", help="Run the cases on this Dask cluster."),
    click.option(
        "--send",
        "sent",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        metavar="PATH",
        help="With --scheduler, also send this file or folder, for code outside Python to read. Repeatable.",
    ),
)
"""The flags of `eval` and `compare` that go, with the `recording_options`, into `RunFlags`."""


@dataclass(frozen=True)
class RunFlags:
    """The paths and flags of `eval` or `compare`, as given. Those that conflict are a usage error."""

    paths: tuple[Path, ...]
    models: tuple[str, ...]
    record: bool
    rerecord: bool
    max_spend: float | None
    max_age: str | None
    repeats: int | None
    keyword: str | None
    reports: tuple[Path, ...]
    concurrency: int | None
    shard: tuple[int, int] | None
    workers: int | None
    scheduler: str | None
    sent: tuple[Path, ...]

    def __post_init__(self) -> None:
        if not all(part.strip() for name in self.models for part in name.split("=")):
            raise click.UsageError("--model needs a name, as in --model NAME or --model AGENT=NAME.")
        if self.scheduler is not None and not self.scheduler.strip():
            raise click.UsageError("--scheduler needs an address, such as tcp://10.0.0.5:8786.")
        if self.sent and not self.scheduler:
            raise click.UsageError("--send goes with --scheduler.")

    def selection(self) -> Selection:
        """Which cases, models and repeats to run."""
        from ..evals.plan import Selection

        return Selection(self.keyword, self.models, self.repeats, self.shard, self.max_spend is not None)

    def searched(self, config: Config) -> list[Path]:
        """The files and folders in which to look for suites."""
        from ..evals.discovery import default_paths

        return list(self.paths) or default_paths(config.root)

    def options(self, command: str, own_words: Sequence[str] = (), *, may_record: bool = True) -> RunOptions:
        """Load the project's settings. Call it before the suites are imported, as `Workers` asks.

        A report that could not be written is refused here, before anything is spent.
        """
        from ..evals.executors import RunOptions, Workers
        from ..reports import check_report_path

        for path in self.reports:
            check_report_path(path)
        config = project_config(self.paths).with_flags(
            record=record_mode(self.record, self.rerecord) if may_record else "none",
            max_spend=self.max_spend,
            max_age=self.max_age,
            concurrency=self.concurrency,
        )
        workers = Workers(self.searched(config), self.workers, self.scheduler, self.sent)
        return RunOptions(config, self._record_command(command, own_words), workers)

    def _record_command(self, command: str, own_words: Sequence[str]) -> str:
        """The command line that a report gives for recording what this run lacks."""
        from ..text import command_line

        words = ["agentroute", command, *map(str, self.paths)]
        for name in self.models:
            words += ["--model", name]
        if self.repeats:
            words += ["--repeats", str(self.repeats)]
        if self.keyword:
            words += ["-k", self.keyword]
        return command_line([*words, *own_words, "--record"])


def project_config(paths: Sequence[Path]) -> Config:
    """The settings of the project that holds the first of `paths`, or else the working directory."""
    from ..config import load_config

    return load_config(paths[0] if paths else Path.cwd(), fallback=Path.cwd())


@contextmanager
def running_user_code(config: Config) -> Iterator[None]:
    """In the block, a model call outside any case is refused, and what is printed stays out of the report."""
    from ..evals.strays import no_stray_calls
    from ..secrets import printing_to_scrubbed_stderr

    with no_stray_calls(config), printing_to_scrubbed_stderr():
        yield


@contextmanager
def watched(config: Config) -> Iterator[Watcher]:
    """Show a run's progress, and end the command if the run is interrupted or loses its workers."""
    from ..calls.sigterm import Terminated
    from ..evals.executors import ErrorWorkers
    from ..text import visible
    from .progress import showing_progress

    is_recording = config.record != "none"
    try:
        with showing_progress(is_recording=is_recording) as watcher:
            yield watcher
    except KeyboardInterrupt as interrupt:
        click.echo(f"\nInterrupted. {_KEPT}", err=True)
        raise SystemExit(Terminated.STATUS if isinstance(interrupt, Terminated) else _INTERRUPTED) from None
    except ErrorWorkers as error:
        click.echo(f"No verdict. {visible(str(error))} {_KEPT if is_recording else ''}", err=True)
        raise SystemExit(NoVerdict.exit_code) from None
