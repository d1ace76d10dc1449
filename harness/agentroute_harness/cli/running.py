"""What `agentroute eval` and `agentroute compare` share: their flags, and how a run is watched."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .report import report_option

if TYPE_CHECKING:
    from ..config import Config
    from ..evals.executors import RunOptions
    from ..evals.plan import Selection
    from ..evals.rounds import Watcher

_Command = TypeVar("_Command", bound=Callable[..., Any])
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


_FLAGS = (
    click.option(
        "--record", is_flag=True, help="Replay what still matches, and pay for and record the rest."
    ),
    click.option("--rerecord", is_flag=True, help="Pay for and record every model call again."),
    click.option("--repeats", type=click.IntRange(1), metavar="N", help="Attempts at each case."),
    click.option(
        "-k", "keyword", metavar="TEXT", help="Only cases with TEXT in their id, tags or suite's name."
    ),
    report_option,
    click.option("--max-spend", type=float, metavar="USD", help="Stop recording once this much is spent."),
    click.option(
        "--max-age", metavar="AGE", help="With --record, also renew recordings older than this, such as 30d."
    ),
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
        "extras",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        metavar="PATH",
        help="With --scheduler, also send this file or folder, for code outside Python to read. Repeatable.",
    ),
)


def run_flags(command: _Command) -> _Command:
    """Add the shared flags to a command, which gives them to `RunFlags.take`."""
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


@dataclass(frozen=True)
class RunFlags:
    """The paths, the models and the shared flags, as they were given."""

    paths: tuple[Path, ...]
    models: tuple[str, ...]
    record: bool
    rerecord: bool
    repeats: int | None
    keyword: str | None
    reports: tuple[Path, ...]
    shard: tuple[int, int] | None
    workers: int | None
    scheduler: str | None
    extras: tuple[Path, ...]
    settings: dict[str, Any]
    """The flags that override `[tool.agentroute]`."""

    @classmethod
    def take(cls, given: dict[str, Any]) -> RunFlags:
        """Raises a usage error for flags that do not go together."""
        own = {each.name: given[each.name] for each in fields(cls) if each.name in given}
        flags = cls(**own, settings={name: value for name, value in given.items() if name not in own})
        if flags.record and flags.rerecord:
            raise click.UsageError("Give --record or --rerecord, not both.")
        if not all(part.strip() for name in flags.models for part in name.split("=")):
            raise click.UsageError("--model needs a name, as in --model NAME or --model AGENT=NAME.")
        if flags.scheduler is not None and not flags.scheduler.strip():
            raise click.UsageError("--scheduler needs an address, such as tcp://10.0.0.5:8786.")
        if flags.extras and not flags.scheduler:
            raise click.UsageError("--send goes with --scheduler.")
        return flags

    def selection(self) -> Selection:
        from ..evals.plan import Selection

        has_spend_cap = self.settings["max_spend"] is not None
        return Selection(self.keyword, self.models, self.repeats, self.shard, has_spend_cap)

    def searched(self, config: Config) -> list[Path]:
        """The files and folders in which to look for suites."""
        from ..evals.discovery import default_paths

        return list(self.paths) or default_paths(config.root)

    def options(self, command: str, own_words: Sequence[str] = (), *, may_record: bool = True) -> RunOptions:
        """Load the project's settings. Call it before the suites are imported, as `Workers` asks.

        A report that could not be written is refused here, before anything is spent.
        """
        from ..config import load_config
        from ..evals.executors import RunOptions, Workers
        from ..reports import check_report_path

        for path in self.reports:
            check_report_path(path)
        mode = "all" if self.rerecord else "missing" if self.record else None
        config = load_config(self.paths[0] if self.paths else Path.cwd(), fallback=Path.cwd())
        config = config.with_flags(record=mode if may_record else "none", **self.settings)
        workers = Workers(self.searched(config), self.workers, self.scheduler, self.extras)
        return RunOptions(config, self._record_command(command, own_words), workers)

    def _record_command(self, command: str, own_words: Sequence[str]) -> str:
        from ..text import command_line

        words = ["agentroute", command, *map(str, self.paths)]
        for name in self.models:
            words += ["--model", name]
        if self.repeats:
            words += ["--repeats", str(self.repeats)]
        if self.keyword:
            words += ["-k", self.keyword]
        return command_line([*words, *own_words, "--record"])


@contextmanager
def watched(config: Config) -> Iterator[Watcher]:
    """Show a run's progress, and end the command if the run is interrupted or loses its workers."""
    from ..evals.executors import ErrorWorkers
    from ..text import visible
    from .progress import showing_progress

    is_recording = config.record != "none"
    try:
        with showing_progress(is_recording=is_recording) as watcher:
            yield watcher
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. {_KEPT}", err=True)
        raise SystemExit(130) from None
    except ErrorWorkers as error:
        click.echo(f"No verdict. {visible(str(error))} {_KEPT if is_recording else ''}", err=True)
        raise SystemExit(3) from None
