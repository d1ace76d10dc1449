"""Time this project beside its peers, chiefly on an agent with a 10 KB prompt, 20 tools and 6 turns."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import median

from .bench import Failure, Project, Sample, command_line, duration, print_table, scratch
from .environments import AGENTS, SDK_LOOPS, Side

_TURNS = 6
_PEERS = [side.name for side in (*AGENTS, *SDK_LOOPS) if not side.is_ours]


@dataclass(frozen=True)
class Row:
    title: str
    size: int
    measure: Callable[[Project, int], Sample]
    sides: Sequence[Side] = AGENTS
    counts_bytes: bool = False
    """Whether the figure is the size of the recordings that `measure` leaves, rather than its time."""


_recorded: dict[Project, object] = {}
"""What each project's recordings are of, so that a row can replay what the row before it recorded."""


def run_tests(project: Project, size: int, *, record: bool, result_chars: int = 1024) -> Sample:
    plugin = ("-p", "agentroute") if project.side.is_ours else ()
    return project.run(
        *(project.python, "-m", "pytest", "-q", *plugin, "orders_test.py"),
        agent="real",
        result_chars=result_chars,
        orders=size,
        record=record,
        calls=size * _TURNS if record else 0,
        tool_calls=size * (_TURNS - 1),
        says=f"{size} passed",
    )


def record_tests(project: Project, size: int, result_chars: int = 1024) -> Sample:
    project.delete_recordings()
    _recorded[project] = ("tests", result_chars)
    return run_tests(project, size, record=True, result_chars=result_chars)


def replay_tests(project: Project, size: int) -> Sample:
    if _recorded.get(project) != ("tests", 1024):
        record_tests(project, size)
    return run_tests(project, size, record=False)


def replay_evals(project: Project, size: int) -> Sample:
    command = (project.command, "eval") if project.side.is_ours else (project.python, "peer_eval.py")
    run = partial(project.run, *command, orders=size, tool_calls=size, says=f"{size:,}/{size:,}")
    if _recorded.get(project) != "evals":
        _recorded[project] = "evals"
        run(record=True, calls=2 * size)
    return run()


def live(project: Project, size: int) -> Sample:
    runs = size + 1  # One warms up.
    return project.run(project.python, "live.py", orders=size, calls=3 * runs, tool_calls=2 * runs)


def start(project: Project, size: int) -> Sample:
    return project.run(project.python, "-c", f"from {project.side.package} import Agent")


ROWS = {
    "record": Row("Record {} tests", 200, record_tests),
    "replay": Row("Replay {} tests", 200, replay_tests),
    "bytes": Row("Bytes stored by {} tests", 200, record_tests, counts_bytes=True),
    "bytes-short": Row(
        "The same, with tool results of 200 bytes",
        200,
        partial(record_tests, result_chars=200),
        counts_bytes=True,
    ),
    "sdk-record": Row("Record {} tests of the openai SDK", 200, record_tests, SDK_LOOPS),
    "sdk-replay": Row("Replay {} tests of the openai SDK", 200, replay_tests, SDK_LOOPS),
    "eval": Row("Replay {} eval cases of the small agent", 500, replay_evals),
    "live": Row("{} live 3-turn runs of the small agent at once", 300, live),
    "import": Row("Start Python and import the runtime", 1, start),
}


def times(row: Row, size: int, projects: list[Project], options: argparse.Namespace) -> list[float]:
    """The median for each side. They take turns, so that a change in the machine's load falls on all."""
    samples: dict[Project, list[Sample]] = {project: [] for project in projects}
    for turn in range(options.repeats):
        first = turn % len(projects)
        for project in projects[first:] + projects[:first]:
            samples[project].append(row.measure(project, size))
    if (cpu := max(sample.server_cpu for taken in samples.values() for sample in taken)) > 0.01:
        print(f"  The server used at most {duration(cpu)} of processor time in a run.", file=sys.stderr)
    return [median(sample.time(options) for sample in taken) for taken in samples.values()]


def bytes_stored(row: Row, size: int, project: Project) -> int:
    row.measure(project, size)
    return sum(file.stat().st_size for file in project.recordings())


def cells(row: Row, size: int, projects: list[Project], options: argparse.Namespace) -> dict[str, str]:
    """The row's text by column. The first of `projects` is ours."""
    if row.counts_bytes:
        figures = [float(bytes_stored(row, size, project)) for project in projects]
        texts = [f"{figure / 1e6:.3g} MB" for figure in figures]
    else:
        figures = times(row, size, projects, options)
        texts = list(map(duration, figures))
    columns = ["ours", *(project.side.name for project in projects[1:])]
    ratio = {"Ratio": f"{min(figures[1:]) / figures[0]:.2f}x"} if figures[1:] else {}
    return {"Work": row.title.format(size), **dict(zip(columns, texts, strict=True)), **ratio}


def main() -> None:
    parser = command_line(__doc__, list(ROWS), repeats=3)
    parser.add_argument("--peer", action="append", choices=_PEERS, help="leave out the other peers")
    parser.add_argument("--ours", action="store_true", help="leave out all the peers")
    options = parser.parse_args()
    peers = [] if options.ours else options.peer or _PEERS
    table = []
    with scratch(options.keep) as (folder, server):

        @cache
        def project_of(side: Side) -> Project:
            project = Project(side, side.environment.build(options.environments), folder / side.name, server)
            project.run(project.python, "-c", "import side")  # So that no timed run writes the bytecode.
            return project

        for name in options.rows or ROWS:
            row = ROWS[name]
            size = max(1, round(row.size * options.scale))
            projects = [project_of(side) for side in row.sides if side.is_ours or side.name in peers]
            print(row.title.format(size), file=sys.stderr)
            table.append(cells(row, size, projects, options))
    columns = [name for name in ("Work", "ours", *peers, "Ratio") if any(name in row for row in table)]
    print_table([columns, *([row.get(name, "") for name in columns] for row in table)], options)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
