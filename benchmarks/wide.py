"""Time the other features at two sizes ten times apart, to see that time and memory grow no faster."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import median

from .bench import Failure, Project, Sample, command_line, duration, print_table, scratch
from .environments import OURS

_REPORTS = {"terminal": None, "json": "json", "markdown": "md", "junit": "xml", "html": "html"}
_GIT = ("git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "commit.gpgsign=false")
_VCRPY = """interactions:
- request:
    body: '{sent}'
    headers:
      content-type: [application/json]
    method: POST
    uri: http://127.0.0.1:9/v1/chat/completions
  response:
    body:
      string: '{received}'
    headers:
      content-type: [application/json]
    status:
      code: 200
      message: OK
version: 1
"""


@dataclass(frozen=True)
class Row:
    title: str
    size: int
    """The larger of the two."""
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


def evaluate(project: Project, size: int, *flags: object, record: bool = False) -> Sample:
    command = (project.command, "eval", *flags)
    calls = 2 * size if record else 0
    return project.run(
        *command, orders=size, record=record, calls=calls, tool_calls=size, says=f"{size:,}/{size:,}"
    )


def record_cases(project: Project, size: int) -> Sample:
    project.delete_recordings()
    return evaluate(project, size, record=True)


@cache
def record_suite(project: Project, size: int) -> None:
    evaluate(project, size, "--report", "run.json", record=True)


@cache
def commit_two_versions(project: Project, size: int) -> None:
    """Every answer differs between HEAD~1 and HEAD, which is what is on disk."""
    record_suite(project, size)
    project.run(*_GIT, "init", "--quiet")
    for old, new in ((b"is done.", b"is late."), (b"is late.", b"is done.")):
        for file in (project.folder / "cassettes").rglob("*.yaml"):
            file.write_bytes(file.read_bytes().replace(old, new))
        project.run(*_GIT, "add", "cassettes")
        project.run(*_GIT, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Record")


def replay_cases(project: Project, size: int, flags: tuple[str, ...] = ()) -> Sample:
    record_suite(project, size)
    return evaluate(project, size, *flags)


def read_cassettes(project: Project, size: int, command: str, says: str) -> Sample:
    record_suite(project, size)
    return project.run(project.command, "cassette", command, orders=size, says=says)


def diff(project: Project, size: int) -> Sample:
    commit_two_versions(project, size)
    return project.run(
        project.command, "cassette", "diff", "--rev", "HEAD~1", says="only the wording changed"
    )


def prune(project: Project, size: int) -> Sample:
    commit_two_versions(project, size)
    kept = (size + 1) // 2
    sample = project.run(project.command, "cassette", "prune", orders=kept)
    left = sum(1 for _ in (project.folder / "cassettes").rglob("*.yaml"))
    project.run(*_GIT, "checkout", "--quiet", "--", "cassettes")
    if left != kept:
        raise Failure(f"prune left {left} cassettes, not {kept}.\n{sample.output}")
    return sample


@cache
def write_vcrpy_cassettes(project: Project, size: int) -> None:
    """Each has one model call, with 1 KB of instructions."""
    (folder := project.folder / "vcrpy").mkdir()
    for order in range(size):
        messages = [
            {"role": "system", "content": "Answer about orders.\n" * 49},
            {"role": "user", "content": f"Where is order {order}?"},
        ]
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": f"{order} is done."}}
        sent = json.dumps({"model": "gpt-4o", "messages": messages})
        received = json.dumps({"model": "gpt-4o", "choices": [choice]})
        (folder / f"{order}.yaml").write_text(_VCRPY.format(sent=sent, received=received))


def import_cassettes(project: Project, size: int) -> Sample:
    write_vcrpy_cassettes(project, size)
    shutil.rmtree(project.folder / "imported", ignore_errors=True)
    command = (project.command, "cassette", "import", "vcrpy", "--to", "imported")
    return project.run(*command, says=f"1 model call, 0 other requests\n{size:,} cassettes imported")


def export_cassettes(project: Project, size: int) -> Sample:
    record_suite(project, size)
    shutil.rmtree(project.folder / "exported", ignore_errors=True)
    return project.run(project.command, "cassette", "export", "--vcr", says=f"{size:,} cassettes exported")


def report(project: Project, size: int, suffix: str | None) -> Sample:
    record_suite(project, size)
    flags = ("--report", f"report.{suffix}") if suffix else ()
    return project.run(project.command, "report", "run.json", *flags, says=f"{size:,}/{size:,}")


def show_help(project: Project, size: int) -> Sample:
    return project.run(project.command, "--help", says="Usage")


def plugin_overhead(project: Project, size: int) -> Sample:
    """The least of several runs each way, since the difference is smaller than the noise of one."""
    command = (project.python, "-m", "pytest", "-q", "empty_test.py")
    run = partial(project.run, *command, orders=size, says=f"{size} passed")
    pairs = [(run("-p", "agentroute"), run()) for _ in range(5)]
    loaded, bare = (min(samples, key=lambda sample: sample.seconds) for samples in zip(*pairs, strict=True))
    return replace(
        loaded, seconds=loaded.seconds - bare.seconds, cpu_seconds=loaded.cpu_seconds - bare.cpu_seconds
    )


ROWS = {
    "record-cases": Row("Record eval cases, whole process", 2_000, record_cases),
    "record-turns": Row("Record one run of many turns", 200, feature("record", lambda size: size + 2)),
    "record-chat": Row(
        "Record a chat with memory, messages", 1_000, feature("chat", lambda size: size // 2 + 1)
    ),
    "record-images": Row("Record a chat of 5 MB images", 20, feature("images", lambda size: size + 2)),
    "record-result": Row(
        "Record one tool result, kilobytes", 15_000, feature("large_result", lambda size: 4)
    ),
    "load": Row("Load and replay a cassette of many turns", 200, feature("load")),
    "miss-turns": Row("Explain a miss at the last of many turns", 200, feature("late_miss")),
    "miss-runs": Row("Explain a miss among many runs", 2_000, feature("opening_miss")),
    "stream": Row("Stream chunks, live", 100_000, feature("stream", lambda size: 2)),
    "stream-replay": Row("Stream chunks, replayed", 100_000, feature("replayed_stream")),
    "recall": Row("Recall among facts, each query", 100_000, feature("recall")),
    "replay-cases": Row("Replay eval cases, whole process", 10_000, replay_cases),
    "workers": Row("The same, --workers 2", 10_000, partial(replay_cases, flags=("--workers", "2"))),
    "show": Row("cassette show, files", 10_000, partial(read_cassettes, command="show", says="is done")),
    "list": Row("cassette list, files", 10_000, partial(read_cassettes, command="list", says="order-")),
    "diff": Row("cassette diff, changed files", 10_000, diff),
    "prune": Row("cassette prune, files of which half go", 10_000, prune),
    "import": Row("cassette import, files", 10_000, import_cassettes),
    "export": Row("cassette export --vcr, files", 10_000, export_cassettes),
    **{
        f"report-{name}": Row(f"report, {name}, cases", 10_000, partial(report, suffix=suffix))
        for name, suffix in _REPORTS.items()
    },
    "help": Row("agentroute --help", 1, show_help),
    "plugin": Row("What the plugin adds to tests with no agent", 500, plugin_overhead),
}


def figures(row: Row, projects: dict[int, Project], options: argparse.Namespace) -> list[str]:
    rounds = [
        [row.measure(project, size) for size, project in projects.items()] for _ in range(options.repeats)
    ]
    by_size = list(zip(*rounds, strict=True))
    seconds = [median(sample.time(options) for sample in samples) for samples in by_size]
    megabytes = [median(sample.megabytes for sample in samples) for samples in by_size]
    return [
        " / ".join(map(duration, seconds)),
        f"{seconds[-1] / seconds[0]:.1f}x" if len(seconds) > 1 and min(seconds) > 0 else "",
        " / ".join(f"{each:.0f}" for each in megabytes) + " MB",
    ]


def main() -> None:
    options = command_line(__doc__, list(ROWS), repeats=3).parse_args()
    python = OURS.environment.build(options.environments)
    table, has_failed = [["Work", "Sizes", "Time", "Growth", "Peak memory"]], False
    with scratch(options.keep) as (folder, server):
        # The rows that read a recorded suite share it.
        project = cache(lambda name: Project(OURS, python, folder / name, server))
        for name in options.rows or ROWS:
            row = ROWS[name]
            small = max(2, round(row.size * options.scale / 10))
            sizes = [small, 10 * small] if row.size > 1 else [1]
            group = "suite" if row.size == ROWS["replay-cases"].size else name
            print(row.title, file=sys.stderr)
            try:
                cells = figures(row, {size: project(f"{group}-{size}") for size in sizes}, options)
            except Failure as failure:
                print(failure, file=sys.stderr)
                cells, has_failed = ["failed", "", ""], True
            table.append([row.title, " / ".join(f"{size:,}" for size in sizes), *cells])
    print_table(table, options)
    sys.exit(int(has_failed))


if __name__ == "__main__":
    main()
