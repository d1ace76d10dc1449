"""Time this project beside its peers, on one agent with 1 KB of instructions and two sync tools."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

from .bench import Failure, Project, Sample, command_line, duration, print_table, scratch
from .environments import OURS, PEERS

Measure = Callable[[], Sample]


@dataclass(frozen=True)
class Row:
    title: str
    size: int
    target: float
    """How many times faster than the fastest peer."""
    prepare: Callable[[Project, int], Measure]


def recorded(project: Project, *command: object, orders: int, turns: int = 2, says: str = "") -> Measure:
    """Record with `command`, and return what replays with it."""
    run = partial(project.run, *command, orders=orders, tool_calls=orders * (turns - 1), says=says)
    run(record=True, calls=orders * turns)
    return run


def replay(project: Project, size: int, turns: int) -> Measure:
    warm_ups = 3
    command = (project.python, "replay.py", turns, warm_ups)
    return recorded(project, *command, orders=size + warm_ups, turns=turns)


def tests(project: Project, size: int) -> Measure:
    plugin = ("-p", "agentroute") if project.side is OURS else ()
    command = (project.python, "-m", "pytest", "-q", *plugin, "orders_test.py")
    return recorded(project, *command, orders=size, says=f"{size} passed")


def evals(project: Project, size: int) -> Measure:
    if project.side is OURS:
        return recorded(project, project.command, "eval", orders=size, says=f"{size:,}/{size:,}")
    return recorded(project, project.python, "peer_eval.py", orders=size, says=f"{size:,}/{size:,}")


def live(project: Project, size: int) -> Measure:
    runs = size + 1  # One warms up.
    return partial(project.run, project.python, "live.py", orders=size, calls=3 * runs, tool_calls=2 * runs)


def start(project: Project, size: int) -> Measure:
    return partial(project.run, project.python, "-c", f"from {project.side.package} import Agent")


ROWS = {
    "replay-2": Row("Open a cassette and replay 2 turns", 200, 3, partial(replay, turns=2)),
    "replay-20": Row("The same, 20 turns", 20, 10, partial(replay, turns=20)),
    "pytest": Row("pytest, {} replayed tests, whole process", 500, 2, tests),
    "eval": Row("{} replayed eval cases, whole process", 500, 3, evals),
    "live": Row("{} live 3-turn runs at once, 0.2 s latency", 300, 3, live),
    "import": Row("Start Python and import the runtime", 1, 1.5, start),
}


def measure(row: Row, size: int, projects: list[Project], repeats: int) -> list[float]:
    """The median for each side. They take turns, so that a change in the machine's load falls on all."""
    sides = [(row.prepare(project, size), list[Sample]()) for project in projects]
    for turn in range(repeats):
        first = turn % len(sides)
        for run, samples in sides[first:] + sides[:first]:
            samples.append(run())
    if (cpu := max(sample.server_cpu for _, samples in sides for sample in samples)) > 0.01:
        print(f"  The server used at most {duration(cpu)} of processor time in a run.", file=sys.stderr)
    return [median(sample.seconds for sample in samples) for _, samples in sides]


def main() -> None:
    parser = command_line(__doc__, list(ROWS), repeats=5)
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    sides = [OURS] if options.ours else [OURS, *PEERS]
    pythons = {side: side.build(options.environments) for side in sides}
    table = [["Work", *(side.name for side in sides), *([] if options.ours else ["Ratio", "Target"])]]
    with scratch(options.keep) as (folder, server):
        projects = [Project(side, python, folder / side.name, server) for side, python in pythons.items()]
        for project in projects:  # Bytecode is written now, so that no timed run pays for it.
            project.run(project.python, "-c", "import side")
        for name in options.rows or ROWS:
            row = ROWS[name]
            size = max(1, round(row.size * options.scale))
            print(row.title.format(size), file=sys.stderr)
            ours, *peers = measure(row, size, projects, options.repeats)
            table.append([row.title.format(size), *map(duration, (ours, *peers))])
            if peers:
                ratio = min(peers) / ours
                table[-1] += [
                    f"{ratio:.2f}x",
                    f"{row.target:g}x, {'met' if ratio >= row.target else 'missed'}",
                ]
    print_table(table, options.repeats)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
