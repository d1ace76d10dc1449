"""Time the commands and other features at two sizes ten times apart, to see that nothing grows faster."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import median

from ..bench import Failure, Project, Sample, command_line, duration, print_table, scratch
from ..environments import OURS
from . import cassettes, evals

_REPORTS = {"terminal": None, "json": "json", "markdown": "md", "junit": "xml", "csv": "csv", "html": "html"}
_SUITE_SIZE = 2_000
"""The rows of this size share one recorded suite."""


@dataclass(frozen=True)
class Row:
    """One line of the table. `size` is the larger of its two sizes."""

    title: str
    size: int
    measure: Callable[[Project, int], Sample]


def feature(name: str, calls: Callable[[int], int] = lambda size: 0) -> Callable[[Project, int], Sample]:
    """One of features.py. Its set-up has a process of its own, so as not to count in the peak memory.

    `calls` gives the model calls that it makes, with those of its warm-up.
    """

    @cache
    def set_up(project: Project, size: int) -> None:
        project.run(project.python, "features.py", "set-up", name, size, calls=None)

    def measure(project: Project, size: int) -> Sample:
        set_up(project, size)
        return project.run(project.python, "features.py", "use", name, size, calls=calls(size))

    return measure


def show_help(project: Project, size: int) -> Sample:
    return project.run(project.command, "--help", says="Usage")


def plugin_overhead(project: Project, size: int) -> Sample:
    """The least of several runs each way, since the difference is smaller than the noise of one."""
    command = (project.python, "-m", "pytest", "-q", "empty_test.py")
    run = partial(project.run, *command, orders=size, says=f"{size} passed")
    pairs = [(run("-p", "agentroute"), run()) for _ in range(3)]
    loaded, bare = (min(samples, key=lambda sample: sample.seconds) for samples in zip(*pairs, strict=True))
    return replace(
        loaded, seconds=loaded.seconds - bare.seconds, cpu_seconds=loaded.cpu_seconds - bare.cpu_seconds
    )


def of_suite(title: str, measure: Callable[..., Sample], **options: object) -> Row:
    return Row(title, _SUITE_SIZE, partial(measure, **options))


ROWS = {
    "record-cases": Row("`eval --record`, cases", 500, evals.record_cases),
    "gate": of_suite("`eval`, cases that the baseline has seen", evals.gate),
    "sampled": of_suite("`eval`, cases with new recordings", evals.gate_by_statistics),
    "workers": of_suite("`eval --workers 2`, cases", evals.gate, flags=("--workers", "2")),
    "shard": of_suite(f"`eval --shard 1/{evals.SHARDS}`, cases in all", evals.shard),
    "merge": of_suite(f"`report` of {evals.SHARDS} shards, cases in all", evals.merge),
    **{
        f"report-{name}": of_suite(f"`report`, {name}, cases", evals.report, suffix=suffix)
        for name, suffix in _REPORTS.items()
    },
    "compare": Row("`compare` with one candidate, cases", 500, evals.compare),
    "judge": Row("`judge check`, labels", 1_000, evals.check_judge),
    "case-add": Row("`case add`, conversations", 1_000, cassettes.add_cases),
    "show": of_suite("`cassette show`, files", cassettes.read_cassettes, command="show", says="is done"),
    "list": of_suite("`cassette list`, files", cassettes.read_cassettes, command="list", says="order-"),
    "diff": of_suite("`cassette diff`, changed files", cassettes.diff),
    "prune": of_suite("`cassette prune`, files of which half go", cassettes.prune),
    "export": of_suite("`cassette export`, files", cassettes.export_cassettes),
    "export-vcr": of_suite("`cassette export --vcr`, files", cassettes.export_cassettes, flags=("--vcr",)),
    "import": of_suite("`cassette import`, files", cassettes.import_cassettes),
    "proxy": Row("`proxy`, replayed calls", 1_000, cassettes.replay_through_proxy),
    "help": Row("`agentroute --help`", 1, show_help),
    "plugin": Row("What the plugin adds to tests with no agent", 500, plugin_overhead),
    "record-turns": Row("Record one run of many turns", 200, feature("record", lambda size: size + 2)),
    "record-chat": Row("Record a chat, messages", 500, feature("chat", lambda size: size // 2 + 1)),
    "record-images": Row("Record a chat of 1 MB images", 20, feature("images", lambda size: size + 2)),
    "record-result": Row("Record one tool result, kilobytes", 5_000, feature("large_result", lambda size: 4)),
    "load": Row("Load and replay a cassette of many turns", 200, feature("load")),
    "miss-turns": Row("Explain a miss at the last of many turns", 200, feature("late_miss")),
    "miss-runs": Row("Explain a miss among many runs", 1_000, feature("opening_miss")),
    "stream": Row("Stream chunks, live", 100_000, feature("stream", lambda size: 2)),
    "stream-replay": Row("Stream chunks, replayed", 100_000, feature("replayed_stream")),
    "recall": Row("Recall among facts, each query", 20_000, feature("recall")),
}


def figures(row: Row, projects: dict[int, Project], options: argparse.Namespace) -> list[str]:
    """The cells for time and for peak memory."""
    rounds = [
        [row.measure(project, size) for size, project in projects.items()] for _ in range(options.repeats)
    ]
    by_size = list(zip(*rounds, strict=True))
    seconds = [median(sample.time(options) for sample in samples) for samples in by_size]
    megabytes = [median(sample.megabytes for sample in samples) for samples in by_size]
    return [" / ".join(map(duration, seconds)), " / ".join(f"{each:.0f}" for each in megabytes) + " MB"]


def main() -> None:
    options = command_line(__doc__, list(ROWS), repeats=3).parse_args()
    python = OURS.environment.build(options.environments)
    table, has_failed = [["Work", "Sizes", "Time", "Peak memory"]], False
    began = time.monotonic()
    with scratch(options.keep) as (folder, server):
        project = cache(lambda name: Project(OURS, python, folder / name, server))
        for name in options.rows or ROWS:
            row = ROWS[name]
            small = max(2, round(row.size * options.scale / 10))
            sizes = [small, 10 * small] if row.size > 1 else [1]
            group = "suite" if row.size == _SUITE_SIZE else name
            print(f"{time.monotonic() - began:3.0f} s: {row.title}", file=sys.stderr)
            try:
                cells = figures(row, {size: project(f"{group}-{size}") for size in sizes}, options)
            except Failure as failure:
                print(failure, file=sys.stderr)
                cells, has_failed = ["failed", ""], True
            table.append([row.title, " / ".join(f"{size:,}" for size in sizes), *cells])
    print_table(table, options)
    sys.exit(int(has_failed))


if __name__ == "__main__":
    main()
